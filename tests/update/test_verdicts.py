"""A verdict is true, whatever the vendor did. The bases here are folders."""

import msgspec
import pytest

from builder.inside.patcher.locate import target_at
from builder.inside.patcher.manifest import parse_manifest
from builder.inside.patcher.trial import check
from builder.patch import context_files
from builder.patch.checking import DeepResult
from builder.update.verdicts import TriedPatch, judge
from tests.patch.folders import installed_demo, write_files, write_patch
from tests.patch.test_merged import AFTER, BEFORE, CASES, SCALE, diff, swap

OLD = "def f():\n    wait = 5\n    return wait\n\n\ndef g():\n    wait = 30\n    return None\n"
LONGER = swap("wait = 5", "wait = 30")
GUARD = swap("    wait = 5", "    if a:\n        return 0\n    wait = 5")
FIXED = OLD.replace("= 5", "= 30")


@pytest.fixture
def verdicts(tmp_path):
    """Each patch is a list of edits. An `old` of None is a base that cannot be had."""

    def tried(folders, files, version):
        files = {"a.py": files} if isinstance(files, str) else files
        site = tmp_path / f"site{len(list(tmp_path.iterdir()))}"
        write_files(site, installed_demo(version) | {f"demo/{n}": t for n, t in files.items()})
        target = target_at("demo", [site / "demo"], [str(site)])
        patches = [parse_manifest(folder.name, context_files(folder)) for folder in folders]
        results = check(patches, lambda patch: target, site / "receipts", in_depth=True)
        return msgspec.convert(results, list[DeepResult])

    def run(old, new, *patches, whole=AFTER, **keys):
        folders = []
        for number, edits in enumerate(patches):
            diffs = {f"{n}.diff": edit for n, edit in enumerate(edits) if isinstance(edit, str)}
            edits = [
                {"diff": f"{n}.diff"} if isinstance(e, str) else e for n, e in enumerate(edits)
            ]
            folder = tmp_path / f"patches/p{number}"
            folders.append(write_patch(folder, *edits, files=diffs | {"whole": whole}, **keys))
        before = [] if old is None else tried(folders, old, "1.0")
        assert [each.error for each in before if each.error] == []
        pairs = zip(folders, tried(folders, new, "2.0"), strict=True)
        return [judge(TriedPatch(*pair), lambda: before) for pair in pairs]

    return run


def statuses(found):
    return [each.status for each in found]


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_edit_applies_until_it_is_merged(verdicts, case):
    before, after, edits = CASES[case]
    assert statuses(verdicts(before, before, edits)) == ["applies"]
    assert statuses(verdicts(before, after, edits, versions="==1.0")) == ["upstream"]


@pytest.mark.parametrize(
    "new",
    [
        FIXED,
        FIXED.replace("\n", "\r\n"),
        "import os\n\n" + FIXED.replace("def f():", "def f():\n    log()"),
        FIXED.replace("def f():", "def f(slow):").replace("return wait", "return wait + 1"),
        OLD.replace("wait = 5", "# Slow disks.\n    wait=30  # seconds"),
    ],
)
def test_a_merged_fix_is_found_among_the_vendors_other_changes(verdicts, new):
    assert statuses(verdicts(OLD, new, [LONGER])) == ["upstream"]
    assert statuses(verdicts(OLD, new, [diff(OLD, FIXED)])) == ["upstream"]


@pytest.mark.parametrize(
    ("edit", "new"),
    [
        (LONGER, OLD.replace("= 5", "= 7")),  # our text was in g() all along
        (LONGER, OLD.replace("= 5", "= 30 * 60")),
        (LONGER, OLD.replace("= 5", "= 7") + "\n\ndef h():\n    wait = 30\n"),
        (LONGER, OLD[OLD.index("def g") :]),
        (LONGER, {}),
        (LONGER, OLD.replace("wait = 5", "return 7\n\n\ndef h():\n    wait = 30")),
        (swap("    wait = 5", "    check()\n    wait = 5"), OLD.replace("= 5", "= 7\n    check()")),
        (
            GUARD,
            OLD.replace("wait = 5", "if a:\n        a()\n    if b:\n        return 0\n    x = 7"),
        ),
        (swap("= 5", "= 'User: '"), OLD.replace("= 5", "= 'User:'")),
        (swap("= 5", '= "a ### Human"'), OLD.replace("= 5", '= "a ### User"')),
        (swap("return wait", "return None"), OLD.replace("return wait", "return 2 * wait")),
        (swap("    wait = 5\n", ""), OLD.replace("= 5", "= 7")),
        (swap("5\n    return wait\n", "5\n"), OLD.replace("return wait", "return 2")),
        (diff(OLD, FIXED, context=1), OLD.replace("= 5", "= 7")),
    ],
)
@pytest.mark.parametrize("old", [OLD, None])
def test_a_look_alike_is_never_upstream(verdicts, old, edit, new):
    assert statuses(verdicts(old, new, [edit])) == ["conflict"]


