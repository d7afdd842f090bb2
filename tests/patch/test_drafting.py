import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from builder.inside.patcher.disk import Change, File
from builder.patch import load_patch
from builder.patch.drafting import draft_patch
from tests.patch.folders import CORE, PINNED, apply_folder, installed_demo, write_files

OLD = CORE.encode()


def draft(name, before, after):
    return draft_patch([Change(name, Path(name), before, after)], "demo", "3.1.0+das", "Why.")


def rebuilt(folder, name, before, after):
    """The kind of edit chosen, once the patch has been written, read back and applied."""
    result = draft(name, before, after)
    site = write_files(folder / "site", installed_demo())
    path = site / "demo" / name
    if before:
        write_files(site / "demo", {name: before.data})
        path.chmod(before.mode)
    apply_folder(write_files(folder / "fix", result.files), site)
    assert (
        File(path.read_bytes(), path.stat().st_mode & 0o777) if path.exists() else None
    ) == after
    return result.captured[0].edit


@pytest.mark.parametrize("name", ["ops/x.py", '中 "文".txt'])
@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        (File(OLD), File(PINNED.encode()), "replace"),
        (File(b"a = 1\r\nb = 2\r\n"), File(b"a = 1\r\nb = 3\r\n"), "replace"),
        (File(b"a = 1\na = 1\n"), File(b"a = 1\na = 2\n"), "diff"),
        (File(OLD), File(b"import os\n" + OLD + b"done = 1"), "diff"),
        (File(OLD), File(OLD, 0o755), "diff"),
        (File(OLD, 0o755), File(b"\n" + OLD), "diff"),
        (File(OLD), None, "diff"),
        (File(b""), None, "diff"),
        (None, File(OLD, 0o755), "add"),
        (File(OLD), File(OLD.replace(b"\n", b"\r\n")), "overwrite"),
    ],
)
def test_the_smallest_edit_that_gives_the_same_bytes(tmp_path, name, before, after, kind):
    assert rebuilt(tmp_path, name, before, after) == kind


pieces = ["a", "b: #", " ", "\n", "\n", "\n", "\r\n", "\r", "\ufeff", "\x85", "中", "'", "\\", "~"]
contents = st.lists(st.sampled_from([*map(str.encode, pieces), b"\xff", b"\0"]), max_size=6)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(contents, contents, contents, contents)
def test_any_edit_rebuilds_to_the_same_bytes(start, old, new, end):
    before, after = (File(b"".join(start + middle + end)) for middle in (old, new))
    assume(before != after)
    with tempfile.TemporaryDirectory() as folder:
        rebuilt(Path(folder), "x.txt", before, after)


def test_the_patch_is_pinned_to_the_version_without_its_suffix(tmp_path):
    write_files(tmp_path, draft("core.py", File(OLD), File(PINNED.encode())).files)
    patch = load_patch(tmp_path)
    assert patch.versions == "==3.1.0"
    assert (patch.edits[0].replace, patch.edits[0].replacement) == (
        "arch = options.arch",
        'arch = "gfx906"',
    )


@pytest.mark.parametrize(
    ("name", "before", "after", "reason"),
    [
        ("x.so", File(b"\0"), None, "only a text file"),
        ("x.py", File(OLD), File(b"def\n"), "does not compile"),
        ("x.py", File(OLD), File(OLD, 0o600), "executable bit"),
        ("a\\b", None, File(OLD), "not a file's path"),
    ],
)
def test_what_no_patch_can_say_is_reported(name, before, after, reason):
    result = draft(name, before, after)
    assert result.files == {}
    assert reason in result.left_out[0].reason


def test_a_file_saved_unchanged_is_no_edit():
    result = draft("x.py", File(OLD), File(OLD))
    assert (result.files, result.captured, result.left_out) == ({}, (), ())
