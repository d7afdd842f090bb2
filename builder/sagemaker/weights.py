"""A model's place in S3. Each revision has a prefix of its own, whose files never change."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from botocore.exceptions import ClientError

from builder.common.aws import error_code
from builder.common.errors import HostError
from builder.common.reporting import Reporter
from builder.model.mistral import WeightFormat
from builder.recipe.source import ModelSource
from builder.sagemaker.account import Account
from builder.sagemaker.plan import StoredWeights
from builder.sagemaker.upload import upload
from builder.site.references import slug
from builder.weights.files import model_files
from builder.weights.manifest import state
from builder.weights.purpose import Purpose
from builder.weights.selection import may_lack_format
from builder.workspace import Workspace
from builder.workspace.fetching import fetch_model


def planned_weights(
    workspace: Workspace, source: ModelSource, bucket: str, estimated_size: int
) -> StoredWeights:
    """Where the weights would go, offline. An unfetched, unlocked revision is a placeholder."""
    files = _files_here(workspace, source)
    prefix = _prefix(source, _revision(workspace, source, files))
    return _stored(bucket, prefix, sum(_sizes(files).values()) or estimated_size)


def store_weights(
    workspace: Workspace,
    source: ModelSource,
    format: WeightFormat,
    bucket: str,
    account: Account,
    reporter: Reporter,
) -> StoredWeights:
    """Upload what the bucket lacks of the model. A locked model that it has is not even fetched."""
    files = _files_here(workspace, source)
    revision = _revision(workspace, source, files)
    with account.calling("s3", f"s3://{bucket}") as s3:
        sizes = _complete_listing(s3, bucket, _prefix(source, revision)) if revision else {}
    # At the same commit, a model may gain a projector or its other format.
    if sizes and files.keys() <= sizes.keys() and not may_lack_format(sizes, format):
        reporter.note(f"The bucket already has {source.name}")
        return _stored(bucket, _prefix(source, revision), sum(sizes.values()))
    fetch_model(workspace, source, repair=False, purpose=Purpose(format), reporter=reporter)
    files = _files_here(workspace, source)
    prefix, sizes = _prefix(source, _revision(workspace, source, files)), _sizes(files)
    with account.calling("s3", f"s3://{bucket}") as s3:
        there = _listing(s3, bucket, prefix)
        sizes = _complete_listing(s3, bucket, prefix) | sizes
        missing = (name for name, size in sizes.items() if there.get(name) != size)
        upload(s3, bucket, {f"{prefix}/{name}": files[name] for name in missing}, reporter)
        s3.put_object(Bucket=bucket, Key=f"{prefix}.json", Body=json.dumps(sizes).encode())
    return _stored(bucket, prefix, sum(sizes.values()))


def ensure_bucket(account: Account, bucket: str, owner: str, reporter: Reporter) -> None:
    """Create the default bucket, or check that `owner` has it, since anyone can guess its name."""
    with account.calling("s3", f"s3://{bucket}") as s3:
        try:
            s3.head_bucket(Bucket=bucket, ExpectedBucketOwner=owner)
        except ClientError as error:
            if error_code(error) == "403":
                message = f"the bucket is not account {owner}'s, or you may not use it"
                fix = "name another with --bucket"
                raise HostError(message, where=f"s3://{bucket}", fix=fix) from error
            if error_code(error) != "404":
                raise
            place = {"CreateBucketConfiguration": {"LocationConstraint": account.region}}
            s3.create_bucket(Bucket=bucket, **({} if account.region == "us-east-1" else place))
            reporter.note(f"Created the bucket {bucket}")


def _files_here(workspace: Workspace, source: ModelSource) -> dict[str, Path]:
    """The model's files on this host. Empty unless it is whole, and at the locked commit."""
    found = state(source, workspace.site.models_dir, workspace.lock.models.get(str(source)))
    folder = found.folder.parent if found.folder.is_file() else found.folder
    names = model_files(source, folder, found.manifest) if found.complete else []
    return {name: folder / name for name in names}


def _revision(workspace: Workspace, source: ModelSource, files: Mapping[str, Path]) -> str | None:
    """A hash of the model's commit, or of a local folder's file names, sizes and times."""
    facts: object
    if source.scheme == "local":
        facts = [(n, path.stat().st_size, path.stat().st_mtime_ns) for n, path in files.items()]
    else:
        manifest = state(source, workspace.site.models_dir).manifest if files else None
        commit = workspace.lock.models.get(str(source)) or (manifest and manifest.commit)
        facts = commit and (str(source), commit)
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16] if facts else None


def _prefix(source: ModelSource, revision: str | None) -> str:
    return f"imgkit/models/{slug(source.name.lower())}/{revision or 'REVISION'}"


def _stored(bucket: str, prefix: str, size: int) -> StoredWeights:
    return StoredWeights(f"s3://{bucket}/{prefix}/", size)


def _sizes(files: Mapping[str, Path]) -> dict[str, int]:
    return {name: path.stat().st_size for name, path in files.items()}


def _listing(s3: Any, bucket: str, prefix: str) -> dict[str, int]:
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=f"{prefix}/")
    objects = (each for page in pages for each in page.get("Contents", ()))
    return {each["Key"].removeprefix(f"{prefix}/"): each["Size"] for each in objects}


def _complete_listing(s3: Any, bucket: str, prefix: str) -> dict[str, int]:
    """The sizes under `prefix`. Empty unless they match its record, which is written last."""
    try:
        recorded = json.load(s3.get_object(Bucket=bucket, Key=f"{prefix}.json")["Body"])
    except (s3.exceptions.NoSuchKey, ValueError):
        return {}
    listing = _listing(s3, bucket, prefix)
    return listing if listing == recorded else {}
