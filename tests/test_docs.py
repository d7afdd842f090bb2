"""The manual's commands run, its recipes load, and its links and tables are current."""

import json
import re
import shlex

import click
import pytest

import builder
from builder.cli.main import cli
from builder.files.decoding import struct_fields, union_members
from builder.recipe.schema import RecipeKeys
from builder.site.settings import Site
from builder.stack.schema import ServerKeys, StackKeys
from tests.check.models import QWEN3_8B
from tests.support.cli import Imgkit
from tests.support.git import commit, git
from tests.support.images import ROOT
from tests.support.shipped import SHIPPED, assert_current

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = {path.name: path for path in [*sorted(ROOT.glob("README*.md")), *MANUAL]}
READMES = [*ROOT.glob("recipes/*/README.md"), *ROOT.glob("tests/**/README.md")]
OFFLINE = {"list", "show", "validate", "new", "render", "export", "schema"}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page].read_text())


def commands(page):
    """The words of each `imgkit` command in a page's shell examples, up to a pipe."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("imgkit "):
                words = shlex.split(re.split(r" [|>] | && ", line)[0], comments=True)
                yield words[2:] if words[1] == "-v" else words[1:]


def mirror_parent(imgkit, url, ref, name):
    platform = Imgkit(imgkit.folder.parent / "platform")
    platform.recipe("version: 1\nextends: k100-qwen3-8b\n", name)
    git(platform.folder, "init", "--initial-branch", ref)
    commit(platform.folder)
    imgkit.write("imgkit.yaml", f"version: 1\nmirrors:\n  {url}: file://{platform.folder}\n")


@pytest.mark.parametrize("page", [page for page in PAGES if page != "tutorial.md"])  # a stack test
def test_examples_work(imgkit, page):
    for text in blocks(page, "yaml"):
        if address := re.search(r"extends: git\+(\S+)@(\S+)#(\S+)", text):
            mirror_parent(imgkit, *address.groups())
        if re.search(r"(?m)^(extends|target):", text):
            imgkit("show", imgkit.recipe(text, "example"))
        elif re.search(r"(?m)^servers:", text):
            imgkit.write("stacks/prod.yaml", text)
            imgkit("validate", "prod")
        elif re.search(r"(?m)^(models_dir|registry|pip|mirrors):", text):
            imgkit.write("site/imgkit.yaml", text)
            assert builder.Workspace(imgkit.folder / "site", {}).site != Site()
    for words in commands(page):
        words = words[1:] if words[0] == "-v" else words
        is_dry = "--dry-run" in words and words[0] != "update"  # which asks a registry
        is_planned = is_dry or (words[0] == "check" and "--hardware" in words)
        if words[0] in OFFLINE or is_planned:
            allowed = (0, 3) if words[0] == "check" else (0,)  # a page may show a model too large
            assert imgkit(*words, code=None).returncode in allowed, words
        else:
            command = cli.get_command(None, words[0])
            command = command.commands[words[1]] if isinstance(command, click.Group) else command
            known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
            ours = words[: words.index("--")] if "--" in words else words
            assert {
                word.partition("=")[0] for word in ours if re.match("--?[a-z]", word)
            } <= known, words


def test_the_python_example_runs_and_every_public_name_is_described(imgkit, monkeypatch, capsys):
    monkeypatch.chdir(imgkit.folder)
    imgkit.write("my-model/config.json", json.dumps(QWEN3_8B))
    exec("".join(blocks("python.md", "python")), {})
    printed = capsys.readouterr().out
    assert "127.0.0.1:8080:8080" in printed
    assert printed.endswith(
        imgkit("run", "./my-model", "--hardware=l40s", "--dry-run").stdout + "\n"
    )
    assert [name for name in builder.__all__ if name not in PAGES["python.md"].read_text()] == []


def test_the_template_example_renders(imgkit):
    imgkit.write("templates/dcu.Dockerfile.j2", blocks("recipes.md", "jinja")[0])
    assert 'LABEL team="model serving"' in imgkit("render", "k100-qwen3-8b").stdout


@pytest.mark.parametrize(
    ("page", "kind"),
    [
        ("recipes.md", RecipeKeys),
        ("site.md", Site),
        ("stacks.md", StackKeys),
        ("stacks.md", ServerKeys),
    ],
)
def test_every_key_is_described(page, kind):
    keys = []
    for name, field in struct_fields(kind).items():
        section = union_members(field.type)[0]
        is_section = hasattr(section, "__struct_fields__")
        keys += [f"{name}.{key}" for key in struct_fields(section)] if is_section else [name]
    text = PAGES[page].read_text().replace("\nversion:", "`version`")
    assert [key for key in keys if f"`{key}`" not in text] == []


def test_links_lead_somewhere():
    broken = []
    for path in [*PAGES.values(), *READMES, ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
            file = path.parent / target if target else path
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text()) if file.is_file() else []
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            if not file.exists() or (anchor and anchor not in anchors):
                broken.append(f"{path.relative_to(ROOT)}: {target}#{anchor}")
    readme = PAGES["README.md"].read_text()
    assert broken + [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []


def test_the_readme_lists_every_recipe_with_its_proof():
    rows = {}
    for name, recipe in SHIPPED.items():
        rows.setdefault((recipe.proof, recipe.path.parent.name), []).append(f"`{name}`")
    table = "| Proof | Recipes |\n|---|---|\n" + "".join(
        f"| `{proof}` | {', '.join(names)} |\n"
        for wanted in ("served", "rehearsed", "rendered")
        for (proof, _), names in rows.items()
        if proof == wanted
    )
    readme = PAGES["README.md"]
    between = r"(?s)(?<=<!-- recipes -->\n).*(?=<!-- /recipes -->)"
    assert_current(readme, re.sub(between, table, readme.read_text()))


def test_the_command_reference_is_the_help():
    def help_texts(command, name, parent):
        context = click.Context(command, parent, name, terminal_width=96, **cli.context_settings)
        yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
        for child in command.list_commands(context) if isinstance(command, click.Group) else ():
            yield from help_texts(command.get_command(context, child), child, context)

    start = (
        "# Commands\n\nResults go to standard output, and progress and notes to standard error. "
        "This page is each\ncommand's `--help`; `make golden` writes it.\n"
    )
    assert_current(ROOT / "docs/commands.md", "\n".join([start, *help_texts(cli, "imgkit", None)]))


def test_the_picture_of_the_storeys_is_the_contract_that_lint_checks():
    layers = re.search(r"(?s)layers = \[(.*?)\n\]", (ROOT / "pyproject.toml").read_text())[1]
    storeys = [re.findall(r"\w+", part.partition("\n")[2]) for part in layers.split("#")[1:]]
    picture = blocks("architecture.md", "text")[1]
    assert [line.split("  ", 1)[1].split() for line in picture.splitlines()] == storeys
