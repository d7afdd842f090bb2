"""The real parsers of the current vLLM and SGLang take each kind of command that imgkit prints."""

import json

import pytest

from builder.launch.nodes import parse_node
from builder.plan.launch import LaunchOptions
from builder.plugin.server import flags
from builder.servers import find_server
from builder.servers.flag_table import read_flag_table
from builder.servers.model_needs import read_server_models
from builder.targets import TARGETS
from builder.targets.images import images_for
from builder.workspace import Workspace
from tests.stacks.vllm.stand_in import HERE, vllm_stand_in
from tests.support.cli import Imgkit
from tests.support.images import docker

pytestmark = pytest.mark.stack
KEY = "it's: a #key"
NODES = tuple(parse_node(f"10.0.0.{n},devices=2") for n in (1, 2))
SPLIT = ("serve.tensor_parallel=2", "serve.pipeline_parallel=2", "serve.context=4096")
# What each server calls the degrees and the context, and the flag that `check` advises raising.
NAMES = {
    "vllm": ("tensor_parallel_size", "pipeline_parallel_size", "max_model_len"),
    "sglang": ("tp_size", "pp_size", "context_length"),
}
RELEASES = {"vllm": (0, 35, 0), "sglang": (1, 0, 1)}
FRACTION = {"vllm": "gpu-memory-utilization", "sglang": "mem-fraction-static"}


def commands(imgkit, server):
    def plans(parent, *overrides, **options):
        name = imgkit.recipe(
            f"version: 1\nextends: {parent}\nmodel: {{source: 'hf://a/m'}}", f"on-{parent}"
        )
        workspace = Workspace(imgkit.folder, imgkit.env)
        launch = workspace.launch(workspace.recipe(name, overrides), LaunchOptions(**options))
        return [plan.command for plan in launch.plans]

    images = [each for target in TARGETS for each in images_for(target) if each.server == server]
    parents = {each.parent for each in images if each.parent.startswith(server)}
    found = {parent: plans(parent)[0] for parent in parents}
    cuda = f"{server}-cuda"
    found["head"], found["worker"] = plans(cuda, *SPLIT, nodes=NODES)
    found["split"] = plans(cuda, *SPLIT)[0]
    found["replicas"] = plans(cuda, "serve.data_parallel=4")[0]
    found["advice"] = plans(
        cuda, "serve.args.dtype=float16", f"serve.args.{FRACTION[server]}=0.95"
    )[0]
    found["misspelt"] = plans(cuda, args=("--max-modle-len", "1"))[0]
    found["unknown parser"] = plans(cuda, "serve.args.reasoning-parser=hermez")[0]
    found |= {name: plans(cuda, args=args)[0] for name, args in model_flags(server).items()}
    return found


def model_flags(server):
    """The words for each parser that the pinned release is given, and for each other need."""
    folder = find_server(server).folder
    data = read_server_models(folder)
    known = read_flag_table(folder).certain(RELEASES[server])
    found = {}
    for parsers in data.parsers.values():
        switch = [f"--{parsers.needed_by}"] if parsers.needed_by else []
        pairs = {f"{parsers.flag}={name}" for names in parsers.names.values() for name in names}
        found |= {pair: (f"--{pair}", *switch) for pair in pairs & known}
    for number, need in enumerate(data.needs):
        # The stand-in lacks the image's templates, and a flag for a parser goes with one above.
        if not (need.before or need.with_flag):
            found[f"need {number}"] = flags(need.args)
    return found


@pytest.fixture(scope="module", params=NAMES)
def parsed(request, tmp_path_factory):
    server = request.param
    given = json.dumps(commands(Imgkit(tmp_path_factory.mktemp(server)), server))
    settings = ("--rm", "-i", "--network=none", f"--volume={HERE}/inside:/inside:ro")
    program = ("--entrypoint=python3", vllm_stand_in(), "/inside/parse_commands.py", server)
    said = docker("run", *settings, f"--env=SGLANG_API_KEY={KEY}", *program, input=given)
    return {"server": server, **json.loads(said.splitlines()[-1])}


def test_only_the_misspelt_commands_are_refused(parsed):
    refused = {
        name: each["refused"] for name, each in parsed["outcomes"].items() if "refused" in each
    }
    assert "--max-modle-len" in refused.pop("misspelt")
    assert "hermez" in refused.pop("unknown parser")
    assert refused == {}
    assert sum("-parser=" in name for name in parsed["outcomes"]) > 50


def test_the_settings_arrive(parsed):
    server, outcomes = parsed["server"], parsed["outcomes"]
    for rank, name in enumerate(("head", "worker")):
        assert [outcomes[name][key] for key in NAMES[server]] == [2, 2, 4096]
        assert (outcomes[name]["nnodes"], outcomes[name]["node_rank"]) == (2, rank)
    assert outcomes["split"]["model_tag" if server == "vllm" else "model_path"] == "/models/m"
    assert outcomes["replicas"]["data_parallel_size" if server == "vllm" else "dp_size"] == 4
    assert outcomes["split"]["api_key"] == (KEY if server == "sglang" else None)


def test_check_knows_every_flag_of_the_parser(parsed):
    table = json.loads((find_server(parsed["server"]).folder / "flags.json").read_text())
    current = [span for span in table["spans"] if span["last"] == table["releases"][-1]]
    known = {name for span in current for name in span["flags"].split()}
    real = {flag[2:].replace("_", "-") for flag in parsed["flags"] if flag.startswith("--")}
    assert {name for name in real - known if name.removeprefix("no-") not in known} <= {"help"}


def test_check_allows_every_value_of_the_parser(parsed):
    server = parsed["server"]
    known = read_flag_table(find_server(server).folder).certain(RELEASES[server])
    listed = {entry.partition("=")[0] for entry in known if "=" in entry}
    real = {
        f"{flag[2:]}={value}"
        for flag, values in parsed["choices"].items()
        for value in values
        if flag[2:] in listed and value not in (None, "None")
    }
    assert "dtype=float16" in real
    assert real - known == set()
