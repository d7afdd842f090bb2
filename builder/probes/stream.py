"""The `stream` probe: does an answer arrive piece by piece, and to its end?"""

from typing import Any

from builder.client import Unreachable
from builder.client.replies import DONE, BadReply, Reply, event_data, parse_reply
from builder.common.text import plural
from builder.probes.answers import answer_in
from builder.probes.report import Verdict
from builder.probes.session import ProbeEnded, Session
from builder.probes.subject import TimedReply

_PROMPT, _TOKENS = "Tell a long story about a boat.", 48
_ENOUGH_WORDS = 8  # a shorter answer may well come at once
_NOTICEABLE_WAIT = 0.15  # seconds
_SHORTEST_GAP = 0.0003  # seconds for each piece; no model is that fast


def probe_stream(session: Session) -> Verdict:
    for _ in range(2):  # a busy client may read late once, and get all at once
        pieces = _pieces(session)
        if not _is_buffered(pieces):
            return Verdict(
                "ok", f"{plural(len(pieces), 'piece')}, the first after {pieces[0][0]:.2f} s"
            )
    message = f"the stream is buffered: all of it came at once, after {pieces[0][0]:.2f} s"
    return Verdict("error", message, session.fix("buffered"))


def _pieces(session: Session) -> list[tuple[float, str]]:
    events = stream_events(session, session.request(_PROMPT, _TOKENS))
    if pieces := [(at, event.text()) for at, event in events if event.text()]:
        return pieces
    raise _broken(session, "the stream holds no text")


def stream_events(session: Session, request: dict[str, Any]) -> list[tuple[float, Reply]]:
    """Each event of a whole stream, with the time at which it came."""
    try:
        reply = session.fetch(session.route, request | {"stream": True})
    except Unreachable as error:
        raise _broken(session, f"the stream is cut: {session.shown(error.message)}") from error
    if reply.status != 200:
        raise session.refusal(session.route, reply)
    events = _events(session, reply)
    session.accept(answer_in(*(event for _, event in events)))
    return events


def _events(session: Session, reply: TimedReply) -> list[tuple[float, Reply]]:
    sent = [(at, data) for at, line in reply.lines if (data := event_data(line.encode()))]
    events = []
    for at, data in sent:
        if data == DONE:
            break
        try:
            events.append((at, parse_reply(data)))
        except BadReply as error:
            message = f"the stream is cut by {session.quoted(data.decode())}"
            raise _broken(session, message) from error
    if not events:
        raise _broken(session, f"the reply is no stream of events: {session.quoted(reply.text)}")
    if len(events) == len(sent):
        raise _broken(
            session, f"the stream is cut after {plural(len(events), 'event')}, with no [DONE]"
        )
    return events


def _is_buffered(pieces: list[tuple[float, str]]) -> bool:
    first, last = pieces[0][0], pieces[-1][0]
    if max(len(pieces), len("".join(text for _, text in pieces).split())) < _ENOUGH_WORDS:
        return False
    is_burst = last - first < min(_SHORTEST_GAP * len(pieces), first / 20)
    return len(pieces) == 1 or (first > _NOTICEABLE_WAIT and is_burst)


def _broken(session: Session, message: str) -> ProbeEnded:
    return ProbeEnded(Verdict("error", message, session.fix("stream")))
