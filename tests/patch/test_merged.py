"""A patch that the vendor has merged stops, and a patch that only looks merged does not."""

import difflib
import random

import pytest

from builder.inside.patcher.diffs import parse_diff
from builder.inside.patcher.failure import AlreadyThere
from builder.inside.patcher.hunks import apply_hunks
from tests.patch.folders import write_files, write_patch

BEFORE = "def f(q, scale):\n    x = q\n    return x\n"
AFTER = "def f(q, scale):\n    x = q\n    x = x * scale\n    return x\n"
HEAD = "--- a/demo/a.py\n+++ b/demo/a.py\n"
COMMIT = f"From {'a' * 40} Mon Sep 17 00:00:00 2001\n"
TWIN = "    a = 1\n    b = 2\n"


def swap(old, new, **keys):
    return {"file": "a.py", "replace": old, "with": new, **keys}


def diff(old, new, context=3):
    lines = (old.splitlines(keepends=True), new.splitlines(keepends=True))
    return "".join(difflib.unified_diff(*lines, "a/demo/a.py", "b/demo/a.py", n=context))


SCALE = swap("x = q\n", "x = q\n    x = x * scale\n")
DRAFT = AFTER.replace("* scale", "* 2")
TWINS = f"def f():\n{TWIN}\n\ndef g():\n{TWIN}"
FIRST_TWIN = TWINS.replace("    b = 2\n", "    a += 1\n    b = 2\n", 1)

# Each is the files before and after, and the edits. Text in the place of an edit is a diff.
CASES = {
    "a line after": (BEFORE, AFTER, [SCALE]),
    "a line before": (BEFORE, AFTER, [swap("return x", "x = x * scale\n    return x")]),
    "a line between": (BEFORE, AFTER, [swap("q\n    ret", "q\n    x = x * scale\n    ret")]),
    "within a line": ("x = q\n", "x = q * scale\n", [swap("= q", "= q * scale")]),
    "within a word": ("FooModel()\n", "FooV2Model()\n", [swap("Foo", "FooV2")]),
    "around": ("f(x)\n", "g(f(x))\n", [swap("f(x)", "g(f(x))")]),
    "commented out": ("f()\n", "# f()\n", [swap("f()", "# f()")]),
    "a comment": ("f()\n", "# Why.\nf()\n", [swap("f()", "# Why.\nf()")]),
    "repeated": ("f()\n", "f()\nf()\n", [swap("f()\n", "f()\nf()\n")]),
    "twice": ("f()\nf()\n", "f()\ng()\nf()\ng()\n", [swap("f()\n", "f()\ng()\n", count=2)]),
    "changed": ("a = 1\n", "a = 2\n", [swap("1", "2")]),
    "shortened": ("a = 1\nb = 2\n", "a = 1\n", [swap("a = 1\nb = 2\n", "a = 1\n")]),
    "deleted": ("a = 1\nb = 2\n", "a = 1\n", [swap("b = 2\n", "")]),
    "two at one place": ("a\n", "a\nc\nb\n", [swap("a\n", "a\nb\n"), swap("a\n", "a\nc\n")]),
    "two cuts": ("a\nc\nb\n", "a\n", [swap("a\nc\n", "a\n"), swap("a\nb\n", "a\n")]),
    "reworked": (BEFORE, AFTER, [swap("= q\n", "= q\n    x = x * 2\n"), swap("* 2", "* scale")]),
    "added": ({}, {"a.py": AFTER}, [{"file": "a.py", "add": "whole"}]),
    "overwritten": (BEFORE, AFTER, [{"file": "a.py", "overwrite": "whole"}]),
    "a hunk": (BEFORE, AFTER, [diff(BEFORE, AFTER)]),
    "a hunk at the end": ("a\n", "a\nb\na\n", [diff("a\n", "a\nb\na\n")]),
    "a hunk at the top": ("a\n", "b\na\n", [diff("a\n", "b\na\n")]),
    "a hunk that cuts": (AFTER, BEFORE, [diff(AFTER, BEFORE)]),
    "context on one side": (
        BEFORE, AFTER, [HEAD + "@@ -3 +3,2 @@\n+    x = x * scale\n     return x\n"]
    ),
    "a hunk with a twin": (TWINS, FIRST_TWIN, [diff(TWINS, FIRST_TWIN, context=1)]),
    "a series": (BEFORE, AFTER, [COMMIT + diff(BEFORE, DRAFT) + COMMIT + diff(DRAFT, AFTER)]),
    "a diff's new file": (
        {}, {"a.py": "a\n"}, ["--- /dev/null\n+++ b/demo/a.py\n@@ -0,0 +1 @@\n+a\n"]
    ),
    "a diff's deleted file": (
        {"a.py": "a\n"}, {}, ["--- a/demo/a.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"]
    ),
    "a renamed file": (
        {"a.py": "a\n"},
        {"b.py": "a\n"},
        ["diff --git a/demo/a.py b/demo/b.py\nrename from demo/a.py\nrename to demo/b.py\n"],
    ),
}  # fmt: skip


