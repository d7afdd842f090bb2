"""The order of a change on a host whose cards are in use. No engine here has cards to hold."""

import pytest

from builder.common.errors import HostError
from builder.plan.stack import Claim
from builder.stack.cards import HostUse
from builder.stack.planner import plan_stack
from builder.stack.schema import load_stack
from builder.stack.steps import order_steps
from builder.workspace import Workspace
from tests.check import models
from tests.up.stacks import on_a_card, write_stack


@pytest.fixture
def steps(imgkit):
    """`running` gives each server's cards and share. All of the stack's servers have changed."""
    imgkit.env |= {"HF_HUB_OFFLINE": "1", "HF_ENDPOINT": "http://127.0.0.1:9"}
    for name in "ab":
        on_a_card(imgkit, name, models.QWEN3_8B)
    on_a_card(imgkit, "wide", models.QWEN3_32B, tensor_parallel=2)

    def order(cards, servers, running):
        workspace = Workspace(imgkit.folder, imgkit.environ())
        stack = load_stack(workspace.project, write_stack(imgkit, *servers))
        use = HostUse({name: Claim("cuda", *held) for name, held in running.items()})
        placed = plan_stack(workspace, stack, hardware=f"h100-80g:{cards}", use=use)
        return [
            (step.name, step.member.claim.cards, step.is_beside) if step.member else step.name
            for step in order_steps(workspace, placed, use, placed.demands)
        ]

    return order


def test_replicas_take_turns_on_one_spare_card(steps):
    found = steps(3, [{"recipe": "a", "replicas": 2}], {"a": [(0,)], "a.2": [(1,)]})
    assert found == [("a", (2,), True), ("a.2", (0,), True)]


def test_with_no_spare_card_a_server_keeps_its_own(steps):
    found = steps(2, ["a", "b"], {"a": [(1,)], "b": [(0,)]})
    assert found == [("a", (1,), False), ("b", (0,), False)]


def test_a_server_shrinks_before_another_joins_its_card(steps):
    assert steps(1, ["b", "a"], {"a": [(0,)]}) == [("a", (0,), False), ("b", (0,), False)]


def test_a_server_that_leaves_stops_last_unless_its_card_is_needed(steps):
    assert steps(2, ["a"], {"gone": [(0,)]}) == [("a", (1,), False), "gone"]
    assert steps(2, ["wide"], {"gone": [(0,)]}) == ["gone", ("wide", (0, 1), False)]


def test_a_change_that_has_no_order_is_refused(steps):
    with pytest.raises(HostError, match="cannot change one at a time"):
        steps(1, ["a", "b"], {"a": [(0,), 0.7], "b": [(0,), 0.7]})
