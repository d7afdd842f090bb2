"""Every command that writes, aimed at what a user would hate to lose."""

import shutil
import stat
import subprocess
from contextlib import ExitStack
from pathlib import Path

import click
import pytest

from builder.cli.main import cli
from tests.bench.paced_server import serving
from tests.bundle.samples import pack
from tests.support.images import docker
from tests.support.tiny_python import SITE_PACKAGES
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES, FIRST

MINE = b"# a week of work\n"
WEIGHT = f"models/acme/tiny/{FIRST}"
EXPORT = ("export", "k100-qwen3-8b", "--format", "compose", "-o", "out")

# These write no file that a user names or keeps. Any other command needs a line in WRITERS.
WRITES_NOTHING = {
    "list", "show", "validate", "schema", "inspect", "patch check", "check", "ps", "logs",
    "chat", "shell", "diagnose", "stop", "matrix", "completion", "fit", "test", "down",
    "sbom", "outdated", "diff", "verify",
    *(f"sagemaker {name}" for name in ("local", "deploy", "status", "logs", "delete")), "rollback",
    "prune",  # tests/prune aims it at the user's files
    "build",  # only its record in the lock: tests/signing/test_records.py
    "update",  # it edits recipes in place: tests/update aims it at the user's files
    "up",  # only weights, as `run` does
}  # fmt: skip