@pytest.mark.parametrize("old", [OLD, None])
def test_a_conflict_shows_the_three_texts(verdicts, old):
    [verdict] = verdicts(old, OLD.replace("= 5", "= 7"), [swap("wait = 5", "wait = 9")])
    _, was, _, ours, _, *theirs = verdict.details
    assert "wait = 5" in was and "wait = 9" in ours and "wait = 7" in "".join(theirs)
    assert verdict.message == "a.py: demo 2.0 has changed the lines that it edits"


def test_a_part_of_a_long_line_is_shown_beside_that_line(verdicts):
    long = "def __init__(self, interval: int, scheduler: Optional[Scheduler] = None, *, tags=()):\n"
    new = long + "    pass\n" * 9 + "    if self.scheduler is None:\n        pass\n"
    [verdict] = verdicts(None, new, [swap("scheduler: Scheduler = None", "scheduler=None")])
    assert long.strip() in "".join(verdict.details)


@pytest.mark.parametrize("old", [OLD, None])
@pytest.mark.parametrize(
    "edits",
    [
        [LONGER, swap("return None", "return 0")],
        [swap("return None", "return 0"), LONGER],
        [LONGER, {"file": "b.py", "add": "whole"}],
    ],
)
def test_half_a_merge_is_a_conflict(verdicts, old, edits):
    [verdict] = verdicts(old, FIXED, edits)
    assert (verdict.status, verdict.message) == ("conflict", "demo 2.0 has only a part of the fix")
    assert "wait = 5" not in "".join(verdict.details)


def test_one_of_two_places_is_half_a_merge(verdicts):
    twice = [swap("    return", "    log()\n    return", count=2)]
    half = OLD.replace("    return", "    log()\n    return", 1)
    assert statuses(verdicts(OLD, half, twice)) == ["conflict"]


def test_with_no_old_base_only_sure_signs_count(verdicts):
    assert statuses(verdicts(None, AFTER, [SCALE])) == ["upstream"]
    assert statuses(verdicts(None, FIXED, [diff(OLD, FIXED)])) == ["upstream"]
    [verdict] = verdicts(None, FIXED, [LONGER])
    assert verdict.status == "conflict" and "only the old base can show" in verdict.message


def test_an_insertion_that_was_merged_in_other_quotes_is_not_made_twice(verdicts):
    edit = swap("x = q\n", "x = q\n    log('x')\n")
    assert statuses(verdicts(BEFORE, AFTER.replace("x = x * scale", 'log("x")'), [edit])) == [
        "upstream"
    ]


@pytest.mark.parametrize(
    ("wait", "expected"),
    [
        (5, ["applies", "applies"]),
        (8, ["upstream", "applies"]),
        (9, ["upstream", "upstream"]),
        (7, ["conflict", "conflict"]),
    ],
)
def test_patches_stack(verdicts, wait, expected):
    patches = [swap("wait = 5", "wait = 8")], [swap("wait = 8", "wait = 9")]
    assert statuses(verdicts(OLD, OLD.replace("= 5", f"= {wait}"), *patches)) == expected


def test_versions_is_never_passed_over(verdicts):
    [verdict] = verdicts(OLD, OLD, [LONGER], versions="<2")
    assert (verdict.status, verdict.message) == (
        "conflict",
        "its edits fit demo 2.0, but `versions` is '<2'",
    )


def test_a_result_that_does_not_compile_is_a_conflict(verdicts):
    edit = swap("x = q\n", "x = q\n    x += 1\n")
    [verdict] = verdicts(BEFORE, BEFORE.replace("    ", "  "), [edit])
    assert verdict.status == "conflict"


def test_an_overwrite_may_not_undo_the_vendors_changes(verdicts):
    edit, new = {"file": "a.py", "overwrite": "whole"}, "import os\n" + BEFORE
    [verdict] = verdicts(BEFORE, new, [edit])
    assert verdict.status == "conflict" and "import os" in verdict.details[-1]
    guarded = edit | {"sha256": verdict.fix.split("sha256: ")[1].strip("`")}
    assert statuses(verdicts(None, new, [guarded])) == ["applies"]


def test_every_change_that_an_overwrite_would_undo_is_shown(verdicts):
    old = "".join(f"same{n} = 0\nvalue{n} = 1\n" for n in range(9))
    edit = {"file": "a.py", "overwrite": "whole"}
    [verdict] = verdicts(old, old.replace("= 1", "= 2"), [edit], whole=old + "ours = 1\n")
    assert "".join(verdict.details).count("= 2") == 9


@pytest.mark.parametrize(
    ("registry", "module", "expected"),
    [
        ("a = 1\nz = 2\nb = Model\n", "class Model:\n    pass\n", "upstream"),
        ("a = 1\nb = Model\n", "class Other:\n    pass\n", "conflict"),
        ("a = 1\n", "class Model:\n    pass\n", "conflict"),
    ],
)
def test_the_vendors_own_file_counts_if_it_is_used_as_ours_is(verdicts, registry, module, expected):
    edits = [{"file": "m.py", "add": "whole"}, swap("a = 1\n", "a = 1\nb = Model\n")]
    new = {"a.py": registry, "m.py": module}
    [verdict] = verdicts("a = 1\n", new, edits, whole="class Model:\n    ours = True\n")
    assert verdict.status == expected
    assert ("its own m.py" in verdict.message) == (expected == "upstream")
