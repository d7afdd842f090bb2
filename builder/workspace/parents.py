"""Fetches the repository of a parent. A commit is fetched once, and then needs no network."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from builder.common.errors import InputError
from builder.common.masking import holds_secret, mask, mask_likely_secrets
from builder.recipe.remote import GitParent
from builder.site.settings import Site, mirrored
from builder.workspace.git import run_git

_REF_KINDS = ("", "refs/tags/", "refs/heads/")
_SECONDS_TO_ANSWER = 30
_SECONDS_TO_FETCH = 600
# git sets these for a hook, and they would turn our commands on the user's own repository.
_OF_ANOTHER_REPOSITORY = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)  # fmt: skip
# A commit's files must be the same bytes on every host, whatever attributes and filters it has.
_AS_COMMITTED = "* -text -filter -ident -working-tree-encoding\n"


class Remote:
    """A parent's repository, as this site reaches it. Its faults point at `where`."""

    def __init__(
        self, parent: GitParent, site: Site, environ: Mapping[str, str], where: object
    ) -> None:
        self._parent = parent
        self._url = mirrored(parent.url, site.mirrors)
        self._where = where
        self._environ = {
            "GIT_TERMINAL_PROMPT": "0",
            **({"GIT_SSL_CAINFO": str(site.ca_bundle)} if site.ca_bundle else {}),
            **{k: value for k, value in environ.items() if k not in _OF_ANOTHER_REPOSITORY},
        }

    def latest_commit(self) -> str:
        ref = self._parent.ref
        if self._parent.names_a_commit:
            return ref
        # In git's own order. ^{} is the commit that an annotated tag points at.
        names = [f"{kind}{ref}{peel}" for kind in _REF_KINDS for peel in ("^{}", "")]
        listing = self._git(Path("/"), "ls-remote", "--", self._url, *names)
        commits = {line.split()[1]: line.split()[0] for line in listing.splitlines()}
        if commit := next((commits[name] for name in names if name in commits), None):
            return commit
        raise InputError(
            f"{self._parent.url} has no branch or tag '{ref}'",
            where=self._where,
            fix="after the @, write a branch, a tag, or all 40 digits of a commit",
        )

    def checkout(self, commit: str, store: Path) -> Path:
        """The folder with the commit's files. It appears whole, or not at all."""
        folder = store.resolve() / commit
        if not folder.is_dir():
            store.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as draft:
                self._write_out(commit, Path(draft))
                with suppress(OSError):  # another imgkit may have been quicker
                    os.rename(Path(draft, "files"), folder)
        return folder

    def _write_out(self, commit: str, draft: Path) -> None:
        self._git(draft, "init", "--quiet", "--template=")
        (draft / ".git/info").mkdir()
        (draft / ".git/info/attributes").write_text(_AS_COMMITTED)
        (draft / "files").mkdir()
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
        try:
            self._git(draft, *fetch, "--depth=1", "--", self._url, commit)
        except InputError:  # a server may hand out neither a bare commit nor a shallow clone
            self._git(draft, *fetch, "--", self._url, "+refs/*:refs/fetched/*")
        if run_git(["cat-file", "-e", commit], draft, self._environ).returncode:
            raise InputError(
                f"{self._parent.url} has no commit {commit}",
                where=self._where,
                fix="correct the address; or, if the lock pins it, run `imgkit lock --update`",
            )
        self._git(draft, "read-tree", commit)
        self._git(draft, "checkout-index", "--all", "--prefix=files/")

    def _git(self, folder: Path, *arguments: str) -> str:
        limit = _SECONDS_TO_FETCH if arguments[0] == "fetch" else _SECONDS_TO_ANSWER
        stalls = ("-c", "http.lowSpeedLimit=1", "-c", f"http.lowSpeedTime={_SECONDS_TO_ANSWER}")
        try:
            # The umask would otherwise reach the files' modes, and so the image's tag.
            done = run_git([*stalls, *arguments], folder, self._environ, limit, umask=0o022)
            if done.returncode == 0:
                return done.stdout
            details = mask(done.stderr, [self._url] if holds_secret(self._url) else [])
        except subprocess.TimeoutExpired:
            details = f"no answer in {limit} s"
        raise InputError(
            f"cannot fetch the parent from {mask_likely_secrets(self._url)}",
            where=self._where,
            details=list(filter(None, details.splitlines()))[:5],
            fix="check the address and git's login; a host with no network takes `imgkit bundle`",
        )
