import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from builder.inside.patcher.failure import PatchError
from builder.inside.patcher.versions import in_range, parse_range

releases = st.lists(st.sampled_from(["0", "1", "10"]), min_size=2, max_size=3).map(".".join)
endings = st.sampled_from(["", "", "a1", "b4", "rc1", ".post1", ".post2", ".dev3", "rc1.dev1"])
versions = st.builds("{}{}".format, releases, endings)
operators = st.sampled_from(["==", "!=", "<", "<=", ">", ">=", "~="])
clauses = st.builds("{}{}".format, operators, versions) | st.builds(
    "{}{}.*".format, st.sampled_from(["==", "!="]), releases
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(versions, st.lists(clauses, min_size=1, max_size=2).map(", ".join))
def test_ranges_mean_what_they_mean_to_pip(version, wanted):
    expected = SpecifierSet(wanted).contains(version, prereleases=True)
    assert in_range(version + "+das", wanted) == expected


@pytest.mark.parametrize("suffix", ["+das.opt1.dtk2504", "-das", ".rocm6", "_abi0", ".cu121"])
def test_a_vendors_suffix_does_not_count(suffix):
    assert in_range("0.7.2" + suffix, "==0.7.2")
    assert not in_range("0.7.2" + suffix, ">0.7.2")


def test_an_unreadable_version_is_in_no_range():
    assert not in_range("unknown", ">=0")


@pytest.mark.parametrize("text", ["3.1", "", ">=3 <4", "=>3", "~=3", ">=3.*", "==3.1+das", "^3.1"])
def test_a_malformed_range_is_refused(text):
    with pytest.raises(PatchError, match="not a version range"):
        parse_range(text)
