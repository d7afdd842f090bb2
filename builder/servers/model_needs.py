"""The flags and variables that a model needs on a server, from that server's models.yaml."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from builder.common.text import version_numbers
from builder.files import load
from builder.model.config import Config
from builder.model.formats import Feature, ModelTraits, Purpose
from builder.model.shape import describe
from builder.plan.scripts import flag_values
from builder.recipe.schema import Recipe
from builder.recipe.source import parse_source
from builder.recipe.values import Argument
from builder.servers import find_server
from builder.servers.flag_table import read_flag_table
from builder.servers.recognition import written_command
from builder.servers.versions import server_version

_SUBJECTS: dict[Feature, str] = {"tools": "tool calls", "reasoning": "reasoning"}
_LONGEST_BATCH_TOKENS = 8192


class _Parsers(Struct, frozen=True):
    flag: str
    names: dict[str, tuple[str, ...]]  # by format, the best first. Empty: the server needs none
    plugin_flag: str | None = None  # adds parsers of the user's own
    needed_by: str | None = None  # a flag that stops the start if there is no parser
    since: str = "0"


class _NeedRule(Struct, frozen=True):
    """Settings, and when they are needed. docs/architecture.md lists the conditions."""

    reason: str
    args: dict[str, Argument] = {}
    env: dict[str, str] = {}
    is_required: bool = False  # it does not start, or does not answer, without them
    names: str | None = None
    architectures: str | None = None
    template: str | None = None
    purposes: tuple[Purpose, ...] = ()
    is_encoder: bool = False
    least_context: int = 0
    targets: tuple[str, ...] = ()
    gfx: tuple[str, ...] = ()
    images: str | None = None
    since: str = "0"
    before: str | None = None
    with_flag: str | None = None
    unless: tuple[str, ...] = ()  # flags and variables that do the same


class ServerModels(Struct, frozen=True):
    """A server's models.yaml."""

    version: int
    own_images: str  # those of the server's own project, to which no vendor has added
    parsers: dict[Feature, _Parsers] = {}
    needs: tuple[_NeedRule, ...] = ()
    own_code_flag: str | None = None  # lets a model run code of its own


class ModelSetting(Struct, frozen=True):
    """A flag or a variable that a recipe should set for its model."""

    name: str
    value: str | bool
    reason: str
    is_required: bool = False
    is_variable: bool = False

    @property
    def key(self) -> str:
        return f"container.env.{self.name}" if self.is_variable else f"serve.args.{self.name}"

    def __str__(self) -> str:
        if self.is_variable:
            return f"{self.name}={self.value}"
        return f"--{self.name}" if self.value is True else f"--{self.name} {self.value}"


class ModelNeeds(Struct, frozen=True):
    """How a recipe differs from what its model needs."""

    lacking: list[ModelSetting] = []
    better: list[ModelSetting] = []  # in place of the recipe's own, which is for other models
    doubts: dict[str, str] = {}  # flags that the model may need, and why each is left out


@cache
def read_server_models(folder: Path) -> ServerModels | None:
    path = folder / "models.yaml"
    return load(path, ServerModels) if path.is_file() else None


def is_known_release(recipe: Recipe) -> bool:
    """Whether the image is the server's own, unchanged, in a release that imgkit has read."""
    folder, image = find_server(recipe.serve.server).folder, recipe.image
    data, table, version = (
        read_server_models(folder),
        read_flag_table(folder),
        server_version(recipe),
    )
    is_own = data and re.search(data.own_images, image.base) and not (image.steps or image.template)
    return bool(is_own and table and version in [version_numbers(each) for each in table.releases])


def given_flags(recipe: Recipe, extra_args: Sequence[str]) -> dict[str, str]:
    """The flags that the recipe and the command line give to the server."""
    return flag_values(written_command(recipe, extra_args).arguments)


def model_needs(
    recipe: Recipe, config: Config | None, extra_args: Sequence[str] = (), gfx: str | None = None
) -> ModelNeeds:
    """What `recipe` lacks for its model on a chip. What it sets or turns off is left as it is."""
    data = read_server_models(find_server(recipe.serve.server).folder)
    given = given_flags(recipe, extra_args)
    if not (data and recipe.model) or "config" in given:  # that file may hold any flag
        return ModelNeeds()
    model = ModelTraits(parse_source(recipe.model.source).name, config or Config({}, ""))
    finder = _NeedFinder(recipe, model, given, gfx)
    for feature, parsers in data.parsers.items():
        finder.add_parser(feature, parsers)
    for need in data.needs:
        finder.add_need(need)
    if data.own_code_flag:
        finder.note_own_code(data.own_code_flag)
    return finder.needs


