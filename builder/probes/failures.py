"""The verdict on a request that failed, with the likeliest fix."""

import re

from builder.client import Refused, Unreachable
from builder.diagnose.figures import Setup
from builder.diagnose.logs import blocks_of_lines
from builder.diagnose.search import read_log
from builder.probes.report import Verdict
from builder.probes.session import ProbeEnded, Session
from builder.probes.subject import TooSlow

FAILURES = (ProbeEnded, Refused, Unreachable, TooSlow)
Failed = ProbeEnded | Refused | Unreachable | TooSlow
KEY_REFUSED = (401, 403)
_ABSENT = (400, 404, 405, 422, 501)


def verdict_on(session: Session, failure: Failed, fault: str = "log") -> Verdict:
    """`fault` names the fix for a server that refuses this kind of request."""
    if isinstance(failure, ProbeEnded):
        return failure.verdict
    message = session.shown(failure.message)
    if isinstance(failure, TooSlow):
        return Verdict(
            "error", message, f"{session.fix('log')}; if it is only slow, raise --timeout"
        )
    if isinstance(failure, Unreachable):
        message = re.sub(r"^URL\b", "the server", message)
        return Verdict("error", message, failure.fix or f"check that it runs; {session.fix('log')}")
    if failure.status in KEY_REFUSED:
        return Verdict("error", message, "name the variable that holds its key with --api-key-env")
    if failure.status == 429 and fault != "log":
        return Verdict("unknown", message, "test again when the server is less busy")
    if is_too_long(failure) and fault not in ("context", "long_input"):
        return Verdict("warn" if fault != "log" else "error", message, session.fix("context"))
    # A crash says more in its own words than the kind of request does.
    is_crash = failure.status not in (*_ABSENT, 413)
    known = _diagnosed_fix(session, message) if is_crash or fault == "log" else None
    return Verdict("error", message, known or session.fix(fault))


def _diagnosed_fix(session: Session, message: str) -> str | None:
    # Written as an access log's line, which tells a fault in service from one at the start.
    log = blocks_of_lines([f"POST {session.route}", message])
    found = read_log(log, (), Setup(server=session.server), stalled=False).found
    return found[0].fix if found else None


def is_absent(session: Session, failure: Failed) -> bool:
    """Whether the server does not offer what was asked, as against failing at it."""
    has_such_status = isinstance(failure, Refused) and failure.status in _ABSENT
    return has_such_status or cannot_generate(session, failure)


def cannot_generate(session: Session, failure: Failed) -> bool:
    """Whether the server says that its model is not one that generates."""
    words = session.dialect.cannot_generate
    return isinstance(failure, Refused) and bool(words and words in failure.message)


def is_too_long(refusal: Refused) -> bool:
    return re.search(r"context (size|length)|maximum model length", refusal.message) is not None


def still_thinking(tokens: int | None) -> Verdict:
    spent = f"after {tokens:,} tokens" if tokens else "at its limit"
    fix = "test it with a longer context, or on a faster device"
    return Verdict("unknown", f"the model was still thinking {spent}", fix)
