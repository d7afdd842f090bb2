"""Short chat templates, each with the marks of one kind of real template."""

import json

_TURNS = """{%- for message in messages %}
{{- '<|im_start|>' + message.role + '\\n' + (message.content or '') + '<|im_end|>\\n' }}
{%- endfor %}
"""
_OFFER = "{%- if tools %}{{- tools | tojson }}@{%- endif %}\n"
_JSON = _OFFER.replace("@", '<tool_call>{"name": NAME, "arguments": OBJECT}</tool_call>')
_XML = _OFFER.replace("@", "<tool_call><function=NAME><parameter=KEY>VALUE")
_PROMPT = "{%- if add_generation_prompt %}\n{{- '<|im_start|>assistant\\n@' }}\n{%- endif %}\n"
_SWITCH = "{%- if enable_thinking is false %}<think></think>{%- endif %}\n"

PLAIN = _TURNS + _PROMPT.replace("@", "")
JSON_CALLS = _JSON + PLAIN
XML_CALLS = _XML + PLAIN
THINKS_IF_ON = JSON_CALLS + _SWITCH
ALWAYS_THINKS = _JSON + _TURNS + _PROMPT.replace("@", "<think>\\n")


def write_model(imgkit, name, config, template=None, **tokenizer):
    """A model's folder with no weights. With no `template`, it has no tokenizer either."""
    imgkit.write(f"{name}/config.json", json.dumps(config))
    if template is not None:
        settings = {"chat_template": template, **tokenizer}
        imgkit.write(f"{name}/tokenizer_config.json", json.dumps(settings))
    return name
