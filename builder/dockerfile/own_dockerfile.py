"""`image.dockerfile`: the user's own Dockerfile, which is built first and is then the base."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from builder.common.errors import InputError
from builder.common.masking import holds_secret
from builder.dockerfile.syntax import DockerfileWord, Instruction, read_instructions
from builder.files import read_text
from builder.files.reading import display_path
from builder.recipe.schema import Recipe
from builder.site.references import parse_reference

_REMOTE = re.compile(r"(?:https?|git|ssh)://|git@")
_MOST_VARIABLES = 1000  # any further one counts as not known


class OwnDockerfile(Struct, frozen=True):
    path: Path
    text: str
    base: str  # the image that its last stage starts from
    images: dict[tuple[int, int], str]  # every image that it names, by its place in the text
    runs_commands: bool  # in the stages that lead to the result
    sources: tuple[str, ...]  # what it reads of the context, as `context_sources` gives them

    def with_images(self, names: Mapping[str, str]) -> str:
        parts, done = [], 0
        for (start, end), image in sorted(self.images.items()):
            parts += [self.text[done:start], names[image]]
            done = end
        return "".join([*parts, self.text[done:]])


class _Stage(Struct):
    base: str  # of the first stage that leads to it
    variables: dict[str, str]
    set_by_env: set[str]
    runs_commands: bool = False


def read_own_dockerfile(recipe: Recipe) -> OwnDockerfile | None:
    path = recipe.image.dockerfile
    if path is None:
        return None
    text = _read(path, recipe)
    top = stage = _Stage("", {}, set())  # holds the ARGs above the first FROM
    named: dict[str, _Stage] = {}
    images: dict[tuple[int, int], str] = {}
    sources: list[str] = []

    def image_in(word: DockerfileWord, instruction: Instruction) -> str:
        image = instruction.expand(word.text, top.variables, knows_all=True)
        if not (image.lower() in named or image == "scratch" or image.isdigit()):
            _require_image(image, f"{display_path(path)}:{instruction.line}")
            images[word.start, word.end] = image
        return image

    for each in read_instructions(text):
        if each.keyword == "FROM" and each.words:
            image = image_in(each.words[0], each)
            stage = _following(named.get(image.lower()) or _Stage(image, {}, set()))
            if len(each.words) > 2 and each.words[1].text.upper() == "AS":
                named.setdefault(each.words[2].text.lower(), stage)
        elif each.keyword in ("ARG", "ENV"):
            _assign(each, stage, top)
        elif each.keyword == "COPY" and each.flag_values("from"):
            image_in(each.flag_values("from")[0], each)
        stage.runs_commands |= each.keyword == "RUN"
        sources += context_sources(each, text, stage.variables)
    if stage is top:
        raise InputError("this Dockerfile has no FROM", where=display_path(path), fix="add one")
    distinct = tuple(dict.fromkeys(sources))
    return OwnDockerfile(path, text, stage.base, images, stage.runs_commands, distinct)


def base_of(recipe: Recipe) -> str:
    """The base as the recipe writes it, or as its own Dockerfile does."""
    own = read_own_dockerfile(recipe)
    return own.base if own else recipe.image.base


def context_sources(each: Instruction, text: str, variables: Mapping[str, str]) -> Iterator[str]:
    """The paths and patterns that an instruction reads. `$` starts a part that is not known."""
    keyword = each.keyword.removeprefix("ONBUILD ")
    if keyword != each.keyword:  # it runs later, with other values
        variables = {}
    if keyword in ("COPY", "ADD") and not each.flag_values("from"):
        for word in each.arguments(text)[:-1]:
            source = each.expand(word, variables)
            if not (word.startswith("<<") or _REMOTE.match(source)):
                yield source
    for mount in each.flag_values("mount") if keyword == "RUN" else ():
        pairs = (pair.partition("=") for pair in each.expand(mount.text, variables).split(","))
        fields = {key.lower(): value for key, _, value in pairs}
        kind = fields.get("type", "bind").lower()
        if (kind == "bind" or "$" in kind) and not fields.get("from"):
            yield fields.get("source") or fields.get("src") or "."


def _read(path: Path, recipe: Recipe) -> str:
    if not path.is_file():
        where, fix = recipe.where("image.dockerfile"), "a relative path starts at the recipe"
        raise InputError(f"there is no file at {display_path(path)}", where=where, fix=fix)
    text = read_text(path)
    for number, line in enumerate(text.split("\n"), 1):
        if holds_secret(line, is_shell=True):
            raise InputError(
                "this URL holds a password, which would stay in the image",
                where=f"{display_path(path)}:{number}",
                fix="take it out; HTTPS_PROXY reaches a build by itself",
            )
    return text


def _following(parent: _Stage) -> _Stage:
    """A stage that starts from `parent`. Only ENV is inherited, as builders differ on ARG."""
    kept = {name: parent.variables[name] for name in parent.set_by_env}
    return _Stage(parent.base, kept, set(kept), parent.runs_commands)


def _assign(each: Instruction, stage: _Stage, top: _Stage) -> None:
    words = [word.text for word in each.words]
    is_env = each.keyword == "ENV"
    if is_env and words and "=" not in words[0]:
        words = [f"{words[0]}={' '.join(words[1:])}"]
    before = dict(stage.variables) if is_env and len(words) > 1 else stage.variables
    for name, equals, written in (word.partition("=") for word in words):
        value = top.variables.get(name)
        if equals:
            value = each.expand(written, before, knows_all=stage is top)
        if value is None or (len(stage.variables) >= _MOST_VARIABLES and name not in before):
            continue
        # Builders also differ on which of an ENV and a later ARG wins.
        stage.variables[name] = "$" if name in stage.set_by_env and not is_env else value
        if is_env:
            stage.set_by_env.add(name)


def _require_image(image: str, where: str) -> None:
    if "$" in image:
        fix = "give its ARG a default, above the first FROM"
        raise InputError(f"'{image}' has a variable with no value", where=where, fix=fix)
    parse_reference(image, where)
