"""Reading a git repository's past, without touching its index or its files."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from builder.common.errors import HostError, ImgkitError, InputError, WorkError
from builder.common.masking import mask_likely_secrets
from builder.common.reporting import trace_program


class Repository:
    def __init__(self, folder: Path, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._folder = folder
        found = self._git("rev-parse", "--show-toplevel")
        if found.returncode:
            raise InputError(
                "this folder is not in a git repository that can be read",
                where=folder,
                details=found.stderr.splitlines(),
            )
        self.top = Path(found.stdout.removesuffix("\n")).resolve()

    def commit(self, ref: str) -> str | None:
        """The commit of `ref`. None for the zeros that GitHub and GitLab give a new branch."""
        if re.fullmatch(r"0{40}|0{64}", ref):
            return None
        found = self._git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        if found.returncode:
            raise InputError(
                f"git knows no commit '{ref}'",
                fix="fetch it first; CI clones are shallow without `fetch-depth: 0` or GIT_DEPTH=0",
            )
        return found.stdout.strip()

    def has_changed(self, path: str, commit: str) -> bool:
        return self._git("diff", "--quiet", commit, "--", path).returncode != 0

    def has_uncommitted(self, but: Sequence[str]) -> bool:
        """Whether any file in the folder is new or changed, other than those named."""
        paths = (".", *(f":(exclude){name}" for name in but))
        status = self._git("status", "--porcelain", "--", *paths, GIT_OPTIONAL_LOCKS="0")
        return bool(status.stdout or status.returncode)

    def origin(self) -> str:
        return self._git("config", "--get", "remote.origin.url").stdout.strip()

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files as a checkout would. `git archive` would obey export-ignore."""
        index = {"GIT_INDEX_FILE": str(folder / ".imgkit-index")}
        at_top = ("-C", str(self.top), "-c", "core.sparseCheckout=false")
        for step in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={folder}/"]):
            if (done := self._git(*at_top, *step, **index)).returncode:
                raise WorkError(
                    f"git could not write out commit {commit[:12]}",
                    details=done.stderr.splitlines()[-5:],
                )
        (folder / ".imgkit-index").unlink()  # a recipe may copy the folder of a submodule
        for path, pinned in self._submodules(commit):
            # One that is not checked out stays empty, so whatever used it counts as changed.
            if (self.top / path / ".git").exists():
                with suppress(ImgkitError):
                    Repository(self.top / path, self._environ).export(pinned, folder / path)

    def _submodules(self, commit: str) -> list[tuple[str, str]]:
        """The path of each, and the commit that it was at."""
        listing = self._git("ls-tree", "-r", "-d", "-z", "--full-tree", commit).stdout
        found = (
            re.fullmatch(r"(?s)160000 commit (\w+)\t(.+)", each) for each in listing.split("\0")
        )
        return [(each[2], each[1]) for each in found if each]

    def _git(self, *arguments: str, **variables: str) -> "subprocess.CompletedProcess[str]":
        return run_git(arguments, self._folder, {**self._environ, **variables})


def run_git(
    arguments: Sequence[str],
    folder: Path,
    environ: Mapping[str, str],
    timeout: float | None = None,
    umask: int = -1,
) -> "subprocess.CompletedProcess[str]":
    trace_program(["git", *map(mask_likely_secrets, arguments)])
    try:
        return subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
            umask=umask,
        )
    except FileNotFoundError as error:
        raise HostError("git is not installed", fix="install git") from error
