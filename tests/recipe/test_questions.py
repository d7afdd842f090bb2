"""A recipe's `tests` are checked when it loads."""

import pytest


@pytest.mark.parametrize(
    ("tests", "said"),
    [
        ("{sum: {prompt: a, expect: '(4'}}", "'tests.sum.expect' must be a regular expression"),
        ("{sum: {prompt: a, expect: ''}}", "'expect' is empty"),
        ("{sum: {expect: b}}", "missing key 'tests.sum.prompt'"),
        ("{json: {prompt: a, expect: b}}", "'json' cannot name a test"),
        ("{'a b': {prompt: a, expect: b}}", "must be a name of letters"),
    ],
)
def test_a_bad_test_is_refused_with_its_place(imgkit, tests, said):
    name = imgkit.recipe(f"version: 1\nextends: paddle-cpu-smollm2\ntests: {tests}\n")
    error = imgkit("show", name, code=2).stderr
    assert said in error
    assert f"{name}.yaml:3" in error


def test_tests_are_inherited_and_change_no_launch(imgkit):
    tests = "{sum: {prompt: 2+2?, expect: 4}, old: {prompt: a, expect: b}}"
    imgkit.recipe(f"version: 1\nextends: paddle-cpu-smollm2\ntests: {tests}", "parent")
    name = imgkit.recipe("version: 1\nextends: parent\ntests: {old: null}")
    assert "2+2?" in imgkit("show", name).stdout
    line = imgkit("run", name, "--dry-run").stdout
    assert line == imgkit("run", name, "--dry-run", "--set", "tests.sum.expect=5").stdout
