import difflib
import os
import random
import shutil
import subprocess

import pytest

from builder.inside.patcher.diffs import parse_diff
from builder.inside.patcher.failure import AlreadyThere, PatchError
from builder.inside.patcher.hunks import apply_hunks
from builder.inside.patcher.text import split_lines
from tests.patch.folders import CORE, PINNED, apply_folder, read_files, write_files, write_patch
from tests.support.needs import program

NAMES = "--- a/x\n+++ b/x\n"
HUNK = "@@ -1,2 +1,2 @@\n-one\n+1\n two\n"
# Few lines, so that hunks match in several places; some look like a diff's own syntax.
LINES = ["a", "b", "c", "d", "", "    pass", "-- x", "++ y", "@@ -1 +1 @@", "\\ z", "中文", "\f"]


def git(folder, *arguments, check=True):
    environ = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    command = [program("git"), *identity, *arguments]
    return subprocess.run(command, cwd=folder, env=environ, capture_output=True, check=check)


def edited(rng, lines, edits):
    lines = list(lines)
    for _ in range(edits):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randint(0, 2)] = rng.choices(LINES, k=rng.randint(0, 3))
    return lines


def random_case(rng):
    """A diff, and a file that may have drifted from the one that the diff was made for."""
    old = rng.choices(LINES[: rng.choice([2, 4, 12])], k=rng.randint(4, 30))
    new, target = edited(rng, old, rng.randint(1, 4)), edited(rng, old, rng.randint(0, 2))
    # A last line with no newline is unique here: git would match it mid-file and join two lines.
    end = rng.choice(["\n", "\n", "\n", "\nend"])
    new_end = rng.choice([end, end, "\n", "\nend"])
    old, new = split_lines("\n".join(old) + end), split_lines("\n".join(new) + new_end)
    lines = difflib.unified_diff(old, new, "a/x", "b/x", n=rng.randint(1, 3))
    marker = "\n\\ No newline at end of file\n"
    diff = "".join(line if line.endswith("\n") else line + marker for line in lines)
    return diff, "\n".join(target) + end


def test_hunks_land_where_git_apply_puts_them_and_fail_when_it_fails(tmp_path):
    git(tmp_path, "init")
    outcomes = []
    for seed in range(int(os.environ.get("IMGKIT_TEST_DIFF_CASES", "300"))):
        diff, target = random_case(random.Random(seed))
        if "\n " not in diff:
            continue  # git needs a flag for a diff with no context
        write_files(tmp_path, {"x": target, "x.diff": diff})
        failed = git(tmp_path, "apply", "x.diff", check=False).returncode
        hunks = parse_diff(diff)[0].hunks
        try:
            ours = apply_hunks(target, hunks).encode()
        except PatchError as error:
            ours = None
            if isinstance(error, AlreadyThere) and not failed:  # git would apply it a second time
                [hunk] = (each for each in hunks if each.line == error.line)
                assert "".join(hunk.side("+")) in target, f"seed {seed}"
                continue
        assert ours == (None if failed else (tmp_path / "x").read_bytes()), f"seed {seed}"
        outcomes.append(bool(failed))
    assert min(outcomes.count(True), outcomes.count(False)) > 50


@pytest.mark.parametrize(
    "command",
    [
        ["diff", "-C", "-C", "HEAD~"],
        ["diff", "--no-prefix", "--no-renames", "HEAD~"],
        ["format-patch", "-1", "--stdout"],
    ],
)
def test_everything_git_writes_about_text_files_is_applied(tmp_path, site, command):
    moved = "".join(f"line {number}\n" for number in range(20))
    extra = {"old name.txt": moved, "gone.txt": "bye\n", "blank": "", "run.sh": "true\n"}
    repository = shutil.copytree(write_files(site / "demo", extra), tmp_path / "repository")
    git(repository, "init")
    git(repository, "add", ".")
    git(repository, "commit", "-m", "Before")
    for name in ("old name.txt", "gone.txt", "blank"):
        (repository / name).unlink()
    (repository / "run.sh").chmod(0o755)
    after = {"core.py": PINNED, "copy.py": CORE, "新 名.txt": moved + "more", 'a "b"/c d.py': ""}
    write_files(repository, after)
    git(repository, "add", ".")
    git(repository, "commit", "-m", "After\n\n- one\n+ two")
    diff = git(repository, *command).stdout
    shutil.rmtree(repository / ".git")

    apply_folder(write_patch(tmp_path / "fix", {"diff": "d"}, files={"d": diff}), site)
    assert read_files(site / "demo") == read_files(repository)
    assert (site / "demo/run.sh").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a/ops/x.py", "b/ops/x.py", ("ops/x.py", "ops/x.py")),
        ("ops/x.py", "ops/x.py", ("ops/x.py", "ops/x.py")),
        ("ops/x.py.orig\t2025-01-02 10:00:00", "ops/x.py\t2025-01-02", ("ops/x.py", "ops/x.py")),
        ("x.py", "x.py.new", ("x.py", "x.py")),
        ("a/x.py.orig", "b/x.py", ("x.py", "x.py")),
        ("demo.orig/x y.py", "demo/x y.py", ("x y.py", "x y.py")),
        ("/dev/null", "b/x.py", (None, "x.py")),
        ("old/x.py\t1970-01-01 08:00:00.000000000 +0800", "new/x.py", (None, "x.py")),
        ("a/x.py", "/dev/null", ("x.py", None)),
    ],
)
def test_names_as_diff_writes_them(old, new, expected):
    [diff] = parse_diff(f"--- {old}\n+++ {new}\n{HUNK}")
    assert (diff.old, diff.new) == expected


