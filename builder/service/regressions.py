"""Whether the server that a swap has started can do what the old one could.

The old server is asked while it still serves, and the new one once it does. So the probes add
nothing to the gap in service.
"""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import HostError, ImgkitError, WorkError
from builder.common.reporting import Reporter
from builder.common.text import listed
from builder.plan.launch import MODEL_LABEL, Launch
from builder.probes.report import ProbeReport, ProbeResult
from builder.probes.runner import run_probes
from builder.probes.session import Limits
from builder.recipe.questions import EVERY_PROBE
from builder.service.instances import Instance
from builder.service.probing import subject_of
from builder.workspace import Workspace

_FOR_THE_NEW = Limits(request_seconds=120, thinking_seconds=20, longest_prompt=2048)
# It may be hung, and that may be why it is replaced.
_FOR_THE_OLD = replace(_FOR_THE_NEW, request_seconds=45, total_seconds=120)
_PROBE_OF = {
    "chat": "chat", "completions": "chat", "tools": "tools", "json": "json", "pictures": "image",
    "embeddings": "embedding", "rerank": "embedding",
}  # fmt: skip


class Baseline(Struct, frozen=True):
    """The probes that the old server passed, and the kinds of request that it took."""

    passed: tuple[str, ...]
    offers: tuple[str, ...]
    skipped: tuple[str, ...]


def baseline_of(
    workspace: Workspace, old: Instance, launch: Launch, skip: Collection[str], reporter: Reporter
) -> Baseline | None:
    """Probe the old server, with the new recipe's tests. None if there is nothing to compare."""
    endpoint = launch.plans[0].endpoint
    if EVERY_PROBE in skip or not (endpoint and MODEL_LABEL in old.container.labels):
        return None
    skipped = (*skip, "memory")
    try:
        subject = subject_of(workspace, old)
        subject = replace(subject, expected=replace(subject.expected, tests=launch.recipe.tests))
        with reporter.activity(f"Probing the old {old.name}"):
            report = run_probes(subject, _FOR_THE_OLD, skipped)
    except ImgkitError as error:
        reporter.warn(f"the old {old.name} cannot be probed: {error}")
        return None
    if not report.offers:
        reporter.note(f"The old {old.name} gives no sound answer, so the new one need only start")
        return None
    passed = [each.name for each in report.probes if each.level in ("ok", "warn")]
    # A model that does not think leaves no thinking in its answers.
    is_clean = "chat" in report.offers and all(each.name != "reasoning" for each in report.probes)
    passed += ["reasoning"] if is_clean and "reasoning" not in skip else []
    return Baseline(tuple(passed), report.offers, skipped)


def refuse_regressions(
    workspace: Workspace, new: Instance, baseline: Baseline, reporter: Reporter
) -> None:
    """Raise if the new server fails a probe that the old one passed, in two rounds."""
    try:
        subject = subject_of(workspace, new)
    except HostError as error:
        reporter.warn(f"the new {new.name} cannot be probed: {error}")
        return
    with reporter.activity(f"Probing the new {new.name}"):
        report = run_probes(subject, _FOR_THE_NEW, baseline.skipped)
        if first := _regressions(baseline, report):
            again = run_probes(subject, _FOR_THE_NEW, baseline.skipped)
            if second := _regressions(baseline, again):
                # If the first round brought the server down, only its words say why.
                raise _refusal(new.name, [*(second if again.offers else first).values()])
    for each in report.probes:
        if each.name in first:
            reporter.warn(f"{each.name} failed once, and then passed: {each.message}")
        elif each.level == "error":
            reporter.warn(f"{each.name} fails, and the old server did not pass it: {each.message}")
        elif each.level == "unknown" and each.name in baseline.passed:
            reporter.warn(f"{each.name} could not be judged: {each.message}")


def _regressions(baseline: Baseline, report: ProbeReport) -> dict[str, ProbeResult]:
    results = {each.name: each for each in report.probes}
    failed = {name: each for name, each in results.items() if each.level == "error"}
    if failed and not report.offers:  # the rest follows from this
        return failed
    for offer in (each for each in baseline.offers if each not in report.offers):
        name = _PROBE_OF.get(offer, "")
        result = results.get(name)
        if not (result and result.level == "unknown"):
            message = f"it takes no requests for {offer}"
            failed.setdefault(
                name, ProbeResult(name, "error", message, result.fix if result else "")
            )
    return {name: each for name, each in failed.items() if name in baseline.passed}


def _refusal(name: str, failed: list[ProbeResult]) -> WorkError:
    lines = []
    for each in failed:
        lines += [f"{each.name}: {each.message}", *([f"  fix: {each.fix}"] if each.fix else [])]
    flags = " ".join(f"--skip-probe {each.name}" for each in failed)
    return WorkError(
        f"the new {name} fails {listed((each.name for each in failed), 'and')}, "
        "which the old one passes",
        details=lines,
        fix=f"correct the recipe or, if you mean this change, add {flags}",
    )
