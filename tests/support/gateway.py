"""The gateway's image, built from the shipped recipe on the base from `make base`."""

import functools
import tempfile

from builder.dockerfile.context import digest, gather
from builder.recipe.project import INSIDE
from tests.support.cli import Imgkit
from tests.support.images import PYTHON_BASE, one_at_a_time, python_base

# As recipes/gateway.yaml in a project, this makes `imgkit up` use the image of `gateway_image`.
# A tag follows the script's revision and not its text, so the last step makes each edit count.
GATEWAY_RECIPE = f"""\
version: 1
extends: gateway
image:
  base: {PYTHON_BASE}
  steps+:
    - run: echo {digest(gather(INSIDE / "gateway", "gateway"))}
"""


@functools.cache
def gateway_image():
    """The image's name. It is kept between runs."""
    python_base()
    with one_at_a_time("gateway"), tempfile.TemporaryDirectory() as folder:
        imgkit = Imgkit(folder)
        imgkit.recipe(GATEWAY_RECIPE, "gateway")
        return imgkit.process("build", "gateway").stdout.split()[0]
