"""Inheritance: maps merge, null removes, a list replaces, and `key+:` appends to one."""

from builder.common.errors import InputError, suggest
from builder.files import Mapping, Scalar, Sequence, YamlNode
from builder.files.nodes import find, is_null
from builder.recipe.steps import KINDS

_STEPS = ("image", "steps")
_JSON_SECTIONS = (("serve", "args"), ("model", "shape"))


def merge(parent: YamlNode | None, child: YamlNode, path: tuple[str, ...] = ()) -> YamlNode:
    if path == _STEPS and not is_null(child):
        if isinstance(child, Mapping):
            return _edit_steps(parent, child)
        return _append_steps((), child) if isinstance(child, Sequence) else child
    if not isinstance(child, Mapping):
        return child
    entries = dict(parent.entries) if isinstance(parent, Mapping) else {}
    if path == ("model",) and "source" in entries and "source" in child.entries:
        entries.pop("shape", None)  # it describes the model that is being replaced
    if path == ("image",):  # the child's choice of a starting point replaces its parent's
        for key, others in (("base", ("dockerfile", "context")), ("dockerfile", ("base",))):
            if key in child.entries and not is_null(child.entries[key]):
                entries = {name: value for name, value in entries.items() if name not in others}
    # Appends go last, so that a file may hold both `steps:` and `steps+:`, in either order.
    for key, value in sorted(child.entries.items(), key=lambda entry: entry[0].endswith("+")):
        if key.endswith("+"):
            entries[key[:-1]] = _append(entries.get(key[:-1]), value, (*path, key[:-1]))
        elif is_null(value) and key in entries and len(path) > 2 and path[:2] in _JSON_SECTIONS:
            del entries[key]
        else:
            # Elsewhere a null stays, so that it also hides what the target would add.
            entries[key] = merge(entries.get(key), value, (*path, key))
    return Mapping(entries, child.at)


def _append(parent: YamlNode | None, child: YamlNode, path: tuple[str, ...]) -> YamlNode:
    key = ".".join(path)
    if not isinstance(child, Sequence):
        raise InputError(f"'{key}+' must be a list", where=child.at, fix="write it as [item]")
    if not (parent is None or is_null(parent) or isinstance(parent, Sequence)):
        raise InputError(
            f"'{key}' is not a list, so nothing can be appended to it",
            where=child.at,
            fix="drop the '+': maps merge by themselves",
        )
    inherited = parent.items if isinstance(parent, Sequence) else ()
    if path == _STEPS:
        return _append_steps(inherited, child)
    return Sequence(inherited + child.items, child.at)


def step_id(step: YamlNode) -> str | None:
    """A step's `id`, or else the name of its patch."""
    name = find(step, "id") or find(step, "patch")
    return name.text if isinstance(name, Scalar) else None


def _position(steps: list[YamlNode], name: str, where: YamlNode) -> int:
    names = [step_id(step) for step in steps]
    if name not in names:
        fix = suggest(name, filter(None, names)) or "give the step an 'id'"
        if is_null(where):  # as `imgkit update` writes it, for a patch that the vendor has merged
            fix = f"if the parent has dropped that step, take this line out; or else, {fix}"
        raise InputError(f"no step has the id '{name}'", where=where.at, fix=fix)
    return names.index(name)


def _append_steps(inherited: tuple[YamlNode, ...], added: Sequence) -> Sequence:
    steps = list(inherited)
    for step in added.items:
        name = step_id(step)
        if name is not None and name in map(step_id, steps):
            raise InputError(
                f"two steps have the id '{name}'",
                where=step.at,
                fix=f"rename one; or, to change an inherited step, write steps: {{{name}: …}}",
            )
        before = find(step, "before")
        if isinstance(before, Scalar) and not is_null(before):
            steps.insert(_position(steps, before.text, before), step)
        else:
            steps.append(step)
    return Sequence(tuple(steps), added.at)


def _edit_steps(parent: YamlNode | None, edits: Mapping) -> Sequence:
    if not isinstance(parent, Sequence):
        raise InputError(
            "'image.steps' must be a list, as there are no inherited steps to change",
            where=edits.at,
            fix="start each step with '- '",
        )
    steps = list(parent.items)
    for name, edit in edits.entries.items():
        position = _position(steps, name, edit)
        if is_null(edit):
            del steps[position]
        else:
            steps[position] = merge(_editable(steps[position], edit), edit, (*_STEPS, name))
    return Sequence(tuple(steps), parent.at)


def _editable(step: YamlNode, edit: YamlNode) -> YamlNode:
    """`step` in the form that `edit` expects, and without its kind if `edit` has another."""
    if not (isinstance(step, Mapping) and isinstance(edit, Mapping)):
        return step
    replaced = set(KINDS) - set(edit.entries) if set(KINDS) & set(edit.entries) else set()
    entries = {key: value for key, value in step.entries.items() if key not in replaced}
    packages = entries.get("pip")
    if isinstance(packages, Sequence) and isinstance(edit.entries.get("pip"), Mapping):
        entries["pip"] = Mapping({"packages": packages}, packages.at)
    return Mapping(entries, step.at)
