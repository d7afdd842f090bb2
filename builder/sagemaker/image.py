"""Getting the image into ECR, in the one manifest format that SageMaker takes."""

from collections.abc import Mapping

from msgspec.structs import replace

from builder.build.attesting import attestations, our_signature, push_signer
from builder.build.origin import mismatch, not_the_recipes
from builder.common.errors import InputError, WorkError
from builder.common.reporting import Reporter
from builder.engine.connection import connect
from builder.engine.ecr import ensure_repository, is_ecr
from builder.engine.images import add_tag, remove_tag
from builder.engine.manifests import (
    has_docker_manifest,
    has_manifest,
    read_origin,
    tag_as_docker_manifest,
)
from builder.engine.registry import is_immutable_tag, push
from builder.sagemaker.account import Account
from builder.sagemaker.container import Adapted, build
from builder.sagemaker.plan import Role
from builder.signing.images import Signatures, UnsignedError
from builder.site.references import Reference, needs_signature, parse_reference
from builder.workspace import Workspace


def image_in_registry(
    workspace: Workspace, adapted: Adapted, role: Role, region: str, repository: str | None
) -> Reference:
    """The name to push: in `repository`, the site's ECR in this region, or the role's ECR."""
    local = parse_reference(adapted.image)
    if repository:
        named = parse_reference(repository, "--repository")
        if named.tag or named.digest or not named.registry:
            fix = "write HOST/NAME, with no tag"
            raise InputError("this is not a repository", where="--repository", fix=fix)
        return replace(named, tag=local.tag)
    if is_ecr(local.host) and f".{region}." in local.host:
        return local
    domain = "amazonaws.com.cn" if role.partition == "aws-cn" else "amazonaws.com"
    name = workspace.identity(adapted.recipe).name
    return Reference(f"{role.account}.dkr.ecr.{region}.{domain}", f"imgkit/{name}", local.tag)


def push_image(
    workspace: Workspace, adapted: Adapted, image: Reference, account: Account, reporter: Reporter
) -> Reference:
    """Build and push the image, unless the registry has it. In that case no engine is needed.

    Gives the name to deploy, which is a signed digest if the site asks for one.
    """
    environ = account.environ
    workspace = workspace.with_variables(environ)
    if not is_ecr(image.host):
        reporter.warn(f"SageMaker pulls only from ECR, and {image.host} is another registry")
    elif ensure_repository(image.host, image.path, environ):
        reporter.note(f"Created the repository {image.repository}")
    _require_own(adapted, image, environ)
    must_be_signed = needs_signature(workspace.site, image)
    if has_docker_manifest(image, environ):
        signed = our_signature(workspace, None, image, None) if must_be_signed else None
        if not must_be_signed or (signed and signed.is_for(image)):
            reporter.note(f"The registry already has {image}")
            return replace(image, digest=signed.digest).exact() if signed else image
    signer = push_signer(workspace, reporter) if must_be_signed else None
    if must_be_signed and not signer:
        raise UnsignedError(
            f"the site takes only signed images from its registry, which has no signed {image}",
            fix="deploy where the site file has 'signing.key'",
        )
    # Under a tag of its own, because a repository may forbid a tag to move.
    as_built = replace(image, tag=f"{image.tag}-as-built")
    _require_own(adapted, as_built, environ)
    engine = connect(environ)
    build(workspace, adapted, engine, reporter, to_sign=must_be_signed)
    add_tag(engine, adapted.image, as_built)
    pushed = as_built
    try:
        pushed = replace(as_built, digest=push(engine, as_built, reporter))
    except WorkError as error:
        if signer or not is_immutable_tag(error):  # or else an earlier try got this far
            raise
    finally:
        remove_tag(engine, str(as_built))
    digest = tag_as_docker_manifest(pushed, image.tag, adapted.recipe.image.platform or "", environ)
    reporter.note(f"Pushed {image}")
    if signer is None:
        return image
    exact, plan = replace(image, digest=digest).exact(), workspace.build_plan(adapted.recipe)
    documents = attestations(workspace, engine, plan, lambda: adapted.image, reporter)
    Signatures(workspace.site, environ, engine).complete(exact, image, signer, documents)
    return exact


def _require_own(adapted: Adapted, image: Reference, environ: Mapping[str, str]) -> None:
    if has_manifest(image, environ):
        origin = read_origin(image, adapted.recipe.image.platform or "", environ)
        if reason := mismatch(*origin, parse_reference(adapted.image).tag):
            raise WorkError(
                not_the_recipes(image, adapted.launch.recipe.name, reason),
                fix="find out who pushed it; then delete the tag, or name another --repository",
            )
