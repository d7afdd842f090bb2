"""Paddle's FastDeploy."""

from pathlib import Path

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.plugin.server import (
    Program,
    Server,
    Serving,
    Start,
    flags,
    node_environment,
    open_ports,
    openai_flags,
    require_equal_nodes,
)
from builder.servers.fastdeploy.memory import read_fastdeploy


def _start(serving: Serving) -> Start:
    recipe = serving.recipe
    if recipe.serve.pipeline_parallel > 1:
        raise InputError(
            "the 'fastdeploy' server has no pipeline parallelism",
            where=recipe.where("serve.pipeline_parallel"),
            fix="use 'serve.tensor_parallel', which counts the cards of all nodes",
        )
    require_equal_nodes(serving)
    args = {
        "tensor-parallel-size": str(recipe.serve.tensor_parallel),
        "ips": len(serving.nodes) > 1 and ",".join(node.address for node in serving.nodes),
        **serving.args,
    }
    program = (recipe.image.python, "-m", "fastdeploy.entrypoints.openai.api_server")
    command = (*program, *openai_flags(serving), *flags(args), *serving.extra_args)
    warnings = list(open_ports(serving))
    if "max-model-len" not in serving.given:
        warnings.append("FastDeploy stops at 2,048 tokens unless 'serve.context' is set")
    if recipe.container.network == "host":
        warnings.append("FastDeploy's metrics port listens on every address: use a firewall")
    return Start(command, {"DO_NOT_TRACK": "1", **node_environment(serving)}, tuple(warnings))


FASTDEPLOY = Server(
    folder=Path(__file__).parent,
    start=_start,
    workload=read_fastdeploy,
    port=8000,
    checks_model_name=True,
    health="/health",
    api_key_variable="FD_API_KEY",
    guard=lambda serving, start: replace(start, open_routes="FastDeploy's routes outside /v1"),
    spans_nodes=True,
    program=Program(
        command=r"fastdeploy\.entrypoints\.openai\.api_server",
        tensor_flags=("--tensor-parallel-size",),
    ),
    flag_names={"context": "max-model-len", "data_parallel": "data-parallel-size"},
    replicas=lambda given: given.get("data-parallel-size"),
)
