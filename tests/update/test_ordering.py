"""The order of tags, on the shapes that vendors use."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder.site.references import parse_reference
from builder.targets import TARGETS
from builder.targets.images import images_for
from builder.update.ordering import TagOrder, order_tags
from tests.support.shipped import SHIPPED

NEURON = "{}-neuronx-py{}-sdk{}-ubuntu24.04".format
HYGON = "{}-ubuntu22.04-dtk{}-py3.10".format
NOISE = ["latest", "nightly", "nightly-0a1b2c3d4e", "main", "buildcache", "sha256-" + "a" * 64]

# The current tag, the one to offer, and those to pass over.
NEWER = [
    ("v0.9.2", "v0.10.0", "v0.9.10 v0.11.0rc1 v0.11.0-rc1 v0.11.0.dev5 v0.11.0-cu129 v0.11 0.12.0"),
    ("v0.10.1", "v0.10.1.1", "v0.10.0 v0.10.2-x86_64 v0.10.2a1 v0.10.2b1 v2027.1.0"),
    ("v0.6.1", "v0.6.1.post2", "v0.6.1.post1 v0.6.2rc0"),
    ("v0.6.1.post2", "v0.6.1.post10", "v0.6.1 v0.6.1.post1"),
    ("v0.32.0-cu129", "v0.33.1-cu129", "v0.35.0 v0.35.0-cu130 v0.34.0-cu129-ubuntu2404"),
    ("v1.0.1-rocm720-mi30x", "v1.0.2-rocm720-mi30x", "v1.1.0-rocm720-mi35x v1.1.0-rocm730-mi30x"),
    ("v0.5.4-rocm700-mi30x-20251025", "v0.5.5-rocm700-mi30x-20251107", "v0.5.6-rocm700-mi30x"),
    ("v0.23.0-a3", "v0.24.0-a3", "v0.25.0rc1-a3 v0.25.0-a5 v0.25.0a3 v0.25.0-a3-openeuler v0.25.0"),
    ("v0.23.0-310p", "v0.24.0-310p", "v0.25.0-910b v0.25.0rc2-310p"),
    ("v0.23.0rc1", "v0.23.0", "v0.23.0rc2 v0.24.0rc1 v0.22.0"),
    ("server-b9999", "server-b11146", "server-cuda-b12000 light-b12000 server server-b1234567"),
    ("server-cuda-b11146", "server-cuda-b11150", "server-cuda13-b11200 server-b11200"),
    (NEURON("0.13.0", 312, "2.28.0"), NEURON("0.14.0", 312, "2.28.0"),
     NEURON("0.16.0", 312, "2.31.1")),
    (HYGON("0.21.0", 2604), HYGON("0.23.0", 2604), HYGON("0.25.0", 2610)),
    ("3.11-slim-bookworm", "3.12-slim-bookworm",
     "3.13-slim-trixie 3.13.1-slim-bookworm 3.15-rc-slim-bookworm"),
    ("25.09-py3", "25.10-py3", "25.11-py3-igpu 25.08-py3"),
    ("bookworm-20261130-slim", "bookworm-20261222-slim",
     "trixie-20261229-slim bookworm-20261399-slim"),
    ("2026-09-30", "2026-10-01", "2026-09-01"),
    ("1", "10", "2 1234567 20270101"),
]  # fmt: skip


@pytest.mark.parametrize(("current", "newest", "others"), NEWER)
def test_only_a_final_release_with_the_same_suffixes_is_offered(current, newest, others):
    tags = [current, *others.split(), *NOISE]
    assert order_tags(current, [*tags, newest]) == TagOrder(newest)
    assert order_tags(newest, [newest, *tags]).newest is None


@pytest.mark.parametrize(
    ("current", "later"),
    [
        ("v0.32.0-cu129", "v0.35.0-cu130"),
        (NEURON("0.13.0", 312, "2.28.0"), NEURON("0.24.0.1.1.0", 313, "2.32.0")),
        (NEURON("0.13.0", 312, "2.28.0"), NEURON("0.13.0", 312, "2.28.1")),
        (HYGON("0.21.0", 2604), HYGON("0.23.0", 2610)),
        ("v0.4.6-cu124", "v0.5.0"),
        ("v0.9.2", "v0.10.0-cu129"),
        ("0.9.1", "v0.10.0"),
        ("1.0", "1.1.0"),
        ("v0.11.0rc1-a3", "v0.12.0rc1-a3"),
        ("v0.11.0rc9", "v0.11.0rc10"),
        ("v0.11.0b2", "v0.11.0rc1"),
        ("8.0.rc1-910b", "8.1.rc1-910b"),
        ("1.4.0-debian-12-r1", "1.4.0-debian-12-r2"),
        ("v0.9.2", "v0.9.2-fix1"),
    ],
)
def test_a_later_release_of_another_kind_is_neither_offered_nor_hidden(current, later):
    order = order_tags(current, [current, later])
    assert order.newest is None and later in order.doubt


def test_the_same_release_for_another_chip_or_os_is_no_news():
    assert order_tags("v0.23.0-a3", ["v0.23.0-a5", "v0.24.0rc1-a5"]) == TagOrder()
    assert order_tags("1.2.3-ubuntu22.04", ["1.2.3-ubuntu24.04"]) == TagOrder()
    assert order_tags("3.12-slim", ["3.12.9", "4", "2027.1.0", "3.13.0-nightly"]) == TagOrder()
    assert order_tags("v0.11.0rc2", ["v0.11.0rc1", "v0.11.0.dev7"]) == TagOrder()


def test_a_toolkits_own_image_keeps_its_series():
    current, tags = (
        "12.4.0-devel-ubuntu22.04",
        ["12.4.1-devel-ubuntu22.04", "13.0.0-devel-ubuntu22.04"],
    )
    assert order_tags(current, tags, is_toolkit=True).newest == tags[0]
    order = order_tags(tags[0], tags, is_toolkit=True)
    assert order.newest is None and tags[1] in order.doubt


UNORDERED = {
    "bookworm-slim": "trixie-slim",
    "ubuntu22.04-cu12.3-torch2.4.0-py310_2.0.2.2": "ubuntu24.04-cu12.3-torch2.4.0-py310_2.0.2.2",
    "vllm0.5.0-dtk24.04.1-ubuntu20.04-py310-zk-v1": "vllm0.5.0-dtk24.04.1-ubuntu20.04-py310-zk-v2",
    "vllm0.7.2-ubuntu22.04-dtk25.04-rc6-das1.4-py3.10-20250227": "vllm0.8.5-ubuntu22.04",
    "rocm6.4.1_vllm_0.10.1_20250909": "rocm7.0.0_vllm_0.11.2_20251210",
    "latest": "v1.0.0",
    "1234567": "7654321",
    "0a1b2c3": "ffffff1",
    "v0.5.0-g0a1b2c3": "v0.6.0-g0a1b2c3",
    "nightly-20261201": "nightly-20261231",
    "v0.5.0-nightly": "v0.6.0-nightly",
}


@pytest.mark.parametrize(("current", "other"), UNORDERED.items())
def test_a_tag_with_no_order_says_so(current, other):
    order = order_tags(current, [current, other])
    assert order.newest is None and current in order.doubt


def test_every_shipped_base_has_an_order_or_is_known_to_have_none():
    bases = {recipe.image.base for recipe in SHIPPED.values()}
    bases |= {image.base for target in TARGETS for image in images_for(target)}
    tags = {parse_reference(base).tag for base in bases}
    assert {tag for tag in tags if order_tags(tag, ()).doubt} == set(list(UNORDERED)[:4])
    # One vendor's tags are never taken for those of another chip.
    offers = {tag: order_tags(tag, tags).newest for tag in tags if "-" in tag}
    assert {tag: offer for tag, offer in offers.items() if offer} == {
        "v0.5.19-cu129": "v0.32.0-cu129"  # which has the same suffix
    }


@given(
    st.lists(st.tuples(*[st.integers(0, 120)] * 3), min_size=1),
    st.sampled_from(["", "-cu129", "-a3", "-rocm720-mi30x", "-ubuntu22.04"]),
)
def test_versions_are_compared_as_numbers(versions, suffix):
    def tag(version):
        return "v{}.{}.{}".format(*version) + suffix

    newest = order_tags(tag(versions[0]), map(tag, versions)).newest
    assert (newest or tag(versions[0])) == tag(max(versions))
