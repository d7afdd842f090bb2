"""The engine's pull, which checks no signature. Features use `builder.signing.pulling`."""

from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.engine.connection import Engine
from builder.engine.images import LocalImage, find_image, follow_transfer
from builder.engine.logins import Login, with_login
from builder.site.references import Reference


def pull_unchecked(
    engine: Engine, image: Reference, platform: str | None, reporter: Reporter
) -> LocalImage:
    def attempt(login: Login) -> None:
        with engine.calling(f"pull {image}"):
            events = engine.api.pull(
                image.repository,
                tag=image.digest or image.tag or "latest",
                platform=platform,
                auth_config=login,
                stream=True,
                decode=True,
            )
            follow_transfer(events, f"pull {image}", reporter)

    with reporter.activity(f"Pulling {image}"):
        with_login(image.host, engine.environ, attempt)
    if (pulled := find_image(engine, str(image))) is None:
        raise WorkError(f"the engine ended the pull of {image} without the image")
    return pulled
