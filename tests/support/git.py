"""Git repositories that tests make."""

import os
import subprocess

from tests.support.needs import program


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    environ = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    command = [program("git"), *settings, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environ, text=True).strip()


def commit(folder):
    """Commit all that is in `folder`, which becomes a repository if it is none yet."""
    for step in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "files"]):
        git(folder, *step)
    return git(folder, "rev-parse", "HEAD")