class Scene:
    """Each method prepares a command, and gives its arguments and the path that it writes."""

    def __init__(self, imgkit, request, stack):
        self.imgkit, self.request, self.stack = imgkit, request, stack

    def recipe(self, base="base:1", **keys):
        serve = {"server": "command", "command": ["true"]}
        return self.imgkit.recipe({"image": {"base": base}, "serve": serve, **keys})

    def with_model(self, base="base:1"):
        hub = self.stack.enter_context(FakeHub(FILES))
        self.imgkit.env |= {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        return self.recipe(base, model={"source": "hf://acme/tiny"})

    def busybox(self):
        return self.request.getfixturevalue("busybox")

    def export(self):
        return EXPORT, "out"

    def render(self):
        return ("render", self.recipe(), "-o", "out"), "out/Dockerfile"

    def new(self):
        return ("new", "mine", "--from", "k100-qwen3-8b"), "recipes/mine.yaml"

    def import_(self):
        self.imgkit.write("guide.txt", "docker run base:1")
        return ("import", "guide.txt", "--name", "mine"), "recipes/mine.yaml"

    def bench(self):
        url = self.stack.enter_context(serving()).url
        return ("bench", url, "-n", 1, "--output-tokens", 1, "--chart", "c.svg"), "c.svg"

    def fetch(self):
        return ("fetch", self.with_model()), WEIGHT

    def load(self):
        bundle = pack(self.imgkit, self.with_model())
        shutil.rmtree(self.imgkit.folder / "models")
        return ("load", bundle), WEIGHT

    def run(self):
        return ("run", self.with_model(self.busybox())), WEIGHT

    def bundle(self):
        return ("bundle", self.recipe(self.busybox()), "-o", "out.tar"), "out.tar"

    def lock(self):
        return ("lock", self.recipe(self.busybox())), "imgkit.lock"

    def task(self):
        task = {"command": ["touch", "{output}/made"]}
        name = self.recipe(self.busybox(), tasks={"job": task})
        return ("task", name, "job", "-o", "out"), "out/made"

    def patch_capture(self):
        name, base = self.imgkit.unique, self.request.getfixturevalue("tiny_python")
        edit = ("sh", "-c", f"echo 'x = 1' >> {SITE_PACKAGES}/demo.py")
        docker("run", "--network=none", "--name", f"{name}-base", base, *edit)
        docker("commit", f"{name}-base", f"{name}:1")
        docker("run", "--network=none", "--name", name, f"{name}:1", *edit)
        return ("patch", "capture", name, "--package", "demo", "-o", "out"), "out/patch.yaml"


WRITERS = {
    **{name: [] for name in ("export", "render", "new", "import", "bench", "fetch", "load")},
    **dict.fromkeys(("run", "bundle", "lock", "task", "patch capture"), pytest.mark.engine),
}


def commands(group=cli, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, {flag for param in command.params for flag in param.opts}


def test_no_command_is_left_out():
    flags = dict(commands())
    assert set(flags) == WRITES_NOTHING | set(WRITERS), "does the new command write a file?"
    assert [name for name in WRITERS if "--force" not in flags[name]] == ["import"]
    assert [name for name in WRITES_NOTHING if flags[name] & {"-o", "--output"}] == []


@pytest.mark.parametrize("command", [pytest.param(c, marks=m) for c, m in WRITERS.items()])
def test_a_users_file_folder_link_and_edit_stay_whole(imgkit, request, tmp_path, command):
    method = "import_" if command == "import" else command.replace(" ", "_")
    with ExitStack() as stack:
        arguments, name = getattr(Scene(imgkit, request, stack), method)()
        path = imgkit.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)

        def refused(file, codes=(2,)):
            before = file.read_bytes()
            result = imgkit(*arguments, code=None)
            assert result.returncode in codes, result.stderr
            assert path.name in result.stderr or path.parent.name in result.stderr
            assert file.read_bytes() == before

        path.write_bytes(MINE)
        refused(path)

        elsewhere = path.rename(tmp_path / "elsewhere")
        path.symlink_to(elsewhere)
        refused(elsewhere)
        assert path.is_symlink()

        path.unlink()
        path.mkdir()
        refused(elsewhere.rename(path / "notes.yaml.txt"), codes=(1, 2, 3))

        shutil.rmtree(path)
        imgkit(*arguments)
        if command not in ("new", "import", "task", "patch capture"):  # the user's at once
            imgkit(*arguments)
        path.write_bytes(edited := path.read_bytes() + MINE)
        if command == "fetch":
            said = imgkit(*arguments).stderr
            saved = path.parent / ".imgkit/replaced" / path.name
            assert saved.read_bytes() == edited and str(saved) in said
        elif command == "import":  # it never replaces a recipe, and so has no --force
            refused(path)
            return
        else:
            refused(path)
            imgkit(*arguments, "--force")
        assert MINE not in path.read_bytes()


def test_a_private_file_stays_private_through_a_link_and_windows_line_ends(imgkit):
    imgkit(*EXPORT)
    real = (imgkit.folder / "out").rename(imgkit.folder / "real")
    real.write_bytes(real.read_bytes().replace(b"\n", b"\r\n"))
    real.chmod(0o600)
    (imgkit.folder / "out").symlink_to(real)
    imgkit(*EXPORT, "--port", 9123)
    assert "9123" in real.read_text() and stat.S_IMODE(real.stat().st_mode) == 0o600
    assert not list(imgkit.folder.glob("*.bak"))


def test_a_bundle_is_written_through_a_link(imgkit, tmp_path):
    (tmp_path / "out.tar").symlink_to("big disk.tar")
    name = Scene(imgkit, None, None).recipe()
    assert pack(imgkit, name).is_symlink()
    imgkit("load", tmp_path / "big disk.tar", "--verify-only")


@pytest.mark.parametrize("format", ["script", "compose", "k8s"])
def test_an_export_with_no_hash_is_replaced_only_by_force(imgkit, format):
    command = ("export", "k100-qwen3-8b", "--format", format)
    saved = imgkit(*command).stdout.encode() + MINE
    file = imgkit.write("out", saved)
    assert "--force" in imgkit(*command, "-o", "out", code=2).stderr
    assert file.read_bytes() == saved
    imgkit(*command, "-o", "out", "--force")
    assert MINE not in file.read_bytes()


@pytest.fixture
def render(imgkit):
    imgkit.write("recipes/files/a.txt", "a")
    image = {"base": "base:1", "steps": [{"copy": {"from": "files/a.txt", "to": "/a"}}]}
    name = imgkit.recipe({"image": image, "serve": {"server": "command", "command": ["true"]}})
    imgkit("render", name, "-o", "out")
    return lambda *flags, code=0: imgkit("render", name, "-o", "out", *flags, code=code)


def test_render_never_deletes_a_users_file_among_its_own(imgkit, render):
    mine = imgkit.write("out/files/mine.txt", MINE)
    assert "files/mine.txt" in render(code=2).stderr
    render("--force", "--set", "image.steps=[]")
    assert list(mine.parent.rglob("*")) == [mine] and mine.read_bytes() == MINE


def test_render_leaves_a_folder_whose_hashes_cannot_be_read(imgkit, render):
    imgkit.write("out/.imgkit-context", "Dockerfile\nfiles\n")
    mine = imgkit.write("out/Dockerfile", MINE)
    render(code=2)
    assert mine.read_bytes() == MINE


def test_a_chart_outlives_a_closed_pipe(imgkit, request):
    with ExitStack() as stack:
        arguments, name = Scene(imgkit, request, stack).bench()
        with imgkit.spawn(*arguments, stderr=subprocess.DEVNULL) as child:
            child.stdout.close()
    assert "</svg>" in Path(imgkit.folder, name).read_text()
