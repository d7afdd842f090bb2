"""The `key` probe: is every route that does work closed to a caller without the key?"""

from builder.client import QUESTIONS
from builder.probes.report import Verdict
from builder.probes.session import Session

_WRONG_KEY = "not-the-key-of-this-server"
# A route that is not there, or that leads to a login, does no work either.
_CLOSED = (301, 302, 303, 307, 308, 401, 403, 404, 405)
_UNDECIDED = (429, 502, 503, 504)


def probe_key(session: Session) -> Verdict | None:
    subject = session.subject
    if subject.with_key is None:
        message = "other hosts can reach the server, and it has no key"
        return Verdict("warn", message, session.fix("key")) if subject.is_open else None
    settings = {"model": session.model, "max_tokens": 1}
    requests = {path: settings | body for path, body in QUESTIONS.items()}
    requests |= dict.fromkeys(session.dialect.guarded, settings)
    statuses: dict[str, int] = {}
    for key, caller in ((None, "with no key"), (_WRONG_KEY, "with a wrong key")):
        transport = subject.with_key(key)
        statuses = {p: session.fetch(p, body, transport).status for p, body in requests.items()}
        if opened := [p for p, status in statuses.items() if status not in _CLOSED + _UNDECIDED]:
            return Verdict("error", f"open {caller}: {', '.join(opened)}", session.fix("key"))
        if unsure := [path for path, status in statuses.items() if status in _UNDECIDED]:
            return Verdict("unknown", f"{unsure[0]} answered HTTP {statuses[unsure[0]]} {caller}")
    count = sum(status not in (404, 405) for status in statuses.values())
    return Verdict("ok", f"{count} routes refuse a request with no key, and with a wrong one")
