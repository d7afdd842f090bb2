import contextlib
import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder import InputError, Workspace
from builder.recipe.schema import ContainerSettings, Image, RecipeKeys, Serve
from builder.recipe.values import Mount, parse_selection

PARENT = """\
version: 1
description: The parent
abstract: true
target: cpu
image:
  base: example/base:1
  steps:
    - pip: [a==1]
      id: first
    - run: echo second
      id: second
  env: {A: parent, B: parent}
serve: {server: command, command: [echo], args: {json: {x: 1, y: 2}}}
container: {cap_add: [ONE], env: {GONE: x}}
"""


@pytest.fixture
def load(imgkit):
    imgkit.recipe(PARENT, "parent")

    def load(text="", *overrides, parent="parent"):
        imgkit.recipe(f"version: 1\nextends: {parent}\n" + textwrap.dedent(text), "child")
        return Workspace(imgkit.folder, {}).recipe("child", overrides)

    return load


@pytest.mark.parametrize(
    "text", ["3.10", "8000:22", "0755", "off", "NO", "1_000", "1e-5", "2025-13-45", "012345670123"]
)
def test_a_value_stays_what_was_typed(load, text):
    recipe = load(f"container: \n  env:\n    V: {text}\nserve:\n  args:\n    v: {text}")
    assert recipe.container.env["V"] == recipe.serve.args["v"] == text


def test_maps_merge_null_removes_lists_replace_and_append(load):
    recipe = load(
        """
        image: {env: {A: child, B: null, C: new}}
        serve: {command: [true], args: {json: {x: null, z: null}}}
        container: {cap_add+: [TWO], env: {GONE: null}}
        """
    )
    assert recipe.image.env == {"A": "child", "C": "new"}
    assert recipe.serve.command == ("true",)
    assert recipe.serve.args == {"json": '{"y": 2, "z": null}'}
    assert recipe.container.cap_add == ("ONE", "TWO")
    assert recipe.container.env == {"GONE": None}
    assert (recipe.abstract, recipe.description) == (False, "")


def test_the_target_is_the_eldest_ancestor(load):
    recipe = load(
        "container: {cap_add+: [X], ipc: null, ulimits: {memlock: null}}", parent="k100-qwen3-8b"
    )
    assert recipe.container.cap_add == ("SYS_PTRACE", "X")
    assert (recipe.container.ipc, recipe.container.ulimits) == (None, {"stack": (-1, -1)})


def test_steps_are_changed_removed_and_inserted_by_id(load):
    steps = load(
        """
        image:
          steps+: [{run: echo early, before: first}, {run: echo late}]
          steps: {first: {pip: {no_deps: true}}, second: null}
        """
    ).image.steps
    assert [step.run or step.pip.packages for step in steps] == [
        "echo early",
        ("a==1",),
        "echo late",
    ]
    assert steps[1].pip.no_deps


def test_set_reaches_steps_and_can_change_their_kind(load):
    steps = load("", "image.steps.first.pip=[a==2, b]", "image.steps.second.apt=[git]").image.steps
    assert (steps[0].pip.packages, steps[1].apt, steps[1].run) == (("a==2", "b"), ("git",), None)


@pytest.mark.parametrize(
    "text", ['{"a": 1}', "[x", "a #b", "'q' \"r\"", "a: b", "", "x=y", " 中 \\"]
)
def test_set_takes_text_as_typed(load, text):
    assert load("", f"container.env.V={text}").container.env["V"] == text


def test_set_takes_a_key_with_a_dot_in_quotes(load):
    assert load("", 'serve.args."a.b"=1').serve.args["a.b"] == "1"


@pytest.mark.parametrize("spelling", ["max_model_len", "--max-model-len"])
def test_another_spelling_of_a_flag_overrides_it(load, spelling):
    args = load(f"serve: {{args: {{{spelling}: 512}}}}", parent="inf2-qwen7b").serve.args
    assert [(name, value) for name, value in args.items() if "len" in name] == [
        ("max-model-len", "512")
    ]


def test_a_new_model_does_not_inherit_the_old_shape(load):
    assert load("", parent="inf2-qwen7b").model.shape["num_hidden_layers"] == 28
    assert load("model: {source: hf://a/b}", parent="inf2-qwen7b").model.shape == {}


def test_proof_is_only_ever_ours(load, imgkit):
    workspace = Workspace(imgkit.folder, {})
    assert workspace.recipe("paddle-cpu-smollm2").proof == "served"
    assert workspace.recipe("paddle-cpu-smollm2", ["serve.port=1"]).proof == "unproven"
    assert load("proof: served", parent="paddle-cpu-smollm2").proof == "unproven"


def test_a_recipe_may_extend_the_built_in_one_that_it_hides(imgkit):
    imgkit.recipe("version: 1\nextends: inf2-qwen7b\nserve: {port: 1}", "inf2-qwen7b")
    recipe = Workspace(imgkit.folder, {}).recipe("inf2-qwen7b")
    assert (recipe.target, recipe.serve.port) == ("neuron", 1)


