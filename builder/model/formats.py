"""What a model is for, and the formats in which it writes its tool calls and its reasoning."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from builder.files import load
from builder.model.architecture.families import with_defaults
from builder.model.config import Config

Purpose = Literal["generation", "embedding", "reranking"]
Feature = Literal["tools", "reasoning"]

_RANK_POOLING = 4  # in GGUF's numbering
_SIGNS: dict[Feature, str] = {"tools": r"\btools\b", "reasoning": r"(?i)[<\[][\w:|]*think"}


class _FormatRule(Struct, frozen=True):
    """One entry of formats.yaml, which says what each key means."""

    format: str | None = None
    names: str | None = None
    architectures: str | None = None
    template: tuple[str, ...] = ()
    only_on: str | None = None
    file: str | None = None


class _FormatFile(Struct, frozen=True):
    version: int
    not_for_chat: str
    tools: tuple[_FormatRule, ...]
    reasoning: tuple[_FormatRule, ...]


class ReplyFormat(Struct, frozen=True):
    """A format that a model writes. `evidence` is what it was told by."""

    name: str
    evidence: Literal["name", "architecture", "chat template"]


class ModelTraits(Struct, frozen=True):
    """A model's name with its config. Where the config is not at hand, the name alone decides."""

    name: str
    config: Config = Config({}, "")

    def is_named(self, pattern: str) -> bool:
        # ModelScope's cache writes a dot as three underscores.
        plain = re.sub("[_ ]", "-", self.name.lower().replace("___", "."))
        return re.search(rf"(?<![a-z0-9])(?:{pattern})", plain) is not None

    def has_architecture(self, pattern: str) -> bool:
        return any(re.match(pattern, name) for name in self.config.names("architectures"))

    def has_in_template(self, pattern: str) -> bool:
        return re.search(pattern, self.config.chat_template or "") is not None

    @property
    def purpose(self) -> Purpose:
        config = with_defaults(self.config)
        pooling = config.number("pooling_type")
        has_scoring_head = any(tensor.name.startswith("cls.output.") for tensor in config.stored)
        if pooling == _RANK_POOLING or has_scoring_head or self.has_architecture(".*SequenceClass"):
            return "reranking"
        is_pooled = pooling or "modules.json" in config.files  # sentence-transformers' own file
        return "embedding" if is_pooled or self.is_encoder else "generation"

    @property
    def is_encoder(self) -> bool:
        return bool(with_defaults(self.config).flag("is_encoder"))

    def format_of(self, feature: Feature) -> ReplyFormat | None:
        """The model's format: by its name, else its architecture, else its chat template."""
        if not self._is_for_chat:
            return None
        rules: Sequence[_FormatRule] = getattr(_formats(), feature)
        rules = [rule for rule in rules if not self._rules_out(rule)]
        template = self.config.chat_template
        for rule in rules:
            if rule.names and self.is_named(rule.names):
                return ReplyFormat(rule.format, "name") if rule.format else None
        for rule in rules:
            is_base_model = rule.template and template == ""
            is_built_so = rule.architectures and self.has_architecture(rule.architectures)
            if rule.format and is_built_so and not is_base_model:
                return ReplyFormat(rule.format, "architecture")
        found = next((rule.format for rule in rules if rule.template and template), None)
        return ReplyFormat(found, "chat template") if found else None

    def may_have(self, feature: Feature) -> bool:
        """Whether a model of no known format could have the feature, as far as its files tell."""
        rules: Sequence[_FormatRule] = getattr(_formats(), feature)
        is_known_to_lack = any(not r.format and r.names and self.is_named(r.names) for r in rules)
        has_sign = self.config.chat_template is None or self.has_in_template(_SIGNS[feature])
        return self._is_for_chat and has_sign and not is_known_to_lack

    @property
    def _is_for_chat(self) -> bool:
        return self.purpose == "generation" and not self.is_named(_formats().not_for_chat)

    def _rules_out(self, rule: _FormatRule) -> bool:
        config = self.config
        if (
            rule.only_on
            and config.names("architectures")
            and not self.has_architecture(rule.only_on)
        ):
            return True
        if rule.file and config.chat_template is not None and rule.file not in config.files:
            return True
        return bool(config.chat_template) and not all(map(self.has_in_template, rule.template))


@cache
def _formats() -> _FormatFile:
    return load(Path(__file__).with_name("formats.yaml"), _FormatFile)
