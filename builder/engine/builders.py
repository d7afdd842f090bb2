"""What a builder does, and the default one: the engine's own, through the SDK."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from msgspec import Struct

from builder.dockerfile.context import Context
from builder.dockerfile.packing import tar_stream
from builder.dockerfile.plan import BuildPlan
from builder.engine.connection import Engine, event_error, watched
from builder.engine.lines import LineSplitter

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_STEP = re.compile(r"Step (\d+)/\d+ : ")
_LOST_LAYER = re.compile(r"^failed to export image: .*: layer does not exist$")
_LOST_IMAGE = re.compile(
    r'(?:[\w .-]+: )*(?:No such image:|unable to find image|failed to [gs]et [a-z ]+) "?sha256:'
)
_BOOKKEEPING = re.compile(r" ---> |Removing intermediate container |Successfully (built|tagged) ")


class BuildLine(Struct, frozen=True):
    """A line of a build's output, and the Dockerfile line of the instruction that printed it."""

    text: str
    dockerfile_line: int
    is_bookkeeping: bool = False


class BuildFailure(Struct, frozen=True):
    reason: str
    dockerfile_line: int

    @property
    def has_lost_image(self) -> bool:
        """Whether an earlier step's image was removed: the classic builder does not hold them."""
        return bool(_LOST_IMAGE.match(self.reason))


class Builder(Protocol):
    def __call__(
        self,
        engine: Engine,
        plan: BuildPlan,
        context: Context,
        *,
        use_cache: bool,
        on_line: Callable[[BuildLine], None],
    ) -> BuildFailure | None:
        """Build `context`, and tag the image `plan.image` only if every instruction passed."""


def proxy_arguments(environ: Mapping[str, str]) -> dict[str, str]:
    """The proxy variables, in upper and lower case, as some tools read only one.

    Docker keeps these build arguments out of the image's history.
    """
    arguments: dict[str, str] = {}
    for name in _PROXY_VARIABLES:
        if value := environ.get(name) or environ.get(name.lower()):
            arguments |= {name: value, name.lower(): value}
    return arguments


def build_with_sdk(
    engine: Engine,
    plan: BuildPlan,
    context: Context,
    *,
    use_cache: bool,
    on_line: Callable[[BuildLine], None],
) -> BuildFailure | None:
    """Build with the classic builder, and try again with the cache if it loses a layer.

    That happens at an uncached COPY after one that changed nothing. A build on an image that imgkit
    patched has such a pair.
    """
    tripped_at = 0
    while True:
        failure = _build_once(engine, plan, context, use_cache or bool(tripped_at), on_line)
        if not (failure and _LOST_LAYER.search(failure.reason)):
            return failure
        if failure.dockerfile_line <= tripped_at:
            return failure
        tripped_at = failure.dockerfile_line


def _build_once(
    engine: Engine,
    plan: BuildPlan,
    context: Context,
    use_cache: bool,
    on_line: Callable[[BuildLine], None],
) -> BuildFailure | None:
    starts = plan.dockerfile.instruction_lines()
    step = line_number = 0

    def read(line: str) -> BuildLine:
        nonlocal step, line_number
        heading = _STEP.match(line)
        if heading and int(heading[1]) == step + 1:
            step += 1
            line_number = starts[step - 1] if step <= len(starts) else 0
        return BuildLine(line, line_number, bool(heading or _BOOKKEEPING.match(line)))

    with engine.calling(f"build {plan.image}"):
        events = engine.api.build(
            fileobj=tar_stream(context),
            custom_context=True,
            tag=plan.image,
            platform=plan.identity.platform,
            network_mode=plan.network,
            buildargs=proxy_arguments(engine.environ),
            nocache=not use_cache,
            rm=True,
            forcerm=True,
            decode=True,
        )
        return follow_build(engine, events, read, on_line)


def follow_build(
    engine: Engine,
    events: Iterator[Any],
    read: Callable[[str], BuildLine],
    on_line: Callable[[BuildLine], None],
) -> BuildFailure | None:
    line_number, is_complete = 0, False
    # A step may be silent for hours, so silence only prompts a look at the engine.
    for event in _whole_lines(watched(events, 60, engine.api.ping)):
        if isinstance(event, str):
            on_line(line := read(event))
            line_number = line.dockerfile_line
        elif reason := event_error(event):
            return BuildFailure(reason, line_number)
        elif "aux" in event:
            is_complete = True
    return None if is_complete else BuildFailure("the engine's output ended early", line_number)


def _whole_lines(events: Iterator[Any]) -> Iterator[Any]:
    """The output line by line, without the red that marks stderr. Other events pass through."""
    splitter = LineSplitter()
    for event in events:
        if "stream" in event:
            text = re.sub(r"\x1b\[[0-9;]*m", "", str(event["stream"]))
            if text.startswith(("--> ", " ---> ")):  # the step's last line may have had no end
                yield from splitter.rest()
            yield from splitter.feed(text.encode(errors="replace"))
        else:
            yield from splitter.rest()
            yield event
    yield from splitter.rest()
