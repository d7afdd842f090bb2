"""Each kind of step as Dockerfile instructions, with the files that it adds to the context."""

import re
from collections.abc import Callable
from pathlib import Path

from builder.common.errors import InputError
from builder.common.masking import holds_secret
from builder.dockerfile import quoting
from builder.dockerfile.context import Entry, gather
from builder.dockerfile.inputs import BuildInputs
from builder.dockerfile.pins import Pins, required_names
from builder.dockerfile.quoting import shell_word, shell_words
from builder.files import Location, read_text
from builder.patch import context_files
from builder.recipe.project import INSIDE, inside_file
from builder.recipe.schema import Image
from builder.recipe.steps import Copy, Pip, Source, Step

HOME = "/opt/imgkit"


class Instructions:
    """Writes instructions in order, and collects in `files` what they copy."""

    def __init__(
        self, image: Image, patches: dict[str, Path], inputs: BuildInputs, pins: Pins | None
    ) -> None:
        self._image = image
        self._patches = patches
        self._inputs = inputs
        self._pins = pins
        self._python = shell_word(image.python)
        self.files: dict[str, Entry] = {}

    def ship(self, name: str) -> list[str]:
        """Copy one of our programs just before its first use, so earlier layers stay cached."""
        if f"imgkit/{name}" in self.files:
            return []
        self.files |= gather(inside_file(name), f"imgkit/{name}")
        return [f"COPY imgkit/{name} {HOME}/{name}"]

    def environment(self) -> list[str]:
        instructions = [f"USER {quoting.word(self._image.user)}"] if self._image.user else []
        if values := {name: quoting.word(value) for name, value in self._image.env.items()}:
            instructions.append(quoting.assignments("ENV", values))
        lists = {
            name: f'"{quoting.escaped(":".join(folders))}${{{name}:+:${name}}}"'
            for name, folders in self._image.prepend.items()
            if folders
        }
        return instructions + ([quoting.assignments("ENV", lists)] if lists else [])

    def record_kept(self) -> list[str]:
        record = f"{self._python} {HOME}/keep.py record {shell_words(*self._image.keep)}"
        return [*self.ship("keep.py"), f"RUN {record}"]

    def step(self, step: Step, number: int, where: Location) -> list[str]:
        writers: dict[str, Callable[..., list[str]]] = {
            "apt": self._apt,
            "pip": lambda pip: self._pip(pip, number, where),
            "source": self._source,
            "copy": lambda copy: self._copy(copy, number, where),
            "patch": self._patch,
            "run": self._run,
        }
        return writers[step.kind](getattr(step, step.kind))

    def _apt(self, packages: tuple[str, ...]) -> list[str]:
        copies, first, options = [], [], self._inputs.apt_options()
        leftovers = "/var/lib/apt/lists/*"
        if mirrors := self._inputs.url_mirrors():
            copies = self.ship("apt_mirrors.sh")
            first = [f"sh {HOME}/apt_mirrors.sh /tmp/imgkit-apt"]
            first += [f"  {shell_words(*pair)}" for pair in mirrors.items()]
            options.append("-c /tmp/imgkit-apt/apt.conf")
            leftovers += " /tmp/imgkit-apt"
        if self._pins and self._pins.apt:
            self.files["apt/locked"] = Entry(self._pins.apt_preferences().encode())
            copies.append(f"COPY apt/locked {HOME}/apt/locked")
            options.append(f"-o Dir::Etc::Preferences={HOME}/apt/locked")
        apt = " ".join(["apt-get", *options])
        lines = [
            *first,
            f"{'&& ' if first else ''}{apt} update",
            f"&& DEBIAN_FRONTEND=noninteractive {apt} install -y --no-install-recommends",
            *(f"  {shell_word(package)}" for package in packages),
            f"&& rm -rf {leftovers}",
        ]
        return [*copies, quoting.run_lines(lines, self._inputs.run_flags())]

    def _pip(self, pip: Pip, number: int, where: Location) -> list[str]:
        flags, variables, options = self._inputs.pip(pip.index_url)
        variables += [f"{name}={shell_word(value)}" for name, value in pip.env.items()]
        if pip.no_deps:
            options.append("--no-deps")
        if pip.options:
            options.append(shell_words(*pip.options))
        if self._image.keep:
            options.append(f"-c {HOME}/keep.txt")
        lists = {
            ("-c", "locked.txt"): self._locked(number, where),
            ("-c", "constraints.txt"): pip.constraints and pip_list(pip.constraints, where),
            ("-r", "requirements.txt"): pip.requirements and pip_list(pip.requirements, where),
        }
        copies = []
        for (flag, name), text in lists.items():
            if text:
                self.files[f"pip/{number}/{name}"] = Entry(text.encode())
                options.append(f"{flag} {HOME}/pip/{number}/{name}")
                copies = [f"COPY pip/{number}/ {HOME}/pip/{number}/"]
        if pip.editable:
            options.append(shell_words("-e", pip.editable))
        arguments = [*options, *(shell_word(self._mirrored(each)) for each in pip.packages)]
        lines = [*variables, f"{self._python} -m pip install", *(f"  {a}" for a in arguments)]
        if self._image.keep:
            lines.append(f"&& {self._python} {HOME}/keep.py check")
        return [*copies, quoting.run_lines(lines, flags)]

    def _locked(self, number: int, where: Location) -> str:
        if self._pins is None:
            return ""
        later: list[str] = []
        for pip in filter(None, (step.pip for step in self._image.steps[number:])):
            later += pip.packages
            later += pip_list(pip.requirements, where).splitlines() if pip.requirements else []
        return self._pins.pip_constraints(required_names(later))

    def _mirrored(self, requirement: str) -> str:
        return re.sub(r"https?://[^\s;]+", lambda url: self._inputs.url(url[0]), requirement)

    def _source(self, source: Source) -> list[str]:
        kind, url = ("archive", source.url) if source.url else ("git", source.git)
        pin = (source.sha256 or source.commit or "").lower()
        arguments = (self._inputs.url(url or ""), pin, source.to)
        lines = [f"sh {HOME}/fetch_source.sh {kind}", *(f"  {shell_word(a)}" for a in arguments)]
        return [*self.ship("fetch_source.sh"), quoting.run_lines(lines, self._inputs.run_flags())]

    def _copy(self, copy: Copy, number: int, where: Location) -> list[str]:
        name = f"files/{number}/" + re.sub(r"[^\w.+-]", "_", copy.source.name, flags=re.ASCII)
        self.files |= gather(copy.source, name, where, keeps_private=copy.source.parent != INSIDE)
        into_folder = copy.to.endswith("/") and self.files[name].kind != "folder"
        return [quoting.copy(name, copy.to + copy.source.name if into_folder else copy.to)]

    def _patch(self, name: str) -> list[str]:
        for path, content in context_files(self._patches[name]).items():
            self.files[f"patches/{name}/{path}"] = Entry(content)
        return [
            *self.ship("patcher"),
            f"COPY patches/{name}/ {HOME}/patches/{name}/",
            f"RUN {self._python} {HOME}/patcher {shell_word(f'{HOME}/patches/{name}')}",
        ]

    def _run(self, script: str) -> list[str]:
        return [quoting.run_script(script, self._inputs.run_flags())]

    def check_kept(self) -> list[str]:
        return [f"RUN {self._python} {HOME}/keep.py check"]


def pip_list(path: Path, where: Location) -> str:
    if not path.is_file():
        raise InputError(
            f"there is no file at {path}", where=where, fix="a relative path starts at the recipe"
        )
    text = read_text(path)
    for number, line in enumerate(text.split("\n"), 1):
        if holds_secret(line):
            raise InputError(
                "this URL holds a password, which would stay in the image",
                where=f"{path}:{number}",
                fix="give the index in PIP_INDEX_URL, and build with --builder buildx",
            )
        if re.match(r"\s*(-[rc]|--requirement|--constraint)[\s=]*[^\s=/]", line):
            raise InputError(
                "this line includes a file that the build context does not hold",
                where=f"{path}:{number}",
                fix="name it in a pip step, as 'requirements' or 'constraints'",
            )
    return text or "\n"
