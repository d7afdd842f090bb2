"""Git repositories that tests make."""

import subprocess

from tests.support.needs import program


def git(project, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    command = [program("git"), *identity, *arguments]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def commit(project):
    git(project, "add", "--all")
    git(project, "commit", "--message", "A change")
    return git(project, "rev-parse", "HEAD")