class _NeedFinder:
    """Gathers the settings one by one, since a later one may depend on an earlier one."""

    def __init__(
        self, recipe: Recipe, model: ModelTraits, given: Mapping[str, str], gfx: str | None
    ) -> None:
        self._recipe, self._model, self._given, self._gfx = recipe, model, given, gfx
        self._version = server_version(recipe)
        table = read_flag_table(find_server(recipe.serve.server).folder)
        self._known = table.certain(self._version) if table else set()
        self._in_use = {*given, *recipe.image.env, *recipe.container.env}
        self._turned_off = {name.replace("_", "-") for name in recipe.serve.args} - self._in_use
        self.needs = ModelNeeds()

    def add_parser(self, feature: Feature, parsers: _Parsers) -> None:
        flag, subject = parsers.flag, _SUBJECTS[feature]
        found = self._model.format_of(feature)
        names = parsers.names.get(found.name) if found else None
        usable = [name for name in names or () if f"{flag}={name}" in self._known]
        if found and names and usable and self._is_between(parsers.since, None):
            reason = f"the model's {found.evidence} shows {subject} in the {found.name} format"
            setting = ModelSetting(flag, usable[0], reason)
            if not self._is_decided(flag):
                self._add(setting)
            elif feature == "tools" and self._has_another_formats(parsers, names):
                self.needs.better.append(setting)
        elif not self._is_decided(flag) and names != ():
            release = f"{self._recipe.serve.server} {'.'.join(map(str, self._version or ()))}"
            if found:
                why = f"imgkit can use no parser of {release.strip()} for this model's {subject}"
                self.needs.doubts[flag] = why
            elif self._model.may_have(feature):
                self.needs.doubts[flag] = f"imgkit cannot tell how this model writes its {subject}"

    def _has_another_formats(self, parsers: _Parsers, suited: Sequence[str]) -> bool:
        """Whether the recipe's parser is for another format, and no template asks for that one."""
        given = self._given.get(parsers.flag)
        is_listed = any(given in names for names in parsers.names.values())
        return is_listed and given not in suited and "chat-template" not in self._given

    def note_own_code(self, flag: str) -> None:
        config = self._model.config
        has_code = config.values.get("auto_map") or config.tokenizer.get("auto_map")
        if has_code and not self._is_decided(flag):
            why = "only you can allow the model's own code; `imgkit check` says if it is needed"
            self.needs.doubts[flag] = why

    def add_need(self, need: _NeedRule) -> None:
        if self._suits_model(need) and self._suits_launch(need):
            for setting in self._settings(need):
                if not self._is_decided(setting.name):
                    self._add(setting)

    def _settings(self, need: _NeedRule) -> Iterator[ModelSetting]:
        for name, value in need.args.items():
            value = str(self._context) if value == "{context}" else value
            yield ModelSetting(name, value is True or str(value), need.reason, need.is_required)
        for name, value in need.env.items():
            yield ModelSetting(name, value, need.reason, need.is_required, is_variable=True)

    @property
    def _context(self) -> int:
        """The longest text that a request may hold, as far as one batch can."""
        longest = self._recipe.serve.context or describe(self._model.config).context or 0
        return min(longest, _LONGEST_BATCH_TOKENS)

    def _add(self, setting: ModelSetting) -> None:
        self.needs.lacking.append(setting)
        self._in_use.add(setting.name)

    def _is_decided(self, name: str) -> bool:
        forms = {name, f"no-{name}", name.removeprefix("no-"), name.replace("enable-", "disable-")}
        return not forms.isdisjoint(self._in_use | self._turned_off)

    def _suits_model(self, need: _NeedRule) -> bool:
        model = self._model
        is_named = need.names and model.is_named(need.names)
        is_built_so = need.architectures and model.has_architecture(need.architectures)
        return (
            bool(is_named or is_built_so or not (need.names or need.architectures))
            and (not need.template or model.has_in_template(need.template))
            and (not need.purposes or model.purpose in need.purposes)
            and (not need.is_encoder or model.is_encoder)
            and (not need.least_context or self._context >= need.least_context)
        )

    def _suits_launch(self, need: _NeedRule) -> bool:
        recipe = self._recipe
        return (
            (not need.targets or recipe.target in need.targets)
            and (not need.gfx or self._gfx in need.gfx)
            and (not need.images or re.search(need.images, recipe.image.base) is not None)
            and need.with_flag in (None, *self._in_use)
            and self._in_use.isdisjoint(need.unless)
            and self._is_between(need.since, need.before)
        )

    def _is_between(self, since: str, before: str | None) -> bool:
        if self._version is None:  # taken for the newest
            return before is None
        is_early_enough = before is None or self._version < version_numbers(before)
        return self._version >= version_numbers(since) and is_early_enough
