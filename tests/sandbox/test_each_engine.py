"""The engine tests that depend most on the engine, run again on each one (make test-engines)."""

import pytest

from tests.sandbox.nested import KINDS, run_on
from tests.support.images import ROOT

# Each of these runs three more times, so add only what an engine could do differently.
CHOSEN = {
    "build/test_bases.py": ["a_mirror_does_not_hide_a_base_that_is_only_here"],
    "build/test_build.py": [
        "text_arrives_unchanged_by_the_sdk_and_by_plain_docker_build",
        "any_value_survives_the_dockerfile",
        "an_unchanged_image_sends_no_context_and_a_moved_base_rebuilds",
        "a_failure_shows_its_step_and_tags_nothing",
        "a_failed_pull_does_not_pass_because_an_old_image_is_here",
    ],
    "build/test_buildx.py": [
        "a_password_is_used_and_is_in_no_layer_history_label_or_log",
        "a_failed_step_is_traced_to_its_line_of_the_recipe",
    ],
    "build/test_origin.py": ["a_foreign_image_in_the_registry_is_neither_used_nor_replaced"],
    "build/test_provenance.py": [
        "the_recipe_and_the_receipts_are_read_back",
        "a_pushed_image_speaks_for_itself_with_no_recipe_at_hand",
    ],
    "build/test_push.py": [
        "what_is_pushed_is_never_built_or_pushed_again",
        "a_later_tag_names_the_registrys_image_not_a_local_twin",
        "a_bad_login_fails_before_the_build",
        "a_registry_that_is_down_does_not_stop_a_plain_build",
    ],
    "bundle/test_images.py": [
        "run_needs_no_build_no_fetch_and_no_base_after_a_load",
        "the_script_needs_only_docker_and_a_shell",
    ],
    "service/test_caches.py": ["a_second_container_finds_the_cache_until_it_is_pruned"],
    "service/test_differences.py": ["a_container_with_no_record_is_compared_by_its_settings"],
    "service/test_kept.py": ["the_address_the_port_and_the_newest_key_are_kept"],
    "launch/test_parity.py": ["a_real_run_and_its_pasted_line"],
    "service/test_readiness.py": [
        "healthy_is_not_enough",
        "an_answer_from_inside_is_whole_on_a_slow_link",
    ],
    "service/test_run.py": [
        "a_job_streams_its_output_and_fails_with_it",
        "a_detached_server_can_be_listed_read_entered_and_stopped",
        "a_server_that_dies_shows_its_log_and_its_cause",
        "a_container_that_cannot_start_is_removed",
        "two_launches_at_once_start_one_container",
        "someone_elses_container_is_never_touched",
    ],
    "service/test_what_runs.py": ["a_log_is_rotated_unless_the_engine_or_the_recipe_has_chosen"],
    "patch/test_engine.py": [
        "captured_edits_rebuild_to_the_same_bytes",
        "what_no_patch_can_hold_is_named",
        "check_tries_patches_in_order_in_an_image_and_leaves_no_container",
    ],
}
NOT_ON_PODMAN = {
    # These use the `docker` command in ways that Podman's API does not take.
    "text_arrives_unchanged_by_the_sdk_and_by_plain_docker_build",
    "the_script_needs_only_docker_and_a_shell",
    "a_real_run_and_its_pasted_line",
    # Podman's init does not name a program that it cannot find.
    "a_container_that_cannot_start_is_removed",
}


def test_every_chosen_test_exists():
    for file, names in CHOSEN.items():
        source = (ROOT / "tests" / file).read_text()
        assert [name for name in names if f"def test_{name}(" not in source] == []


@pytest.mark.engine
@pytest.mark.sandbox
@pytest.mark.parametrize("kind", KINDS)
def test_the_chosen_tests_pass(kind):
    tests = [
        f"tests/{file}::test_{name}"
        for file, names in CHOSEN.items()
        for name in names
        if kind != "podman" or name not in NOT_ON_PODMAN
    ]
    run_on(kind, tests)
