"""An edit changes its own value, and no other character."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from builder.update.yaml_text import NotEditable, with_value, without

BASE = ["image", "base"]
ENDS = pytest.mark.parametrize("end", ["\n", "\r\n"])


@ENDS
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# 中文 🙂\nimage:\n  base:   a:1   # why\n",
            "# 中文 🙂\nimage:\n  base:   b:2   # why\n",
        ),
        ("image: {é: 🙂, base: 'a:1'}", "image: {é: 🙂, base: 'b:2'}"),
        ('{"image": {"base": "a:1"}}', '{"image": {"base": "b:2"}}'),
        ("image:\n  base: &b a:1\n  x: *b\n", "image:\n  base: &b b:2\n  x: *b\n"),
        ("x: &b a:1\nimage:\n  base: *b  # c\n", "x: &b a:1\nimage:\n  base: b:2  # c\n"),
        ("image:\n  base:  # c\n    a:1\n", "image:\n  base:  # c\n    b:2\n"),
        ("image:\n  base: >-\n    a:1\n\n  x: y\n", "image:\n  base: b:2\n\n  x: y\n"),
        ("image:\n  base:\n  x: y\n", "image:\n  base: b:2\n  x: y\n"),
        (
            "image:  # c\n    # on x\n    x: y\n",
            "image:  # c\n    base: b:2\n    # on x\n    x: y\n",
        ),
        ("image:\n  <<: {base: a:1}\n", "image:\n  base: b:2\n  <<: {base: a:1}\n"),
        ("image: {x: y}\n", "image: {base: b:2, x: y}\n"),
        ("image: {}\n", "image: {base: b:2}\n"),
        ("image:  # none\nx: y\n", "image: {base: b:2}  # none\nx: y\n"),
        ('{"x": 1}', '{"image": {"base": "b:2"}, "x": 1}'),
        ("a:\n    b: c  # d\n# e\n", "a:\n    b: c  # d\nimage:\n    base: b:2\n# e\n"),
        ("a: |\n  text\n...\n", "a: |\n  text\nimage:\n  base: b:2\n...\n"),
        ("---\nv: 1\na: b", "---\nv: 1\na: b\nimage:\n  base: b:2"),
    ],
)
def test_a_value_is_set(before, after, end):
    assert with_value(before.replace("\n", end), BASE, "b:2") == after.replace("\n", end)


@ENDS
@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        ("s:\n  - a\n  # on b\n  - b  # b\n\n  - c\n", [1], "s:\n  - a\n  # on b\n\n  - c\n"),
        ("s:\n- a\n- id: b\n  x: [1,\n    2]\nt: 1\n", [1], "s:\n- a\nt: 1\n"),
        ("s:\n  -\n    id: a\n  - b", [0], "s:\n  - b"),
        ("s:  # c\n  - a\nt: 1\n", [0], "s: []  # c\nt: 1\n"),
        ("s:\n  a: null\nt: 1\n", ["a"], "s: {}\nt: 1\n"),
        ("s: [a, {p: b}, c]\n", [1], "s: [a, c]\n"),
        ("s: [a, {p: b}]  # c\n", [1], "s: [a]  # c\n"),
        ("s: [a]\n", [0], "s: []\n"),
        ("s: [\n  a,  # 1\n  b,  # 2\n  c  # 3\n]\n", [1], "s: [\n  a,  # 1\n  c  # 3\n]\n"),
        ("s: [\n  a,  # 1\n  b  # 2\n]\n", [1], "s: [\n  a  # 1\n]\n"),
        ("s:\n  - before: x\n    run: y\n", [0, "before"], "s:\n  - run: y\n"),
        ("s:\n  - run: |\n      y\n    before: x\n", [0, "before"], "s:\n  - run: |\n      y\n"),
        ("s:\n  - {run: y, before: x}\n", [0, "before"], "s:\n  - {run: y}\n"),
    ],
)
def test_an_entry_is_taken_out(before, keys, after, end):
    assert without(before.replace("\n", end), ["s", *keys]) == after.replace("\n", end)


@ENDS
def test_banners_of_comments_cost_no_time(end):
    banner = f"a:{end}" + f"  {'#' * 80}{end}" * 60 + f"  b: c{end}"
    assert with_value(f"{banner}image:{end}", BASE, "x").endswith(f"image: {{base: x}}{end}")
    assert "base: x" in with_value(f"{banner}image:{end}  y: z{end}", BASE, "x")


def test_nothing_is_edited_through_an_alias():
    with pytest.raises(NotEditable):
        with_value("x: &i {base: a}\nimage: *i\n", BASE, "b")
    with pytest.raises(NotEditable):
        without("x: &s [a]\ns: *s\n", ["s", 0])


WORDS = st.sampled_from(["a", "b c", "#", "- x", "é: 1", "two\nlines\n", "[,]"])
STEPS = st.lists(st.dictionaries(st.sampled_from("pqr"), WORDS, min_size=1), min_size=1, max_size=4)


@given(STEPS, st.integers(0, 3), st.sampled_from([True, False, None]), st.integers(2, 5), WORDS)
def test_any_layout_reads_as_the_edited_data(steps, number, is_flow, indent, base):
    number %= len(steps)
    data = {"image": {"steps": steps}, "z": "end"}
    text = yaml.safe_dump(data, default_flow_style=is_flow, indent=indent, width=30)
    text = with_value(without(text, ["image", "steps", number]), BASE, base)
    left = steps[:number] + steps[number + 1 :]
    assert yaml.safe_load(text) == {"image": {"base": base, "steps": left}, "z": "end"}
