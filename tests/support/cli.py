"""Runs imgkit as its users do, in a project folder of its own."""

import contextlib
import io
import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from builder.cli.main import run_command
from tests.support.images import docker


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)


class Imgkit:
    """`imgkit("build", "x", code=1)` runs a command, and checks its exit code (None: any)."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        # Names that no other test, and no other run of the tests, uses on the shared engine.
        self.unique = f"t{os.urandom(5).hex()}"
        self.env = {
            "XDG_STATE_HOME": str(self.folder / ".state"),
            "XDG_CONFIG_HOME": str(self.folder / ".config"),
        }

    def write(self, path, text):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return file

    def recipe(self, text, name=None):
        """Write a recipe, from YAML or from a dict. Its default name gets it cleaned up."""
        name = name or self.unique
        if isinstance(text, dict):
            text = json.dumps({"version": 1, "target": "cpu", **text}, ensure_ascii=False, indent=1)
        self.write(f"recipes/{name}.yaml", text)
        return name

    def environ(self, env=None):
        """A value of None removes a variable."""
        merged = {**os.environ, **self.env, **(env or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def __call__(self, *arguments, code=0, env=None):
        """In this process, which is quick. Use `process` for signals and standard input."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "oe")
        before = os.getcwd()
        os.chdir(self.folder)
        try:
            with (
                mock.patch.dict(os.environ, self.environ(env), clear=True),
                contextlib.redirect_stdout(out),
                contextlib.redirect_stderr(err),
            ):
                returncode = run_command(list(map(str, arguments)))
        finally:
            os.chdir(before)
        output = (stream.buffer.getvalue().decode() for stream in (out, err))
        return self._checked(Result(returncode, *output), code)

    def spawn(self, *arguments, env=None, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        command = [sys.executable, "-m", "builder", *map(str, arguments)]
        options = {**pipes, "cwd": self.folder, "env": self.environ(env), "text": True, **options}
        return subprocess.Popen(command, **options)

    def process(self, *arguments, code=0, env=None, input="", timeout=1800):
        with self.spawn(*arguments, env=env) as child:
            try:
                output = child.communicate(input, timeout)
            finally:
                child.kill()
        return self._checked(Result(child.returncode, *output), code)

    @staticmethod
    def _checked(result, code):
        assert code in (None, result.returncode), (
            f"exit {result.returncode}\n{result.stderr[-6000:]}"
        )
        return result

    def clean_up(self):
        """Remove the containers, volumes, networks and images that carry our unique name."""
        if ids := docker("ps", "--all", "--quiet", "--filter", f"name={self.unique}").split():
            docker("rm", "--force", "--volumes", *ids, check=False)
        if volumes := docker("volume", "ls", "--quiet", "--filter", f"name={self.unique}").split():
            docker("volume", "rm", *volumes, check=False)
        if nets := docker("network", "ls", "--quiet", "--filter", f"name={self.unique}").split():
            docker("network", "rm", *nets, check=False)
        names = docker("images", "--format", "{{.Repository}}:{{.Tag}}").split()
        if ours := [name for name in names if self.unique in name]:
            docker("rmi", "--force", *ours, check=False)
