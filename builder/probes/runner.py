"""Finds out what kind of server it is, and runs the probes that apply to it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from importlib.metadata import version

from builder.client import Refused
from builder.common.errors import InputError, suggest
from builder.probes.failures import (
    FAILURES,
    KEY_REFUSED,
    Failed,
    cannot_generate,
    is_absent,
    verdict_on,
)
from builder.probes.key import probe_key
from builder.probes.long_prompt import probe_long
from builder.probes.memory import probe_memory
from builder.probes.picture import probe_image
from builder.probes.report import ProbeReport, ProbeResult, Verdict, public_image, public_model
from builder.probes.scores import probe_embedding
from builder.probes.session import EMBEDDINGS, RERANK, Limits, ProbeEnded, Session
from builder.probes.stream import probe_stream
from builder.probes.structured import probe_json, probe_tools
from builder.probes.subject import Subject
from builder.probes.text import probe_chat, probe_question, probe_reasoning, with_adapters
from builder.recipe.questions import EVERY_PROBE, PROBE_NAMES

Probe = Callable[[Session], Verdict | None]
"""Gives None if it does not apply."""


def require_probes(names: Iterable[str], tests: Iterable[str]) -> None:
    known = (*PROBE_NAMES, *tests, EVERY_PROBE)
    for name in names:
        if name not in known:
            raise InputError(
                f"unknown probe '{name}'", where="--skip-probe", fix=suggest(name, known)
            )


def run_probes(subject: Subject, limits: Limits, skip: Collection[str] = ()) -> ProbeReport:
    session, order = Session(subject, limits), (*PROBE_NAMES, *subject.expected.tests)
    skip = order if EVERY_PROBE in skip else skip
    verdicts = _first_verdicts(session)
    for name, probe, fault in _further_probes(session, verdicts):
        if name not in skip:
            try:
                verdicts[name] = probe(session)
            except FAILURES as failure:
                verdicts[name] = verdict_on(session, failure, fault)
    results = tuple(
        ProbeResult(name, found.level, found.message, found.fix)
        for name in order
        if name not in skip and (found := verdicts.get(name))
    )
    return _report(session, results)


def _first_verdicts(session: Session) -> dict[str, Verdict | None]:
    """The verdicts on `chat` and `embedding`, which tell what the server offers."""
    try:
        session.read_models()
    except FAILURES as failure:
        return _unusable(session, failure)
    refusal = None
    verdicts: dict[str, Verdict | None] = {}
    if session.expected.purpose == "generation":
        try:
            verdicts["chat"] = with_adapters(session, probe_chat(session))
        except FAILURES as failure:
            if not is_absent(session, failure):
                return _unusable(session, failure)
            refusal = failure
    if verdicts and session.dialect.has_one_purpose:
        return verdicts
    try:
        verdicts["embedding"] = probe_embedding(session)
    except FAILURES as failure:
        if refusal and is_absent(session, failure) and not cannot_generate(session, refusal):
            return _unusable(session, refusal)
        # A chat server need not embed, and each says so in a way of its own.
        if isinstance(failure, ProbeEnded) or not verdicts:
            verdicts["embedding"] = verdict_on(session, failure, "embedding")
    return verdicts


def _unusable(session: Session, failure: Failed) -> dict[str, Verdict | None]:
    is_locked_out = isinstance(failure, Refused) and failure.status in KEY_REFUSED
    usual = "chat" if session.expected.purpose == "generation" else "embedding"
    return {"key" if is_locked_out else usual: verdict_on(session, failure)}


def _further_probes(
    session: Session, first: dict[str, Verdict | None]
) -> Iterator[tuple[str, Probe, str]]:
    """Each probe that applies, with the fault that a refusal of its request shows."""
    offers, lacks = session.offers, session.dialect.lacks
    if "completions" in offers:
        yield "stream", probe_stream, "stream"
    for name, probe in (("tools", probe_tools), ("json", probe_json), ("image", probe_image)):
        if "chat" in offers and name not in lacks:
            yield name, probe, name
    if "chat" in offers:
        yield "reasoning", probe_reasoning, "reasoning"
    for name, question in session.expected.tests.items():
        asked = partial(probe_question, question=question)
        yield name, asked if "completions" in offers else _not_asked, "log"
    if session.model and "key" not in first:
        yield "key", probe_key, "log"
    if offers:
        yield "memory", probe_memory, "log"
    # Last, as it is the one that may bring a server down.
    routes = {"completions": session.route, "embeddings": EMBEDDINGS, "rerank": RERANK}
    if route := next((routes[each] for each in routes if each in offers), None):
        yield "long", partial(probe_long, route=route), "context"


def _not_asked(session: Session) -> Verdict:
    if session.offers:
        fix = "remove the test from the recipe, or serve a model that generates"
        return Verdict("error", "the model generates no text", fix)
    return Verdict("unknown", "not asked, since the server gives no sound answer")


def _report(session: Session, results: tuple[ProbeResult, ...]) -> ProbeReport:
    expected, image, answers = session.expected, session.subject.image, bool(session.offers)
    return ProbeReport(
        ok=all(each.level != "error" for each in results),
        probes=results,
        offers=tuple(sorted(session.offers)),
        model=expected.model or public_model(session.model) or None,
        server=session.server,
        server_version=next(iter(session.fact("version")), None),
        image=image and public_image(image),
        base=expected.base,
        card=expected.card,
        cards=expected.cards,
        driver=expected.driver,
        context=session.context,
        kv_tokens=session.figure("kv_tokens") if answers else None,
        estimate=expected.estimate,
        imgkit_version=version("imgkit-builder"),
    )
