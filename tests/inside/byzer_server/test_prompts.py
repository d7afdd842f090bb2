import jinja2
import pytest

from builder.inside.byzer_server.prompts import BadRequest, Prompts

HI = [{"role": "user", "content": "hi"}]


class LetterTokenizer:
    bos_token, bos_token_id = "^", ord("^")

    def __init__(self, template="^{{ messages[0].content }}>", adds_first=True):
        self.chat_template, self.adds_first = template, adds_first

    def apply_chat_template(self, messages, **_):
        return jinja2.Template(self.chat_template).render(messages=messages)

    def encode(self, text, add_special_tokens=True):
        return list(map(ord, "^" * (self.adds_first and add_special_tokens) + text))


@pytest.mark.parametrize("adds_first", [True, False])
def test_the_backend_sees_the_first_token_once(adds_first):
    tokenizer = LetterTokenizer(adds_first=adds_first)
    assert tokenizer.encode(Prompts(tokenizer, 10).render(HI)) == list(b"^hi>")


@pytest.mark.parametrize(
    ("template", "messages", "said"),
    [
        (None, HI, "chat template"),
        ("x", [], "empty"),
        ("x", [{"role": "user"}], "must be text"),
        ("{{ messages[5].content.x }}", HI, "refuses"),
    ],
)
def test_messages_that_cannot_be_rendered(template, messages, said):
    with pytest.raises(BadRequest, match=said):
        Prompts(LetterTokenizer(template), 10).render(messages)


def test_an_answer_may_fill_the_context():
    prompts = Prompts(LetterTokenizer(), 10)
    assert prompts.answer_length("abc", None) == prompts.answer_length("abc", 6) == 6


@pytest.mark.parametrize(
    ("prompt", "wanted", "said"),
    [
        ("abc", 7, "length is 10"),
        ("a" * 9, None, "length is 10"),
        ("a", 0, "above 0"),
        ([1], 1, "one text"),
    ],
)
def test_requests_that_do_not_fit(prompt, wanted, said):
    with pytest.raises(BadRequest, match=said):
        Prompts(LetterTokenizer(), 10).answer_length(prompt, wanted)
