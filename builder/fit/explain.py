"""Tells the user each choice that was made for a model, with its reason."""

from collections.abc import Collection
from itertools import groupby

from builder.common.reporting import Reporter
from builder.common.text import plural
from builder.fit.models import DescribedModel
from builder.fit.places import Place
from builder.fit.proposal import Proposal
from builder.hardware.devices import HOST_SHARE
from builder.memory.search import Sizing
from builder.recipe.schema import Recipe
from builder.servers.model_needs import ModelNeeds


def explain(
    proposal: Proposal,
    needs: ModelNeeds,
    model: DescribedModel,
    recipe: Recipe,
    named: Collection[str],
    reporter: Reporter,
) -> None:
    """Report the choices in `recipe`. `named` are the keys that the user has set."""
    place, image = proposal.place, proposal.image
    reporter.note(f"Chose for {recipe.name}:")
    reporter.note(f"  hardware  {place.profile.name}: {place.reason}")
    best = f"the best for {model.format} weights on this hardware"
    why = "as you asked" if "serve.server" in named else best
    reporter.note(f"  server    {recipe.serve.server}: {why}")
    why = "as you asked" if "image.base" in named else image.reason
    reporter.note(f"  image     {recipe.image.base}: {why}")
    if steps := recipe.image.steps:
        added = plural(len(steps), "step")
        reporter.note(f"  build     {added} on that image: `imgkit show {image.parent}` lists them")
    _explain_size(proposal.sizing, place, reporter)
    for each in proposal.needed:
        if recipe.serve.args.get(each.name) in (each.value, str(each.value)):
            value = "" if each.value is True else f" {each.value or 'left out'}"
            reporter.note(f"  argument  {each.name}{value}: {each.reason}")
    _explain_needs(needs, reporter)
    for obstacle in proposal.obstacles:
        reporter.warn(f"it will not start: {obstacle.message}")


def _explain_size(sizing: Sizing | None, place: Place, reporter: Reporter) -> None:
    if sizing is None:
        unknown = "the model's size" if place.profile.memory_mib else "the device's memory"
        reporter.warn(f"{unknown} is not known, so the devices and the context are not chosen")
    elif not sizing.fits:
        room = f"on {place.profile.name}"
        if place.hardware is None:
            room = f"in {HOST_SHARE:.0%} of this host's memory"
        reporter.warn(f"it does not fit {room}; `imgkit fit` says what would")
    else:
        if place.hardware:
            reporter.note(f"  devices   {sizing.devices}: {sizing.devices_reason}")
        tokens, why = f"{sizing.work.context:,} tokens", sizing.context_reason
        if sizing.leaves_context_to_server:
            tokens, why = f"about {tokens}", f"{why}, as the server will measure it"
        reporter.note(f"  context   {tokens}: {why}")


def _explain_needs(needs: ModelNeeds, reporter: Reporter) -> None:
    for (is_variable, why), same in groupby(needs.lacking, lambda s: (s.is_variable, s.reason)):
        settings = ", ".join(str(each).removeprefix("--") for each in same)
        reporter.note(f"  {'variable' if is_variable else 'argument'}  {settings}: {why}")
    for flag, why in needs.doubts.items():
        reporter.note(f"  argument  no {flag}: {why}")
