"""A recipe's Dockerfile, as titled sections that a failed build can be traced back to."""

import re

from msgspec import Struct

from builder.common.errors import InputError
from builder.dockerfile import quoting, templates
from builder.dockerfile.context import Entry
from builder.dockerfile.inputs import BuildInputs
from builder.dockerfile.instructions import Instructions
from builder.dockerfile.pins import Pins
from builder.dockerfile.syntax import read_instructions
from builder.files import Location
from builder.recipe.parts import patch_folders
from builder.recipe.project import Project
from builder.recipe.schema import Recipe
from builder.recipe.steps import Step

_LONGEST_LINE = 65_535
MOST_LAYERS = 125  # in Docker's own image store, the base's among them
_COMMENT = re.compile(r"\s*($|#(?!\s*(syntax|escape|check)\s*=))", re.IGNORECASE)
_DOWNLOADING_KINDS = {"apt", "pip", "source", "run"}


class Section(Struct, frozen=True):
    """Instructions that stem from one place in the recipe."""

    kind: str
    title: str
    instructions: list[str]
    where: Location | None = None

    def __str__(self) -> str:
        return "\n".join([f"# {self.title}", *self.instructions])


class Dockerfile(Struct, frozen=True):
    text: str
    files: dict[str, Entry]
    sections: tuple[Section, ...]
    source: str | None = None  # the file, if the user wrote it

    def section_at_line(self, number: int) -> Section | None:
        for section in self.sections:
            start = self.text.find(f"{section}\n")
            first = self.text.count("\n", 0, start) + 1
            if start >= 0 and first <= number <= first + str(section).count("\n"):
                return section
        return None

    def template_lines(self) -> list[str]:
        """What the template adds around the sections, without its comments and blank lines."""
        text = self.text
        for section in self.sections:
            text = text.replace(str(section), f"[{section.kind}]", 1)
        lines = text.split("\n")
        if "<<" in text:  # in a here-document, those are content
            return lines
        return [line for line in lines if not _COMMENT.match(line)]

    def added_layers(self) -> int:
        """How many layers the longest stage may put on its base."""
        words = " ".join(each.keyword.split()[0] for each in read_instructions(self.text))
        return max(len(re.findall(r"\b(RUN|COPY|ADD)\b", stage)) for stage in words.split("FROM"))

    def instruction_lines(self) -> list[int]:
        """The line on which each instruction starts."""
        return [each.line for each in read_instructions(self.text)]


def write_dockerfile(
    recipe: Recipe, project: Project, base: str, inputs: BuildInputs, pins: Pins | None
) -> Dockerfile:
    image = recipe.image
    writer = Instructions(image, patch_folders(project, recipe), inputs, pins)
    setup, steps, verify = [], [], []
    if environment := writer.environment():
        setup.append(Section("environment", "Environment", environment, recipe.where("image.env")))
    if image.template or any(step.kind in _DOWNLOADING_KINDS for step in image.steps):
        writer.files |= inputs.files()
        if site := inputs.instructions():
            lines = ["# These do not change the tag.", *site]
            setup.append(Section("site", "Site settings", lines))
    if image.keep:
        title = "Record the packages in image.keep"
        setup.append(Section("keep", title, writer.record_kept(), recipe.where("image.keep")))
    for number, step in enumerate(image.steps, 1):
        where = recipe.where(f"image.steps[{number - 1}]")
        instructions = writer.step(step, number, where)
        steps.append(Section(step.kind, _title(step, number), instructions, where))
    for number, script in enumerate(image.verify, 1):
        where = recipe.where(f"image.verify[{number - 1}]")
        verify.append(Section("verify", f"Verify {number}", [quoting.run_script(script)], where))
    if image.keep and any(step.run for step in image.steps):
        title = "Verify the packages in image.keep"
        verify.insert(0, Section("keep", title, writer.check_kept(), recipe.where("image.keep")))
    variables = {
        "base": base,
        "python": image.python,
        "env": image.env,
        "setup": _joined(setup),
        "steps": _joined(steps),
        "verify": _joined(verify),
        "ship": lambda name: "\n".join(writer.ship(name)),
    }
    rendered = templates.render(project, recipe, variables)
    text = re.sub(r"\n{3,}", "\n\n", rendered).strip() + "\n"
    dockerfile = Dockerfile(text, writer.files, (*setup, *steps, *verify))
    if (layers := dockerfile.added_layers()) >= MOST_LAYERS:
        raise InputError(
            f"the steps make {layers} layers, and Docker allows {MOST_LAYERS} with the base's",
            where=recipe.where("image.steps"),
            fix="join `run` steps into one script, and copy a folder in place of its files",
        )
    _check(dockerfile, [*steps, *verify], recipe.where("image.template"))
    return dockerfile


def _title(step: Step, number: int) -> str:
    name = step.patch or step.id
    return f"Step {number}: {step.kind}" + (f" {name}" if name else "")


def _joined(sections: list[Section]) -> str:
    return "\n\n".join(map(str, sections))


def _check(dockerfile: Dockerfile, required: list[Section], template: Location) -> None:
    for section in required:
        if str(section) not in dockerfile.text:
            raise InputError(
                f"the template leaves out '{section.title}'",
                where=template,
                fix="print {{ steps }} and {{ verify }}, or extend imgkit/base.Dockerfile.j2",
            )
    for number, line in enumerate(dockerfile.text.split("\n"), 1):
        if len(line.encode()) > _LONGEST_LINE:
            culprit = dockerfile.section_at_line(number)
            raise InputError(
                f"this makes a Dockerfile line of over {_LONGEST_LINE:,} bytes",
                where=culprit.where if culprit else template,
                fix="put the text in a file, and copy it",
            )
