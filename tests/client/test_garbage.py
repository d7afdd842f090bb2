import pytest

from builder.client.garbage import garbage_in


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
        "-" * 80,
        "0.000000000000000000000000000000000000000",
        "<think>\n\n</think>",
        "The <pad> token fills a batch, and <unk> stands for the rest.",
        "Paris.<|im_end|>",
        "哈哈哈哈",
    ],
)
def test_a_poor_or_odd_answer_is_not(text):
    assert garbage_in(text) is None
