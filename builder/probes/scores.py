"""The `embedding` probe, for a model that embeds texts or ranks them."""

import math
import re
from collections.abc import Mapping, Sequence

from builder.client import Refused
from builder.client.replies import Reply
from builder.probes.failures import is_absent
from builder.probes.report import Verdict
from builder.probes.session import EMBEDDINGS, RERANK, ProbeEnded, Session

_QUERY = "What is the capital of France?"
_UNRELATED = "Whisk three eggs with a little milk, and bake them until they are firm."
_RELATED = "Paris is the capital of France."
_SAME = 1 - 1e-7  # a cosine
_WEAK_FIX = "a small model may miss this; for a larger one, check its pooling and its weights"


def probe_embedding(session: Session) -> Verdict:
    """Raises the refusal of embeddings if the server offers neither route."""
    probes = {EMBEDDINGS: _embeddings, RERANK: _ranking}
    refusals = {}
    ranks_first = session.dialect.ranks_first or session.expected.purpose == "reranking"
    for route in reversed(probes) if ranks_first else probes:
        try:
            verdict = probes[route](session)
        except Refused as refusal:
            if not is_absent(session, refusal):
                raise
            refusals[route] = refusal
        else:
            session.offers.add(route.removeprefix("/v1/"))
            return verdict
    raise refusals[EMBEDDINGS]


def _post(session: Session, route: str, body: Mapping[str, object]) -> Reply:
    try:
        reply = session.post(route, body)
    except Refused as refusal:
        # JSON has no NaN, so a server writes it anyway, writes null, or fails.
        not_numbers = r"\bnan\b|infinity|out of range float|(\[|, |_score': )None"
        if re.search(not_numbers, refusal.message, re.IGNORECASE):
            raise _broken(session, "the reply holds NaN in place of numbers") from refusal
        raise
    if reply.choices:  # it answers a chat on any path
        raise Refused(route, 404, "the reply is a chat's")
    return reply


def _embeddings(session: Session) -> Verdict:
    texts = [_QUERY, _UNRELATED, _RELATED]
    vectors = [each.embedding for each in _post(session, EMBEDDINGS, {"input": texts}).data or ()]
    if len(vectors) != len(texts) or len(set(map(len, vectors))) > 1:
        message = f"{len(texts)} texts did not get {len(texts)} vectors of one size"
        return Verdict("error", message, session.fix("embedding"))
    if not all(0 < math.hypot(*vector) < math.inf for vector in vectors):
        raise _broken(session, "an embedding is all zeros, or not finite")
    unrelated, related = (_cosine(vectors[0], each) for each in vectors[1:])
    if min(unrelated, related) > _SAME:
        raise _broken(session, "every text gets the same embedding")
    return _compared(f"{len(vectors[0]):,} dimensions", unrelated, related)


def _ranking(session: Session) -> Verdict:
    asked = {"query": _QUERY, "documents": [_UNRELATED, _RELATED]}
    scores = {
        each.index: each.relevance_score for each in _post(session, RERANK, asked).results or ()
    }
    if scores.keys() != {0, 1}:
        return Verdict("error", "2 documents did not get 2 scores", session.fix("embedding"))
    if scores[0] == scores[1]:
        raise _broken(session, "every document gets the same score")
    return _compared("it ranks documents", scores[0], scores[1])


def _compared(what: str, unrelated: float, related: float) -> Verdict:
    message = f"{what}; a related text scores {related:.3g}, and an unrelated one {unrelated:.3g}"
    return Verdict("ok", message) if related > unrelated else Verdict("warn", message, _WEAK_FIX)


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    products = (a * b for a, b in zip(one, other, strict=True))
    return math.fsum(products) / math.hypot(*one) / math.hypot(*other)


def _broken(session: Session, message: str) -> ProbeEnded:
    return ProbeEnded(Verdict("error", message, session.fix("scores")))
