"""The format of signature files, and loading ours together with a user's."""

import os
import re
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, field

from builder.common.errors import InputError
from builder.diagnose.figures import GIVEN_NAMES
from builder.files import Parser, YamlNode, load
from builder.files.decoding import mismatch, scalar_text
from builder.files.reading import display_path
from builder.servers import SERVERS
from builder.targets import TARGETS

BUILT_IN = Path(__file__).with_name("signatures")
PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")

# Likeliest first.
SignatureRole = Literal["cause", "warning", "symptom", "crash", "request", "wait", "step"]


def _read_regex(node: YamlNode, key: str) -> re.Pattern[str]:
    try:
        return re.compile(scalar_text(node, key), re.IGNORECASE | re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        fix = f"{error}; put a backslash before a literal ( [ * + or ?"
        raise mismatch(node, key, "a regular expression", fix) from error


Regex = Annotated[re.Pattern[str], Parser(_read_regex, {"type": "string"})]
Phrase = Annotated[
    str, Meta(title="a phrase of 3 to 200 characters on one line", pattern=r"^\S[^\r\n]{2,199}\Z")
]
KindName = Annotated[str, Meta(title="a name such as disk-full", pattern=r"^[\w.-]+\Z")]


class Wording(Struct, frozen=True):
    """One way in which a program words a fault. `text` is literal, which keeps the search fast."""

    shorthand: ClassVar[str] = "text"

    text: Phrase
    also: Regex | None = field(default=None, name="with")
    unless: Regex | None = None
    near: Regex | None = None
    unless_near: Regex | None = None
    source: str = ""  # the program and release, or the report, in which it was read

    def fits_line(self, line: str) -> bool:
        return _holds(line, self.also, self.unless)

    def fits_among(self, surroundings: str) -> bool:
        return _holds(surroundings, self.near, self.unless_near)


def _holds(text: str, wanted: re.Pattern[str] | None, unwanted: re.Pattern[str] | None) -> bool:
    return bool(not wanted or wanted.search(text)) and not (unwanted and unwanted.search(text))


class Fix(Struct, frozen=True):
    """Advice for when its `{names}` have values, and its server, target or engine is in use."""

    fix: str
    when: KindName | None = None
    while_serving: bool = False  # only for a fault that came after the start
    cause: str | None = None  # in place of the signature's

    @property
    def names(self) -> list[str]:
        return PLACEHOLDER.findall(f"{self.fix} {self.cause}")


class Signature(Struct, frozen=True):
    """A fault, the ways it is worded, and what to do about it."""

    kind: KindName
    match: tuple[Wording, ...]
    cause: str
    fix: str
    role: SignatureRole = "cause"
    figures: Regex | None = None
    better_fixes: tuple[Fix, ...] = ()

    def __post_init__(self) -> None:
        if not self.match:
            raise InputError("'match' is empty", fix="list a phrase from the log")
        for name in PLACEHOLDER.findall(f"{self.cause} {self.fix}"):
            if not all(wording.also and name in wording.also.groupindex for wording in self.match):
                raise InputError(
                    f"nothing fills in {{{name}}}",
                    fix=f"capture it in each wording's 'with', as (?P<{name}>\\S+)",
                )
        regexes = filter(None, (self.figures, *(wording.also for wording in self.match)))
        known = GIVEN_NAMES.union(*(regex.groupindex for regex in regexes))
        for name in (name for each in self.better_fixes for name in each.names):
            if name not in known:
                fix = f"capture it in 'figures', as (?P<{name}>\\S+)"
                raise InputError(f"nothing fills in {{{name}}}", fix=fix)


class SignatureFile(Struct, frozen=True):
    version: int
    signatures: tuple[Signature, ...] = ()
    ready: tuple[Phrase, ...] = ()
    progress: tuple[Phrase, ...] = ()
    starting: tuple[Phrase, ...] = ()
    serving: tuple[Phrase, ...] = ()
    ignore: tuple[Regex, ...] = ()
    caught: tuple[Phrase, ...] = ()
    wrappers: tuple[Phrase, ...] = ()
    marks: dict[KindName, tuple[Phrase, ...]] = {}


class Matcher(Struct, frozen=True, eq=False):
    """A wording, ready to be searched for in lower-cased bytes."""

    needle: bytes
    wording: Wording
    signature: Signature


class Catalog(Struct, frozen=True):
    """All signature files as one. When several `rules` fit a line, the earliest takes it."""

    rules: tuple[Matcher, ...]
    ready: tuple[bytes, ...]
    progress: tuple[bytes, ...]
    starting: tuple[bytes, ...]
    serving: tuple[bytes, ...]
    ignore: tuple[re.Pattern[str], ...]
    caught: tuple[bytes, ...]
    wrappers: tuple[bytes, ...]
    marks: dict[str, list[bytes]]  # by which a log shows its server, target or engine

    @property
    def needles(self) -> tuple[bytes, ...]:
        marks = chain.from_iterable(self.marks.values())
        stages = (*self.progress, *self.starting, *self.serving)
        return (*(rule.needle for rule in self.rules), *stages, *marks)


def load_catalog(extra: Sequence[Path] = ()) -> Catalog:
    """Our signatures behind those in the `extra` folders, which need not exist."""
    theirs = [file for folder in extra for file in _read_folder(folder)]
    ours = _built_in()
    files = [*theirs, *ours]
    marks: dict[str, list[bytes]] = {}
    for name, phrases in (entry for file in files for entry in file.marks.items()):
        marks.setdefault(name, []).extend(map(_needle, phrases))
    return Catalog(
        rules=(*_rules(theirs), *_rules(ours)),
        ready=tuple(_needle(text) for file in files for text in file.ready),
        progress=tuple(_needle(text) for file in files for text in file.progress + file.ready),
        starting=tuple(_needle(text) for file in files for text in file.starting),
        serving=tuple(_needle(text) for file in files for text in file.serving),
        ignore=tuple(regex for file in files for regex in file.ignore),
        caught=tuple(_needle(text) for file in files for text in file.caught),
        wrappers=tuple(_needle(text) for file in files for text in file.wrappers),
        marks=marks,
    )


@cache
def _built_in() -> list[SignatureFile]:
    folders = [target.folder for target in TARGETS.values()]
    folders += [server.folder for server in SERVERS.values()]
    paths = (folder / "signatures.yaml" for folder in folders)
    return [load(path, SignatureFile) for path in paths if path.is_file()] + _read_folder(BUILT_IN)


def _read_folder(folder: Path) -> list[SignatureFile]:
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", where=display_path(folder)) from error
    return [
        load(folder / name, SignatureFile)
        for name in names
        if name.endswith((".yaml", ".yml")) and not name.startswith(".")
    ]


def _rules(files: Sequence[SignatureFile]) -> list[Matcher]:
    rules = [
        Matcher(_needle(wording.text), wording, signature)
        for file in files
        for signature in file.signatures
        for wording in signature.match
    ]
    # A wording that asks for context outranks a bare one, whichever file it is in.
    return sorted(rules, key=lambda rule: not (rule.wording.also or rule.wording.near))


def _needle(text: str) -> bytes:
    return text.encode().lower()
