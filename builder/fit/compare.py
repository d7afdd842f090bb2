"""`imgkit fit`: what a model needs on each kind of hardware."""

from collections.abc import Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import HostError, InputError
from builder.fit.advice import what_would_fit
from builder.fit.choose import (
    as_overrides,
    choose_image,
    dtype_setting,
    first_settings,
    keeps_tensor,
    override,
    plan_workload,
)
from builder.fit.inputs import FitInputs
from builder.fit.models import DescribedModel
from builder.fit.places import Place, named_place, places_here, planned_place
from builder.fit.proposal import RecipeSettings
from builder.fit.support import obstacles
from builder.memory.degrees import CARDS_IN_A_HOST, degrees_fix, valid_degrees
from builder.memory.search import size_launch
from builder.memory.workload import Workload, memory_figures
from builder.plan.findings import Memory
from builder.recipe.profile import Profile
from builder.servers import find_server
from builder.targets.profiles import all_profiles, is_listed


class Fit(Struct, frozen=True):
    """How a model fits on one profile, as `fit --json` prints it. `fits` is None if unknown."""

    hardware: str
    devices: int | None = None
    fits: bool | None = None
    tensor_parallel: int | None = None
    pipeline_parallel: int | None = None
    max_model_len: int | None = None
    per_device_mib: int | None = None
    kv_tokens: int | None = None


class FitAnswer(Struct, frozen=True):
    fit: Fit
    reason: str  # what limits the context, or why it does not fit
    server: str = ""
    memory: Memory = Memory()
    fix: str = ""
    hosts: int = 1
    is_here: bool = False  # these are the devices that `run` finds on this host


def compare_hardware(
    inputs: FitInputs,
    model: DescribedModel,
    names: Sequence[str],
    context: int | None,
    overrides: Sequence[str],
) -> list[FitAnswer]:
    """Size a model on each PROFILE[:COUNT] in `names`, or else on all the known hardware."""
    longest = model.facts.context
    if context and longest and context > longest:
        raise InputError(
            f"the model has {longest:,} positions", where="--context", fix="ask for that or fewer"
        )
    if server := override(overrides, "serve.server"):
        find_server(server, "--server")
    own, here = inputs.site.hardware, places_here(inputs)
    places = [named_place(inputs, name) for name in names]
    if not names:
        places = [place for place in here if not is_listed(place.profile, own)]
        places += map(planned_place, all_profiles(own))

    @cache
    def workload(parent: str, settings: tuple[str, ...]) -> Workload:
        work = plan_workload(inputs, model, parent, [*settings, *overrides])
        return replace(work, context=context, context_is_set=True) if context else work

    def answer(place: Place) -> FitAnswer:
        try:
            image = choose_image(model, place, overrides)
        except (InputError, HostError) as error:
            return FitAnswer(Fit(place.profile.name, fits=False), error.message, fix=error.fix)
        settings = _shared(first_settings(model, place, image, own), place.profile)
        work = workload(image.parent, tuple(as_overrides(settings)))
        settings |= dtype_setting(work, place.profile)
        work = workload(image.parent, tuple(as_overrides(settings)))
        sized = _sized(work, place, keeps_tensor(overrides), explains=bool(names))
        is_here = bool(here) and here[0].profile.is_like(place.profile)
        has_enough = is_here and (sized.fit.devices or 0) <= (here[0].most or 0)
        return replace(sized, server=image.server, is_here=has_enough)

    return [answer(place) for place in places]


def _shared(settings: RecipeSettings, profile: Profile) -> RecipeSettings:
    """`settings` without the profile, unless it changes the plan, so that cards share one plan."""
    if profile.shares_host_memory:
        return settings
    return {key: v for key, v in settings.items() if not key.startswith("hardware.profile")}


def _sized(work: Workload, place: Place, keeps_tensor: bool, *, explains: bool) -> FitAnswer:
    profile, facts = place.profile, work.model
    if work.image and not work.image.runs_on(profile):
        return FitAnswer(Fit(profile.name, fits=False), "the image is not built for it")
    for obstacle in obstacles(work, profile):
        reason = obstacle.message if explains else obstacle.message.partition(";")[0]
        return FitAnswer(Fit(profile.name, fits=False), reason, fix=obstacle.fix)
    if not (facts and facts.shape and work.can_size and profile.memory_mib):
        lacks = f": its config has no {', '.join(facts.missing)}" if facts and facts.missing else ""
        reason = f"imgkit cannot size this model{lacks}"
        reason = reason if profile.memory_mib else "it has no memory_mib"
        return FitAnswer(Fit(profile.name), reason)
    degree, degrees = work.split.tensor, valid_degrees(work, profile)
    if not degrees or (degree > 1 and degree not in degrees):
        reason = f"tensor parallel {degree} does not suit the model's heads or this hardware"
        return FitAnswer(Fit(profile.name, fits=False), reason, fix=degrees_fix(work, profile))
    sizing = size_launch(work, facts.shape, profile, place.most, keeps_tensor=keeps_tensor)
    if place.most and sizing.devices > place.most:
        return FitAnswer(Fit(profile.name, fits=False), f"it takes {sizing.devices} devices")
    work = sizing.work
    memory = memory_figures(work, work.estimate(facts.shape, profile), profile)
    fit = Fit(
        hardware=profile.name,
        devices=sizing.devices,
        fits=None if work.unknown_part else sizing.fits,
        tensor_parallel=work.split.tensor,
        pipeline_parallel=work.split.pipeline,
        max_model_len=work.context if sizing.fits else None,
        per_device_mib=memory.per_device_mib,
        kv_tokens=memory.kv_tokens,
    )
    if work.unknown_part:
        reason = f"imgkit does not know {work.unknown_part}, so this is a guess"
        return FitAnswer(fit, reason, memory=memory)
    if sizing.fits:
        is_one_host = place.most or profile.devices
        hosts = 1 if is_one_host else -(-sizing.devices // CARDS_IN_A_HOST)
        return FitAnswer(fit, sizing.context_reason, memory=memory, hosts=hosts)
    fix = what_would_fit(work, facts.shape, profile) if explains else ""
    return FitAnswer(fit, f"too little memory for {work.context:,} tokens", memory=memory, fix=fix)