@pytest.fixture
def check(imgkit, tmp_path_factory):
    def run(files, edits, code):
        diffs = {f"{n}.diff": edit for n, edit in enumerate(edits) if isinstance(edit, str)}
        edits = [{"diff": f"{n}.diff"} if isinstance(e, str) else e for n, e in enumerate(edits)]
        write_patch(imgkit.folder / "patches/fix", *edits, files=diffs | {"whole": AFTER})
        files = {"a.py": files} if isinstance(files, str) else files
        source = tmp_path_factory.mktemp("source")
        write_files(source / "demo", files | {"__init__.py": ""})
        return imgkit("patch", "check", "fix", "--against", source, code=code).stderr

    return run


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_edit_applies_once(check, case):
    before, after, edits = CASES[case]
    check(before, edits, code=0)
    assert "the fix is already there" in check(after, edits, code=1)


@pytest.mark.parametrize("edit", [SCALE, *CASES["context on one side"][2], diff(BEFORE, AFTER)])
@pytest.mark.parametrize(
    "merged",
    [
        AFTER.replace("\n", "\r\n"),
        AFTER.replace("x * scale", "x*scale  # see the paper"),
        AFTER.replace("    x = x *", "\n    # Scale first.\n    x = x *"),
        "import os\n" * 30 + AFTER,
    ],
)
def test_the_vendor_may_have_formatted_it(check, edit, merged):
    assert "the fix is already there" in check(merged, [edit], code=1)


def test_half_a_merge_stops_too(check):
    twice = CASES["twice"][2]
    assert "already there" in check("f()\ng()\nf()\n", twice, code=1)
    assert "already there" in check("a = 1\nb = 2\n", [swap("= 1", "= 2", count=2)], code=1)
    assert "already there" in check(AFTER, [swap("def f", "def g"), SCALE], code=1)


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        (BEFORE + "def g(x, scale):\n    x = x * scale\n", SCALE),
        (AFTER.replace("* scale", "* scale_2"), SCALE),
        (AFTER.replace("x = x *", "# x = x *"), SCALE),
        ("import os\nimport torch.nn\n", swap("import os", "import os\nimport torch")),
        ("if a:\n    f()\ng()\n", swap("f()\n", "f()\n    g()\n")),
        ("f()  # 1\ng()\nf()  # 2\n", swap("f()  # 2\n", "f()  # 2\ng()\n")),
        ("a = 1\nb = 22\n", swap("= 1", "= 22")),
        (FIRST_TWIN, diff(FIRST_TWIN, TWINS.replace("    b", "    a += 1\n    b"), context=1)),
    ],
)
def test_the_same_words_elsewhere_are_no_merge(check, text, edit):
    check(text, [edit], code=0)


@pytest.mark.parametrize("context", [1, 3])
def test_no_diff_of_code_applies_to_its_own_result(context):
    for seed in range(200):
        rng = random.Random(seed)
        old = [rng.choice(["", "pass", f"x{n} = 1", f"y{n}()"]) + "\n" for n in range(20)]
        at = rng.randrange(21)
        new = "".join([*old[:at], "fix()\n", *old[at + rng.randrange(2) :]])
        [parsed] = parse_diff(diff("".join(old), new, context))
        assert apply_hunks("".join(old), parsed.hunks) == new, seed
        with pytest.raises(AlreadyThere):
            apply_hunks(new, parsed.hunks)


def test_count_any_takes_one_place_or_more(check):
    edit = swap("= 1", "= 2", count="any")
    for text in ("a = 1\n", "a = 1\nb = 1\nc = 1\n", "a = 2\nb = 1\n"):
        check(text, [edit], code=0)
    assert "is not in the file" in check("a = 3\n", [edit], code=1)
    assert "already there" in check("a = 2\nb = 2\n", [edit], code=1)
    assert "a number or 'any'" in check("a = 1\n", [edit | {"count": "all"}], code=2)


@pytest.mark.parametrize(
    "merged", ['load(path, mode="r")\n', "load(\n    path,\n    mode='r',  # read only\n)\n"]
)
def test_a_formatter_may_have_wrapped_it_or_changed_its_quotes(check, merged):
    said = check(merged, [swap("load(path, 'w')", "load(path, mode='r')")], code=1)
    assert "already there" in said and "copy the text" not in said
