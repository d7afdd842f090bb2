"""Runs each command that has --json, and describes its exit code and the fields of its reply."""

import json
from contextlib import closing

from tests.probes.scripted_server import scripted
from tests.support.images import docker
from tests.support.keys import use_site
from tests.support.needs import free_port
from tests.support.registries import Registry
from tests.update.scripted_registry import ScriptedRegistry
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES, SECOND, flip_a_byte

_SHAPE = {
    "model_type": "llama", "architectures": ["LlamaForCausalLM"], "hidden_size": 512,
    "intermediate_size": 1024, "num_hidden_layers": 2, "num_attention_heads": 8,
    "vocab_size": 1000, "max_position_embeddings": 4096, "torch_dtype": "bfloat16",
}  # fmt: skip


def without_an_engine(imgkit):
    def reply(line):
        return _describe(imgkit, line)

    keys = {"image": {"base": "example.test/base:1"}, "serve": {"server": "image"}}
    imgkit.recipe(keys, "mine")
    yield from reply("list --json")
    yield from reply("show mine --json")
    yield from reply("show absent")
    yield from reply("matrix k100-qwen3-8b --json")
    imgkit.recipe({"unknown": 1}, "broken")
    yield from reply("validate mine broken --json")
    yield from reply("check k100-qwen3-8b --hardware k100:1 --json")
    yield from reply("check aiak-llama3-70b --hardware a10:4 --json")

    imgkit.write("stacks/prod.yaml", "version: 1\nservers: [k100-qwen3-8b]\n")
    yield from reply("check prod --hardware k100:1 --json")

    imgkit.write("log", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n")
    yield from reply("diagnose log --json")

    with scripted("no-tools") as server:
        yield from _describe(imgkit, "test URL --json", URL=server.url)

    with ScriptedRegistry("1.0", "2.0") as vendor:
        line = "outdated mine --base BASE --json"
        yield from _describe(imgkit, line, BASE=f"{vendor.host}/base:1.0")

    imgkit.write("src/etc/note", "a\n")
    for name, anchor in (("applies", "a"), ("fails", "absent")):
        edits = [{"file": "note", "replace": anchor, "with": "c"}]
        patch = {"version": 1, "why": "A test.", "root": "/etc", "edits": edits}
        imgkit.write(f"patches/{name}/patch.yaml", json.dumps(patch))
    yield from reply("patch check applies fails --against ./src --json")

    imgkit.write("line", "docker run -it --rm -p 8000:8000 vllm/vllm-openai:v0.11.0 --model a/b")
    yield from reply("import line --name imported --json")

    with FakeHub(FILES | {"config.json": json.dumps(_SHAPE).encode()}) as hub:
        imgkit.env |= {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        imgkit.env["HF_HOME"] = imgkit.folder / ".hub"
        yield from reply("fit hf://acme/tiny --hardware l40s:1 --json")
        yield from reply("fetch hf://acme/tiny --json")
        flip_a_byte(imgkit.folder / "models/acme/tiny" / SECOND)
        yield from reply("fetch hf://acme/tiny --verify --json")


def with_an_engine(imgkit, recipe, python_image):
    def reply(line):
        return _describe(imgkit, line, NAME=recipe, PORT=str(free_port()))

    package = "$(echo /opt/venv/lib/*/site-packages)/demo"
    create = f"mkdir {package} && echo 'a = 1' > {package}/__init__.py"
    docker("run", "--name", f"{recipe}-base", python_image, "sh", "-c", create)
    docker("commit", f"{recipe}-base", f"{recipe}-base")
    edit = f"echo 'b = 2' >> {package}/__init__.py && ln -s absent {package}/link"
    docker("run", "--name", f"{recipe}-edited", f"{recipe}-base", "sh", "-c", edit)
    yield from reply("patch capture NAME-edited --package demo -o captured --json")

    yield from reply("build NAME --json")
    yield from reply("inspect NAME --json")
    yield from reply("update NAME --base NAME-base --dry-run --json")
    yield from reply("diff NAME NAME-base --json")
    yield from reply("run NAME --detach --port PORT")
    yield from reply("ps NAME --json")
    yield from reply("bench NAME -n 2 --context 512 --json")
    yield from reply("stop NAME")
    yield from reply("bundle NAME -o bundle.tar --json")
    yield from reply("load bundle.tar --json")
    yield from reply("lock NAME --json")
    yield from reply("build NAME --base other:1 --locked")
    yield from reply("build NAME --set image.env.UNUSED=1")
    yield from reply("prune --dry-run --json")

    with closing(Registry(imgkit.folder / ".registry")) as registry:
        use_site(imgkit, registry, key="site")
        yield from reply("build NAME --push --json")
        yield from reply("verify NAME --json")


def _describe(imgkit, line, **values):
    typed = line
    for placeholder, value in values.items():
        typed = typed.replace(placeholder, value)
    result = imgkit(*typed.split(), code=None)
    yield f"imgkit {line}: exits with {result.returncode}"
    if "--json" in line:
        assert result.stdout, result.stderr
        kinds = {}
        for path, kind in _fields(result.json(), ""):
            kinds.setdefault(path, set()).add(kind)
        yield from (f"  {path}: {' or '.join(sorted(kinds[path]))}" for path in sorted(kinds))


def _fields(value, path):
    """The path and the type of each value. Only objects and lists of them are opened."""
    if value and isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{path}.{key}")
    elif value and isinstance(value, list) and isinstance(value[0], dict):
        for inner in value:
            yield from _fields(inner, f"{path or '.'}[]")
    else:
        names = {str: "string", bool: "boolean", list: "list", dict: "object", type(None): "null"}
        yield path or ".", names.get(type(value), "number")
