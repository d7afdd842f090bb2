"""What an image says of how to run it."""

from builder.common.errors import WorkError
from builder.engine.connection import Engine

Setting = str | int | list[str]


def image_settings(engine: Engine, image_id: str, name: str) -> dict[str, Setting]:
    """Each setting that the image has, with a variable as `env.NAME`, and its size in bytes."""
    with engine.calling(f"inspect {name}"):
        found = engine.api.inspect_image(image_id)
    if not found.get("Architecture"):  # on the containerd store, if it has only unpacked layers
        raise WorkError(f"the engine does not show the settings of {name}", fix="pull it again")
    config = found.get("Config") or {}
    variables = (each.partition("=") for each in config.get("Env") or ())
    settings = {
        "platform": f"{found.get('Os')}/{found['Architecture']}",
        "size": found.get("Size"),
        "user": config.get("User") or "root",
        "workdir": config.get("WorkingDir") or "/",
        "entrypoint": config.get("Entrypoint"),
        "command": config.get("Cmd"),
        "healthcheck": (config.get("Healthcheck") or {}).get("Test"),
        "ports": sorted(config.get("ExposedPorts") or ()),
        "volumes": sorted(config.get("Volumes") or ()),
    }
    known = {key: value for key, value in settings.items() if value}
    return known | {f"env.{key}": value for key, _, value in variables}
