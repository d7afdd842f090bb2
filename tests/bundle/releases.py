"""A recipe whose image and model change from one bundle to the next."""

import json
import os
import tarfile
from io import BytesIO

from tests.bundle.samples import files_of
from tests.support.images import import_busybox
from tests.weights.tiny_model import FILES, FIRST, SECOND, safetensors, write


class Releases:
    """Its job prints the note in its image, its model's config, and the setting SAYS."""

    def __init__(self, imgkit, folder):
        self.imgkit, self.folder, self.name = imgkit, folder, imgkit.unique
        self.last = None
        self.base = import_busybox(f"{self.name}/base:1", {"name": self.name})
        # Weights of its own, as start.sh takes a true copy from any container's mounts.
        shards = {name: safetensors(len(FILES[name]), seed=self.name) for name in (FIRST, SECOND)}
        self.model = write(folder / "tiny", FILES | shards)
        # This layer is the same in every release, but lies on one that is not.
        imgkit.write("recipes/files/large", os.urandom(200_000))
        imgkit.write("recipes/files/note", "first")
        steps = [{"copy": {"from": f"files/{n}", "to": f"/{n}"}} for n in ("note", "large")]
        command = ["sh", "-c", "echo $(cat /note /models/tiny/config.json) $SAYS; test -s /large"]
        self.keys = {
            "image": {"base": self.base, "steps": steps},
            "model": {"source": str(self.model)},
            "serve": {"server": "command", "command": command},
        }

    def bundle(self, name, *flags, note=None, config=None, says="", run=None):
        """A full bundle, and from then on an update of the one before."""
        if note:
            self.imgkit.write("recipes/files/note", note)
        if config:
            write(self.model, {"config.json": config.encode()})
        self.imgkit.recipe(self.keys | {"container": {"env": {"SAYS": says}}})
        since = ["--since", self.last] if self.last else []
        self.last = self.folder / f"{name}.tar"
        (run or self.imgkit)("bundle", self.name, "-o", self.last, *since, *flags)
        return self.last


def image_of(bundle):
    return json.loads(files_of(bundle)["bundle.json"])["recipes"][0]["image"]


def layers_in(bundle):
    with tarfile.open(fileobj=BytesIO(files_of(bundle)["images.tar"])) as archive:
        return [each.size for each in archive if each.name.startswith("blobs/")]
