import json

import pytest

from builder.client.garbage import garbage_in, require_sense
from builder.common.errors import WorkError


@pytest.mark.parametrize(
    ("text", "stuck_on"),
    [
        ("!!!!", "!"),
        ("Sure, the" + "!" * 9, "!"),
        ("<pad>", "<pad>"),
        ("The<pad><pad> <pad><pad>\n", "<pad>"),
        ("<unk><unk>", "<unk>"),
        (" \u2047  \u2047 ", "\u2047"),
        ("<unused32><unused7>", "<unused32>"),
        ("[PAD151935]" * 5, "[PAD151935]"),
        ("<|endoftext|>" * 4, "<|endoftext|>"),
        ("<s> <s> <s> <s>", "<s>"),
        ("GGGGGGGG", "G"),
        ("." * 12, "."),
        ("Paris is " + "@" * 40, "@"),
        ("\ufffd" * 8, "\ufffd"),
    ],
)
def test_an_answer_that_is_stuck_on_one_token_is_garbage(text, stuck_on):
    assert garbage_in(text) == f"the answer is stuck on {stuck_on!r}"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n\n\n\n\n\n\n\n\n",
        "!",
        "Hello!!!!",
        "the the the the the the the the the the",
        "Title\n" + "-" * 80,
        "0.000000000000000000000000000000000000000",
        "<think>\n\n</think>",
        "The <pad> token fills a batch, and <unk> stands for the rest.",
        "Paris.<|im_end|>",
        "哈哈哈哈",
    ],
)
def test_a_poor_or_odd_answer_is_not(text):
    assert garbage_in(text) is None


def answering(chat, plain, *, tokens=12, finish="length"):
    """A transport whose chat gives each of `chat` in turn. With no `plain`, it has only chat."""
    answers = iter(chat)

    def send(path, body):
        message = next(answers) if "chat" in path else plain
        if message is None:
            return 404, iter([])
        said = message if isinstance(message, dict) else {"content": message}
        choice = {"message": said, "finish_reason": finish}
        return 200, iter(
            [json.dumps({"choices": [choice], "usage": {"completion_tokens": tokens}})]
        )

    return send


@pytest.mark.parametrize(
    "transport",
    [
        answering(["!" * 12, "The" + "!" * 11], " Paris"),
        answering(["<pad>" * 12] * 2, None),
        answering([{"reasoning": "!" * 12}] * 2, None),
        answering(["G" * 12], "G" * 12),
        answering([""], ""),
        answering(["", ""], None),
        answering([""], "", tokens=1, finish="stop"),
    ],
)
def test_the_same_garbage_twice_is_refused(transport):
    with pytest.raises(WorkError, match="generates garbage"):
        require_sense(transport, "m")


@pytest.mark.parametrize(
    "transport",
    [
        answering(["the " * 12], None),
        answering(["!" * 12, "Paris."], None),
        answering([":" * 12], "s" * 12),  # random weights repeat the last token
        answering(["\n" * 12], " is" * 12),
        answering(["\ufffd" * 12], "\ufffd" * 12),
        answering([{"reasoning_content": "The user greets"}], None),
        answering([""], " Paris"),  # its thinking is hidden
        answering([""], " Paris", tokens=1, finish="stop"),  # a base model has nothing to add
    ],
)
def test_a_weak_or_thinking_model_passes(transport):
    require_sense(transport, "m")
