"""A model's tokenizer settings and chat template, from the files that transformers reads."""

from collections.abc import Callable

from msgspec.structs import replace

from builder.files.reading import decode_text
from builder.model.config import Config, parse_config

_SETTINGS = "tokenizer_config.json"
_TEMPLATE, _PROCESSOR_TEMPLATE = "chat_template.jinja", "chat_template.json"


def with_tokenizer(config: Config, read: Callable[[str], bytes]) -> Config:
    """`config`, with what its `files` say of the tokenizer. `read` gives one of them."""

    def settings(name: str) -> Config:
        return parse_config(read(name) if name in config.files else "{}", name)

    tokenizer = settings(_SETTINGS)
    template: str | None
    if _TEMPLATE in config.files:
        template = decode_text(read(_TEMPLATE), _TEMPLATE)
    elif not (template := _template(tokenizer) or _template(settings(_PROCESSOR_TEMPLATE))):
        template = "" if _SETTINGS in config.files else None
    return replace(config, tokenizer=tokenizer.values, chat_template=template)


def _template(settings: Config) -> str:
    """The template or, where there is one for each use, all of them."""
    found = settings.values.get("chat_template")
    if isinstance(found, list):
        return "\n".join(str(each.get("template")) for each in found if isinstance(each, dict))
    return found if isinstance(found, str) else ""