def test_an_editor_may_trim_empty_context_and_the_last_newline():
    [diff] = parse_diff(NAMES + "@@ -1,3 +1,3 @@\n-one\n+1\n\n two")
    assert apply_hunks("one\n\ntwo\n", diff.hunks) == "1\n\ntwo\n"


def test_with_no_context_a_change_is_placed_by_its_old_lines_and_an_insertion_is_refused():
    [change] = parse_diff(NAMES + "@@ -7 +7 @@\n-two\n+2\n")
    assert apply_hunks("one\ntwo\nthree\n", change.hunks) == "one\n2\nthree\n"
    [insertion] = parse_diff(NAMES + "@@ -1,0 +2 @@\n+new\n")
    with pytest.raises(PatchError, match="no context"):
        apply_hunks("one\ntwo\n", insertion.hunks)


def test_a_hunk_that_does_not_match_names_its_place_and_the_nearest_lines(tmp_path, site):
    diff = (
        "--- core.py\n+++ core.py\n@@ -6,2 +6,2 @@\n def compile_for(gpu):\n-    return gpu\n+ 1\n"
    )
    with pytest.raises(PatchError) as caught:
        apply_folder(write_patch(tmp_path / "fix", {"diff": "d"}, files={"d": diff}), site)
    assert caught.value.file == "core.py"
    assert caught.value.message == "hunk 1 (for line 6) does not match (d:3)"
    assert ">     6 | def compile_for(arch):" in caught.value.details


def test_spaces_gained_in_pasting_are_named_as_the_cause():
    [diff] = parse_diff((NAMES + HUNK).replace("\n", "  \n"))
    with pytest.raises(PatchError) as caught:
        apply_hunks("one\ntwo\n", diff.hunks)
    assert "only spaces" in caught.value.fix


def test_a_file_is_deleted_only_if_the_diff_shows_all_of_it(tmp_path, site):
    diff = "--- a/core.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-def pick(options):\n"
    with pytest.raises(PatchError, match="does not show"):
        apply_folder(write_patch(tmp_path / "fix", {"diff": "d"}, files={"d": diff}), site)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("just words\n", 0, "not a unified diff"),
        (HUNK, 1, "follows no '---'"),
        (NAMES, 2, "expected a hunk"),
        (NAMES + HUNK[:-5], 5, "does not have the lines"),
        (NAMES + HUNK + "+added by hand\n", 7, "more lines than"),
        (NAMES + HUNK + "\n+added by hand\n", 8, "more lines than"),
        (NAMES + HUNK + "a note\n" + HUNK, 8, "follows no '---'"),
        (NAMES + HUNK + "@@ -9,2 +9\n-a\n+b\n", 7, "hunk's header"),
        (NAMES + HUNK + "--- a/y\n", 7, "more lines than"),
        (NAMES + HUNK + "Only in new: y\n", 7, "leaves out"),
        (NAMES + "@@ -1 +1 @@\n same\n", 3, "changes nothing"),
        ("diff --git a/x b/x\nindex 1..2 100644\n", 2, "before its first hunk"),
        ("diff --git a/x b/x\nnew file mode 100644\nindex 0000000..3b18e51\n", 3, "first hunk"),
        ("diff --git a/x b/x\nindex 1..2 100644\nGIT binary patch\n", 3, "binary"),
        ("Binary files a/x and b/x differ\n" + NAMES + HUNK, 1, "binary"),
        ("diff --git a/x b/x\nnew file mode 120000\n", 1, "only regular files"),
        ("diff --cc x\n", 1, "combined diff"),
    ],
)
def test_a_damaged_diff_is_refused_at_its_line(text, line, message):
    with pytest.raises(PatchError, match=message) as caught:
        parse_diff(text)
    assert caught.value.line == line


def test_large_diffs_take_linear_time():
    count = 20_000
    text = "".join(f"{number}\n" for number in range(4 * count))
    body = " {}\n+new\n {}\n".format
    hunks = (
        f"@@ -{4 * n + 2},2 +{5 * n + 2},3 @@\n" + body(4 * n + 1, 4 * n + 2) for n in range(count)
    )
    [diff] = parse_diff(NAMES + "".join(hunks))
    assert apply_hunks(text, diff.hunks).count("new") == count
    for hunk in diff.hunks:
        hunk.new_start = 2
    with pytest.raises(PatchError, match="too many hunks lie far"):
        apply_hunks(text, diff.hunks)

    same = " a\n" * count
    [diff] = parse_diff(f"{NAMES}@@ -9,{2 * count + 1} +9,{2 * count + 1} @@\n{same}-b\n+c\n{same}")
    with pytest.raises(PatchError, match="does not match"):
        apply_hunks("a\n" * 4 * count, diff.hunks)


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["a/" * 20_000 + "core.py"], "over the limit of 1,024 characters"),
        ([f"p{number}/demo/core.py" for number in range(2000)], "any of 2,000 folders"),
        (["demo/count.txt"] * 2000, "over 500 times"),
    ],
)
def test_a_diff_past_a_limit_is_refused(imgkit, site, paths, message):
    write_files(site, {"demo/count.txt": "0\n"})
    parts = (f"--- a/{p}\n+++ b/{p}\n@@ -1 +1 @@\n-{n}\n+{n + 1}\n" for n, p in enumerate(paths))
    write_patch(imgkit.folder / "patches/fix", {"diff": "d"}, files={"d": "".join(parts)})
    assert message in imgkit("patch", "check", "fix", "--against", site, code=None).stderr
