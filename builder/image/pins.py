"""An image's entry in imgkit.lock: what its build is held to."""

from msgspec import Struct


class Pins(Struct, frozen=True):
    base: str

    def constraints(self, step_number: int) -> str:
        return ""

    def apt_arguments(self, packages: tuple[str, ...]) -> tuple[str, ...]:
        return packages
