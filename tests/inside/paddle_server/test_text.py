import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder.inside.paddle_server.text import TextStream
from tests.inside.paddle_server.fake_model import END, ByteTokenizer, make_vocabulary

HELLO = [{"role": "user", "content": "hello"}]


@settings(derandomize=True, deadline=None)
@given(
    st.text("ab巴🙂", max_size=12), st.lists(st.text("ab巴", min_size=1, max_size=3), max_size=2)
)
def test_a_stream_is_the_text_up_to_the_first_stop_that_completes(text, stops):
    stream = TextStream(ByteTokenizer(), list("黎黎".encode()), stops)
    said = ""
    for token in text.encode():
        said += stream.push(token)
        if stream.stopped:
            break
    seen = text[: min([text.index(s) + len(s) for s in stops if s in text], default=len(text))]
    expected = seen[: min([seen.index(s) for s in stops if s in seen], default=len(seen))]
    assert said + stream.flush() == expected


@pytest.mark.parametrize("place", ["file", "list"])
def test_other_places_for_a_chat_template(tmp_path, place):
    template = "{{ messages[0].content }}!"
    if place == "file":
        (tmp_path / "chat_template.jinja").write_text(template)
    listed = [{"name": "tools", "template": "no"}, {"name": "default", "template": template}]
    vocabulary = make_vocabulary(tmp_path, listed if place == "list" else None)
    assert vocabulary.encode_chat(HELLO) == list(b"hello!")


def test_end_tokens_come_from_both_configs(tmp_path):
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [3, 4]}))
    assert make_vocabulary(tmp_path).end_tokens == {3, 4, END}