def test_paths_start_at_the_file_that_states_them(load, imgkit, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    mounts = "container: {mounts: ['./a b:/a:ro', '~/b:/b', 'cache:/c']}"
    imgkit.recipe(f"version: 1\nextends: parent\n{mounts}", "family/middle")
    assert load(parent="middle").container.mounts == (
        Mount(str(imgkit.folder / "recipes/family/a b"), "/a", True),
        Mount("/home/me/b", "/b"),
        Mount("cache", "/c"),
    )


@pytest.mark.parametrize(
    ("text", "line", "message", "fix"),
    [
        (
            "serve:\n  tensor_paralel: 2",
            4,
            "unknown key 'serve.tensor_paralel'",
            "'tensor_parallel'?",
        ),
        ("serve:\n  port: http", 4, "'serve.port' must be a whole number", "digits"),
        ("serve: {port: 70000}", 3, "must be a port, from 1 to 65535", ""),
        ("serve: {command: echo hi}", 3, "must be a list", "[first, second]"),
        ("target: cdua", 3, "unknown target 'cdua'", "'cuda'?"),
        ("container: {shm_size: 64}", 3, "a size with a unit", "50g"),
        ("container: {ulimits: {memlok: 1}}", 3, "memlok", "'memlock'?"),
        ("container: {env: {A B: 1}}", 3, "a variable's name", ""),
        ('image: {env: {A: "x\\nRUN evil"}}', 3, "one line of text", ""),
        ("image:\n  verify:\n    - echo a: b", 5, "must be text, not a map", "quotes"),
        ("image: {steps+: [{run: a, apt: [b]}]}", 3, "has apt and run", "exactly one"),
        ("image: {steps+: [{run: a, id: first}]}", 3, "two steps have the id", "rename"),
        ("image: {steps: {frist: null}}", 3, "no step has the id 'frist'", "'first'?"),
        ("image: {steps: {merged: null}}", 3, "no step has the id", "take this line out"),
        ("image: {steps: [{source: {url: 'https://a/b', to: /c}}]}", 3, "must be pinned", "sha256"),
        (
            "image: {steps: [{pip: ['x @ https://u:hunter2@h/x']}]}",
            3,
            "holds a secret",
            "PIP_INDEX_URL",
        ),
        ("container: {log: {options: {splunk-token: a}}}", 3, "holds a secret", "engine's own"),
        ("image: {env+: [A]}", 3, "is not a list", "maps merge"),
        ("image: {base: null}", 3, "missing key 'image.base'", ""),
        ("model: {source: 'hf://only-a-name'}", 3, "does not name a repository", "ORG/NAME"),
    ],
)
def test_an_error_names_the_file_line_key_and_fix(load, text, line, message, fix):
    with pytest.raises(InputError) as raised:
        load(text)
    assert raised.value.where.endswith(f"recipes/child.yaml:{line}")
    assert message in raised.value.message
    assert fix in raised.value.fix


@pytest.mark.parametrize(
    "text",
    [
        "image: {env: {HF_TOKEN: hunter2}}",
        "image: {steps+: [{pip: {packages: [a], env: {MY_API_KEY: hunter2}}}]}",
        "image: {steps+: [{pip: {packages: [a], index_url: 'https://me:hunter2@h/'}}]}",
        "image: {steps+: [{run: 'git clone https://me:hunter2@h/r'}]}",
        "image: {steps+: [{pip: ['x @ https://me:$hunter2@h/x']}]}",
        "image: {steps+: [{pip: ['x @ https://hunter2:@h/x']}]}",
        "container: {env: {MINE: hunter2}, secrets: [MINE]}",
        "serve: {args: {api-key: hunter2}}",
    ],
)
def test_a_recipe_cannot_hold_a_secret(load, text):
    with pytest.raises(InputError, match=r"child.yaml:3: .*(secret|password)") as raised:
        load(text)
    assert "hunter2" not in str(raised.value)


def test_a_shell_may_fill_in_a_password(load):
    script = "git clone https://me:$TOKEN@h/r"
    assert load(f"image: {{steps+: [{{run: '{script}'}}]}}").image.steps[-1].run == script


def test_an_error_in_an_override_names_the_flag(load):
    with pytest.raises(InputError, match=r"--set serve.prot: unknown key 'serve.prot'"):
        load("", "serve.prot=1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("- a", "not a map"),
        ("a: 1", "missing key 'version'"),
        ("version: 2", "version 2"),
    ],
)
def test_every_file_states_a_version_that_we_read(imgkit, text, message):
    assert message in imgkit("show", imgkit.recipe(text), code=2).stderr


def test_circles_and_long_lines_of_ancestors_are_refused(load, imgkit):
    imgkit.recipe("version: 1\nextends: child", "loop")
    with pytest.raises(InputError, match="child -> loop -> child"):
        load(parent="loop")
    for n in range(40):
        imgkit.recipe(f"version: 1\nextends: r{n + 1}", f"r{n}")
    with pytest.raises(InputError, match="more than 32 ancestors"):
        load(parent="r0")


@pytest.mark.parametrize(
    ("text", "selection"),
    [("all", "all"), ("4", 4), ("3,", (3,)), ("0,2", (0, 2)), ("4-6,0", (4, 5, 6, 0))]
    + [(bad, None) for bad in ("0", "1,1", "3-1", "-1", "", "two")],
)
def test_device_selections(text, selection):
    assert parse_selection(text) == selection


KEYS = st.sampled_from(
    [
        key
        for kind in (RecipeKeys, Image, Serve, ContainerSettings)
        for key in kind.__struct_fields__
    ]
    + ["steps+", "first", "pip", "run", "copy", "from", "to", "source", "params", "devices"]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 9)
    | st.sampled_from(["", "/", "dcu", "vllm", "a b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.sampled_from(["image", "serve", "container", "model", "tasks", "hardware"]), KEYS, VALUES)
def test_any_recipe_plans_or_is_refused(load, imgkit, section, key, value):
    with contextlib.suppress(InputError):
        recipe = load(f"{section}: {json.dumps({key: value})}".replace('"/"', '"/absent"'))
        assert Workspace(imgkit.folder, {}).launch(recipe).plans[0].command
