"""Making sure that the registry has an image under all its tags, signed and recorded."""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from builder.build.attesting import attestations, our_signature
from builder.build.images import ensure_image, using
from builder.build.ingredients import cache_image
from builder.build.options import BuildOptions, Built
from builder.build.origin import not_the_recipes, registry_content, registry_mismatch
from builder.build.pushed_images import take_pushed
from builder.build.records import forget_push, record_push
from builder.common.errors import InputError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.plan import BuildPlan
from builder.engine.connection import connect
from builder.engine.ecr import ensure_repository, is_ecr
from builder.engine.images import add_tag, find_image, remove_tag
from builder.engine.registry import is_immutable_tag, push, registry_digest, with_retries
from builder.signing.images import Signatures
from builder.signing.pulling import pull
from builder.signing.signer import Signer
from builder.site.references import Reference, needs_signature
from builder.workspace import Workspace
from builder.workspace.state import note_need


class Publisher:
    """The push of one image. It skips the work whose result the registry already has."""

    def __init__(
        self,
        workspace: Workspace,
        plan: BuildPlan,
        tags: list[Reference],
        options: BuildOptions,
        signer: Signer | None,
        reporter: Reporter,
    ) -> None:
        self._workspace, self._site, self._options = workspace, workspace.site, options
        self._signer, self._reporter, self._tags = signer, reporter, tags
        # What the registry holds now decides, and not what the lock says that it held.
        self._plan, self._recorded = replace(plan, pushed=None), plan.pushed
        self._image = plan.identity.pushed_name(workspace.site)
        self._destinations = _destinations(workspace, self._image, tags)
        self._engine = using(connect(workspace.environ), reporter)
        self._held: dict[Reference, str | None] = {}
        self._local: str | None = None  # the engine's name for the image, once it has it
        self._documents = attestations(workspace, self._engine, plan, self._local_name, reporter)

    def publish(self, batch: Collection[str]) -> Built:
        """`batch` names the images that this command pushes, whose records must all stay."""
        plan, image, options = self._plan, self._image, self._options
        self._held = {each: self._prepare(each) for each in self._destinations}
        digest = None if options.force else self._held.get(image)
        if digest and not self._may_keep(digest):
            digest = None
        # Only the image itself shows whether its base has moved, or its packages are the lock's.
        needs_image = not plan.identity.as_is and (
            options.pull_base
            or (options.locked and not (digest and self._digest(_locked_tag(image)) == digest))
        )
        name = str(image) if self._site.registry else plan.image
        built = Built(plan.recipe.name, name, "unchanged", digest)
        if digest and not needs_image and set(self._held.values()) == {digest}:
            self._reporter.note(f"The registry already has {image}")
        else:
            # Another host's build of this fingerprint is the one that the tags must name.
            if digest:
                self._local_name()
            if needs_image or not digest:
                built = replace(self._build(is_vouched_for=bool(digest)), image=name)
            built = self._upload(built, None if built.status == "built" else digest)
        self._sign()
        if built.status == "built" and (cache := cache_image(self._workspace, plan, options)):
            self._push_own_tag(cache, "the registry's build cache stays as it was")
        if options.locked and needs_image and image in self._held:
            loss = "the next --locked --push pulls the image to check it"
            self._push_own_tag(_locked_tag(image), loss)
        self._record(built, batch)
        # On Python 3.10 only the literal is left out of the JSON.
        return replace(built, tags=tuple(map(str, self._tags)) or ())

    def _prepare(self, image: Reference) -> str | None:
        """The digest that `image` has. A bad login or a missing repository fails before a build."""
        if (
            self._options.create_repository
            and is_ecr(image.host)
            and ensure_repository(image.host, image.path, self._engine.environ)
        ):
            self._reporter.note(f"Created the repository {image.repository}")
        return with_retries(image, lambda: self._digest(image, before_push=True), self._reporter)

    def _digest(self, image: Reference, *, before_push: bool = False) -> str | None:
        may_pull = not (self._signer or needs_signature(self._site, image))
        return registry_digest(self._engine, image, before_push=before_push, may_pull=may_pull)

    def _may_keep(self, digest: str) -> bool:
        """Whether the image under our tag can stay, and be signed. A foreign one is an error.

        Labels catch a mistake and not a forgery, so they are too little to sign an image on.
        """
        plan, there = self._plan, replace(self._image, digest=digest)
        signed = our_signature(self._workspace, self._engine, there, self._signer)
        if plan.identity.as_is:
            is_known = there == self._recorded or (signed and signed.is_for(there))
            if (self._options.pull_base or not is_known) and not self._is_copy(there):
                if self._options.pull_base:
                    return False
                raise self._foreign(f"it is not a copy of today's {plan.image}", digest)
        elif reason := self._mismatch(there, plan.identity.fingerprint):
            raise self._foreign(reason, digest)
        return bool(signed) or not self._signer

    def _is_copy(self, there: Reference) -> bool:
        self._build(is_vouched_for=False)
        published, self._local = find_image(self._engine, self._plan.image), None
        platform = self._plan.identity.platform
        content = registry_content(self._site, self._engine, there, platform, self._reporter)
        return published is not None and published.content == content

    def _mismatch(self, image: Reference, wanted: str | None) -> str | None:
        platform = self._plan.identity.platform
        return registry_mismatch(self._site, self._engine, image, platform, wanted, self._reporter)

    def _foreign(self, reason: str, digest: str) -> WorkError:
        return WorkError(
            not_the_recipes(self._image, self._plan.recipe.name, reason),
            details=[f"its digest is {digest}"],
            fix="find out who pushed it; then delete the tag, or replace it with --force --push",
        )

    def _local_name(self) -> str:
        """The engine's name for the image. If none was built, this gets the registry's."""
        if self._local is None:
            name = str(self._image)
            there = replace(self._image, digest=self._held[self._image] or "")
            is_first = find_image(self._engine, name) is None
            take_pushed(self._site, self._engine, self._plan, there, self._reporter)
            note_need(self._workspace, name, is_first=is_first)
            self._local = name
        return self._local

    def _build(self, *, is_vouched_for: bool) -> Built:
        plan, engine = self._plan, self._engine
        must_be_own = self._signer is not None and not (is_vouched_for or plan.identity.as_is)
        built = ensure_image(
            self._workspace, plan, engine, self._options, self._reporter, must_be_own=must_be_own
        )
        if built.image != plan.image:
            name = plan.recipe.name
            raise WorkError(f"the files of '{name}' changed meanwhile", fix="build again")
        self._local = plan.image
        return built

    def _upload(self, built: Built, digest: str | None) -> Built:
        """Push to each destination that holds neither `digest` nor the engine's image."""
        source = self._local_name()
        local = find_image(self._engine, source)
        ours = {digest, *(each.partition("@")[2] for each in local.repo_digests)} if local else {}
        for make in self._documents.values() if self._signer else ():
            make()  # a scan takes minutes, in which no pushed image should wait unsigned
        has_pushed = False
        for each, there in self._held.items():
            if str(each) != source:
                add_tag(self._engine, source, each)
            if not there or there not in ours:
                if there and each == self._image and self._signer and not self._options.force:
                    self._reporter.warn(f"replacing {each}@{there} with the image that is here")
                may_yield = each == self._image and not there and not self._tags
                self._held[each] = self._push(each, may_yield)
                has_pushed = True
        return replace(built, digest=next(iter(self._held.values())), pushed=has_pushed)

    def _push(self, image: Reference, may_yield: bool) -> str:
        """Push, and give the digest. `may_yield` takes another host's build at an immutable tag."""
        try:
            digest = push(self._engine, image, self._reporter)
        except WorkError as error:
            theirs = self._digest(image) if may_yield and is_immutable_tag(error) else None
            if not (theirs and self._may_keep(theirs)):
                raise
            self._reporter.note(f"Another build pushed {image} first")
            self._local = None
            self._documents = attestations(
                self._workspace, self._engine, self._plan, self._local_name, self._reporter
            )
            return theirs
        self._reporter.note(f"Pushed {image}@{digest}")
        return digest

    def _sign(self) -> None:
        """Sign the image once in each repository, since a signature lives beside its image."""
        if self._signer is None:
            return
        signatures = Signatures(self._site, self._workspace.environ, self._engine)
        places = (replace(each, tag="", digest=there or "") for each, there in self._held.items())
        for each in dict.fromkeys(places):
            if signatures.complete(each, self._image, self._signer, self._documents):
                self._reporter.note(f"Signed {each}, with its SBOM and its provenance")

    def _push_own_tag(self, tag: Reference, loss: str) -> None:
        """Push one of imgkit's own tags for layers that are already there. A failure only warns."""
        try:
            digest = self._digest(tag)
            if digest and (reason := self._mismatch(replace(tag, digest=digest), None)):
                raise WorkError(f"{tag} names another image, and {reason}")
            add_tag(self._engine, self._plan.image, tag)
            try:
                push(self._engine, tag, self._reporter)
            finally:
                remove_tag(self._engine, str(tag))
        except WorkError as error:
            self._reporter.warn(f"{loss}: {error.message}")

    def _record(self, built: Built, batch: Collection[str]) -> None:
        workspace, reporter = self._workspace, self._reporter
        if not (digest := self._held.get(self._image)):
            return
        there = replace(self._image, digest=digest)
        must_check = needs_signature(self._site, there) and not self._signer
        if must_check and not our_signature(workspace, self._engine, there, None):
            reporter.warn(f"no host of this site will pull {there}: set 'signing.key' to sign it")
            if self._recorded and built.pushed:
                forget_push(workspace, self._recorded, reporter)
            return
        record_push(workspace, self._plan, digest, batch, reporter)
        # Podman knows no digest that it has only pushed. Pulling it now downloads no layer.
        if self._local and not find_image(self._engine, str(there.exact())):
            with suppress(WorkError):  # or else the first launch does so
                pull(self._site, self._engine, there.exact(), self._plan.identity.platform, SILENT)


def _destinations(workspace: Workspace, image: Reference, tags: list[Reference]) -> list[Reference]:
    if workspace.site.registry:
        return list(dict.fromkeys([image, *tags]))
    # With no registry an image is named imgkit/NAME, which on Docker Hub is someone else's.
    if tags and all(tag.repository != image.repository for tag in tags):
        return tags
    raise InputError(
        "there is no registry to push to",
        fix="set 'registry' in imgkit.yaml, or give a whole name: --tag REGISTRY/NAME:TAG",
    )


def _locked_tag(image: Reference) -> Reference:
    """The tag of an image that has passed `--locked`, so that no later run has to pull it."""
    return replace(image, tag=f"{image.tag}-locked")
