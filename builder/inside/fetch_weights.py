"""Fetches a model before a pod's server starts. Arguments: URI, FOLDER, a commit or '', FORMAT.

For the URL of one file, the commit is its SHA-256.
"""

import hashlib
import importlib.util
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

UNUSED = r"(original|onnx|openvino|metal|checkpoint-\d+)/.*|.*\.(gguf|onnx|h5|msgpack|pth)"
MISTRAL = (r"params\.json", r"tekken\.json|tokenizer\.model\.v.*", r"consolidated.*\.safetensors")
SHARDS = r"model.*\.safetensors"


def matching(pattern: str, files: list[str]) -> list[str]:
    return [f for f in files if re.fullmatch(pattern, f, re.I)]


def without(pattern: str, files: list[str]) -> list[str]:
    return [f for f in files if not re.fullmatch(pattern, f, re.I)]


def chosen(files: list[str], quantization: str, format: str) -> list[str]:
    if quantization:
        projectors = matching(r".*mmproj.*\.gguf", files)
        label = rf"(.*[^a-z0-9])?{re.escape(quantization)}([.-].*)?\.gguf"
        parts = without(".*mmproj.*", matching(label, files))
        stems = {f: re.sub(r"(-\d+-of-\d+)?\.gguf", "", f) for f in parts}
        parts = [f for f in parts if stems[f] == min(stems.values(), key=len)]
        return parts and parts + (matching(".*[^b]fp?16.*", projectors) or projectors)[:1]
    if format == "mistral" and all(matching(each, files) for each in MISTRAL):
        return without(f"{UNUSED}|{SHARDS}.*|pytorch_model.*", files)
    if matching(SHARDS, files):
        return without(f"{UNUSED}|consolidated.*|pytorch_model.*", files)
    return without(r"checkpoint-\d+/.*", files) if "adapter_config.json" in files else files


def from_hub(location: str, folder: Path, commit: str, format: str) -> None:
    from huggingface_hub import HfApi, hf_hub_download

    name, _, revision = location.partition("@")
    repository, _, quantization = name.partition(":")
    info = HfApi().model_info(repository, revision=commit or revision or None)
    files = chosen([each.rfilename for each in info.siblings or ()], quantization, format)
    if not files:
        sys.exit(f"error: hf://{location} holds no such weights")
    for file in files:
        print(file, flush=True)
        hf_hub_download(repository, file, revision=info.sha, local_dir=folder)


def from_s3(location: str, folder: Path, *unused: str) -> None:
    import boto3

    name, _, prefix = f"{location}/".partition("/")
    bucket = boto3.resource("s3").Bucket(name)
    keys = [each.key for each in bucket.objects.filter(Prefix=prefix) if each.key[-1] != "/"]
    if not keys:
        sys.exit(f"error: there is nothing under s3://{location}/")
    for key in keys:
        file = (folder / key[len(prefix) :]).resolve()
        if folder.resolve() not in file.parents:
            sys.exit(f"error: the key {key!r} leads out of the model's folder")
        file.parent.mkdir(parents=True, exist_ok=True)
        bucket.download_file(key, str(file))


def from_url(url: str, folder: Path, sha256: str) -> None:
    file = folder / url.rpartition("/")[2]
    if not (file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == sha256):
        with urllib.request.urlopen(url, timeout=60) as answer:
            content = answer.read(64 << 20)
        if hashlib.sha256(content).hexdigest() != sha256:
            sys.exit(f"error: {url} does not have the SHA-256 {sha256}")
        file.write_bytes(content)


if __name__ == "__main__":
    uri, folder, commit, format = [*sys.argv[1:], "transformers"][:4]
    scheme, _, location = uri.partition("://")
    fetch, library = (from_hub, "huggingface_hub") if scheme == "hf" else (from_s3, "boto3")
    # Servers that read different formats may share a claim, so each format has its marker.
    marker = Path(folder, f".imgkit-fetched-{format}" if scheme == "hf" else ".imgkit-fetched")
    done = f"{uri} {commit}"
    if scheme.startswith("http"):
        from_url(uri, Path(folder), commit)
    elif not (marker.is_file() and marker.read_text() == done):
        if importlib.util.find_spec(library) is None:
            sys.path.append(tempfile.mkdtemp())
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", sys.path[-1]]
            subprocess.run([*pip, library], check=True)
        fetch(location, Path(folder), commit, format)
        marker.write_text(done)
