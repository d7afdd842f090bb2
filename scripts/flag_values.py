"""Reads from a server's sources the values that each flag allows, where it allows only a few."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

# The files that declare flags, or settings that become flags.
SETTINGS = {
    "vllm": ("vllm/engine/arg_utils.py", "vllm/entrypoints/*/cli_args.py", "vllm/config/*.py"),
    "sglang": ("sglang/srt/server_args.py", "sglang/srt/arg_groups/**/*.py"),
}
RENAMED = {"cache-dtype": "kv-cache-dtype"}
NARROWER_THAN_THEIR_TYPE = ("dtype", "kv-cache-dtype")  # only code or a plugin gives them others
# The files in which parsers are registered, by the flag that names one.
PARSERS = {
    "vllm": {
        "tool-call-parser": ("vllm/**/tool_parsers/*.py",),
        "reasoning-parser": ("vllm/reasoning/*.py", "vllm/**/reasoning_parsers/*.py"),
    },
    "sglang": {
        "tool-call-parser": ("sglang/srt/function_call/function_call_parser.py",),
        "reasoning-parser": ("sglang/srt/parser/reasoning_parser.py",),
    },
}
REGISTRY = r"_\w+_PARSERS_TO_REGISTER|ToolCallParserEnum|DetectorMap"
ANY = "*"  # among a flag's values, it says that they cannot be listed

Constants = dict[str, ast.expr]


def values_in(server: str, path: Path) -> dict[str, set[str]]:
    if server not in SETTINGS:
        return values_in_help(path.read_text())
    trees = parsed(path, SETTINGS[server])
    constants = {name: value for tree in trees for name, value in assignments(tree.body)}
    values: dict[str, set[str]] = {}
    for node in (node for tree in trees for node in ast.walk(tree)):
        for name, allowed in declared(node, constants):
            flag = name.replace("_", "-")
            values.setdefault(RENAMED.get(flag, flag), set()).update(allowed)
    for flag, patterns in PARSERS[server].items():
        if names := {name for tree in parsed(path, patterns) for name in registered(tree)}:
            values[flag] = names | ({"auto"} if server == "sglang" else set())
    for flag in NARROWER_THAN_THEIR_TYPE:
        values.get(flag, set()).discard(ANY)
    return {flag: allowed for flag, allowed in values.items() if ANY not in allowed}


def values_in_help(text: str) -> dict[str, set[str]]:
    values = {}
    for entry in re.split(r"\n(?=-)", text):
        head = entry.partition("\n")[0]
        if found := re.search(r" \{([\w,-]+)\}", head) or re.search(r"allowed values: (.*)", entry):
            allowed = set(re.findall(r"[\w-]+", found[1]))
            values |= dict.fromkeys(re.findall(r"--([\w-]+)", head), allowed)
    return values


def parsed(path: Path, patterns: tuple[str, ...]) -> list[ast.Module]:
    return [ast.parse(file.read_bytes()) for pattern in patterns for file in path.glob(pattern)]


def assignments(nodes: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            yield ast.unparse(target), node.value


def declared(node: ast.AST, constants: Constants) -> Iterator[tuple[str, set[str]]]:
    """The flags that a call of add_argument, or a class of settings, declares."""
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("add_argument"):
        if all(keyword.arg for keyword in node.keywords):  # or else a class's field describes it
            names = (each.value for each in node.args if isinstance(each, ast.Constant))
            allowed = choices(node, constants) or {ANY}
            yield from ((str(name).lstrip("-"), allowed) for name in names)
    elif isinstance(node, ast.ClassDef) and node.name not in ("EngineArgs", "AsyncEngineArgs"):
        for field in (each for each in node.body if isinstance(each, ast.AnnAssign)):
            allowed = choices(field.annotation, constants) or literals(field.annotation, constants)
            yield ast.unparse(field.target), allowed


def choices(node: ast.AST, constants: Constants) -> set[str]:
    given = (each for each in ast.walk(node) if isinstance(each, ast.keyword))
    return set().union(*(literals(e.value, constants) for e in given if e.arg == "choices"))


def literals(node: ast.expr, constants: Constants) -> set[str]:
    """The words in a list or a Literal type."""
    parts: list[ast.expr]
    match node:
        case ast.Constant(value=str(word)) if re.fullmatch(r"[\w.+-]+", word):
            return {word}
        case ast.Constant(value=None):
            return {"none"}
        case ast.Name(id=name) if name in constants:
            return literals(constants[name], {k: v for k, v in constants.items() if k != name})
        case ast.Subscript(value=ast.Name(id="Literal" | "Optional"), slice=inner):
            parts = [inner]
        case ast.Subscript(value=ast.Name(id="A"), slice=ast.Tuple(elts=[inner, *_])):
            parts = [inner]
        case ast.List(elts=parts) | ast.Tuple(elts=parts):
            pass
        case ast.BinOp(left=left, right=right):
            parts = [left, right]
        case _:
            return {ANY}
    return set().union(*(literals(part, constants) for part in parts))


def registered(tree: ast.Module) -> Iterator[str]:
    """The names of parsers: the keys of a registry, or the arguments of a decorator."""
    for node in ast.walk(tree):
        names: list[ast.expr | None] = []
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("register_module"):
            names += node.args[:1]
        elif isinstance(node, ast.Module | ast.ClassDef):
            for name, value in assignments(node.body):
                if re.fullmatch(REGISTRY, name) and isinstance(value, ast.Dict):
                    names += value.keys
        yield from (word for name in names if name for word in literals(name, {}) - {ANY})
