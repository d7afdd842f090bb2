"""Init containers that fetch the weights, for a cluster that does not hold them yet."""

import re
from collections.abc import Mapping

from builder.common.errors import InputError
from builder.export.document import without_empty
from builder.export.kubernetes.command import literal
from builder.launch.weights import weight_formats
from builder.model.vocabularies import vocabulary
from builder.plan.launch import Launch, LaunchPlan, Weights
from builder.recipe.project import inside_file
from builder.recipe.source import parse_source
from builder.servers import find_server
from builder.site.references import mirrored_reference, parse_reference
from builder.site.settings import Site, mirrored

_HUB = "https://huggingface.co"
_PYTHON_IMAGE = "python:3.13-slim"
_CREDENTIALS = {
    "hf": ("HF_TOKEN",),
    "s3": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    "tiktoken": (),
}
_PASSED_ON = ("HF_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_DEFAULT_REGION", "HTTPS_PROXY", "NO_PROXY")


def credentials(plan: LaunchPlan, site: Site) -> tuple[str, ...]:
    """The Secret's optional keys that the fetches read."""
    sources = [each.source for each in plan.all_weights] or ["/"]
    return tuple(dict.fromkeys(name for each in sources for name in _keys_for(each, plan, site)))


def _keys_for(source: str, plan: LaunchPlan, site: Site) -> tuple[str, ...]:
    scheme = parse_source(source).scheme
    if scheme not in _CREDENTIALS:
        raise InputError(
            "a pod fetches only hf:// and s3:// models and adapters",
            where="--fetch-weights",
            fix="copy the weights to a claim, and name it with --models-claim",
        )
    is_mirror = scheme == "hf" and _hub(plan, site) != _HUB  # which does not get the Hub's token
    return () if is_mirror else _CREDENTIALS[scheme]


def _hub(plan: LaunchPlan, site: Site) -> str:
    return mirrored(plan.env.get("HF_ENDPOINT", _HUB).rstrip("/"), site.mirrors)


def fetch_containers(
    plan: LaunchPlan,
    launch: Launch,
    site: Site,
    server: dict[str, object],
    secret: str,
    commits: Mapping[str, str],
) -> list[dict[str, object]]:
    """One for each source. To save a pull, they use the server's image if it surely has Python."""
    program = find_server(launch.recipe.serve.server)
    if program.api_key_variable and not program.reads_gguf:
        image, python = plan.image, launch.recipe.image.python
    else:
        image = str(mirrored_reference(parse_reference(_PYTHON_IMAGE), site.mirrors))
        python = "python3"
    values = {name: plan.env[name] for name in _PASSED_ON if name in plan.env}
    values |= {"HF_ENDPOINT": _hub(plan, site), "HF_HUB_DISABLE_TELEMETRY": "1", "HOME": "/tmp"}
    mounts = server["volumeMounts"]
    assert isinstance(mounts, list)
    containers = []
    for number, weights in enumerate(plan.all_weights):
        env: list[object] = [{"name": key, "value": literal(text)} for key, text in values.items()]
        for name in _keys_for(weights.source, plan, site):
            reference = {"name": secret, "key": name, "optional": True}
            env.append({"name": name, "valueFrom": {"secretKeyRef": reference}})
        mount = next(each for each in mounts if each["mountPath"] == weights.path)
        words = (
            inside_file("fetch_weights.py").read_text(),
            *_arguments(weights, launch, site, commits),
        )
        containers.append(
            {
                "name": f"fetch-weights-{number}".removesuffix("-0"),
                "image": str(parse_reference(image).qualified()),
                "imagePullPolicy": server["imagePullPolicy"]
                if image == plan.image
                else "IfNotPresent",
                "command": [python, "-c"],
                "args": [*map(literal, words)],
                "env": env,
                "volumeMounts": [without_empty({**mount, "readOnly": False})],
            }
        )
    return containers


def _arguments(
    weights: Weights, launch: Launch, site: Site, commits: Mapping[str, str]
) -> tuple[str, ...]:
    source = parse_source(weights.source)
    if source.scheme == "tiktoken":
        wanted = vocabulary(source)
        address = mirrored(wanted.url, site.mirrors)
        return re.sub(r"//[^/]*@", "//", address), weights.path, wanted.sha256, ""  # no password
    format = weight_formats(launch.recipe, launch.options.args)[0]
    return weights.source, weights.path, commits.get(str(source), ""), format
