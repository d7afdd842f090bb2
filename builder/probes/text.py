"""The probes of plain text: a chat, its adapters, its reasoning and the recipe's own questions."""

import re

from builder.client import Refused
from builder.common.text import plural
from builder.probes.answers import Answer
from builder.probes.failures import FAILURES, still_thinking, verdict_on
from builder.probes.report import Verdict
from builder.probes.session import CHAT, COMPLETIONS, ProbeEnded, Session
from builder.recipe.questions import Question

QUESTION = "What is the capital of France? Be brief."
_SHORT_ANSWER, _OWN_ANSWER = 32, 512  # tokens
_SECONDS_TO_FIND_THINKING = 20


def probe_chat(session: Session) -> Verdict:
    """Raises the chat's refusal if the server generates on neither route."""
    try:
        answer = _first_answer(session)
    except Refused as refusal:
        lacks_template = re.search("chat.template", refusal.message, re.IGNORECASE)
        if not (lacks_template or refusal.status in (404, 405)):
            raise
        return _without_chat(session, refusal)
    _require_text(session, answer)
    session.offers |= {"chat", "completions"}
    if answer.is_still_thinking:
        thinking = still_thinking(answer.tokens)
        return Verdict("warn", thinking.message, thinking.fix)
    said = f"asked for the capital of France, it says {session.quoted(answer.text)}"
    if "paris" in answer.text.lower():
        return Verdict("ok", said)
    fix = "a small model may not know; for a larger one, check its chat template and its weights"
    return Verdict("warn", said, fix)


def _first_answer(session: Session) -> Answer:
    answer = session.ask(QUESTION, _SHORT_ANSWER)
    # Where the template opens the thinking, nothing but its end tells it from an answer.
    if answer.is_cut and answer.content and not session.thinks:
        return session.ask_briefly(QUESTION, session.room(_SECONDS_TO_FIND_THINKING))
    return answer


def _require_text(session: Session, answer: Answer) -> None:
    if answer.text or answer.is_still_thinking:
        return
    if answer.reasoning.strip():
        message = "the whole answer came as reasoning, and the content is empty"
        raise ProbeEnded(Verdict("error", message, session.fix("all_reasoning")))
    # A server strips the special token that an overflow repeats.
    fix = session.fix("garbage" if answer.is_cut else "empty")
    raise ProbeEnded(Verdict("error", "the answer is empty", fix))


def _without_chat(session: Session, refusal: Refused) -> Verdict:
    session.route = COMPLETIONS
    try:
        _require_text(session, session.ask_briefly("The capital of France is", _SHORT_ANSWER))
    except Refused:
        session.route = CHAT
        raise refusal from None
    session.offers.add("completions")
    message = f"only {COMPLETIONS} answers, as for a base model: {session.shown(refusal.message)}"
    is_broken = session.expected.has_chat_template
    return Verdict("error" if is_broken else "warn", message, session.fix("template"))


def with_adapters(session: Session, verdict: Verdict) -> Verdict:
    """The chat's verdict, once each adapter has been asked too."""
    for name, model in session.adapters.items():
        try:
            _require_text(session, session.ask_briefly(QUESTION, _SHORT_ANSWER, model=model))
        except FAILURES as failure:
            failed = verdict_on(session, failure, "adapter")
            message = f"the adapter {session.quoted(name)} fails: {failed.message}"
            return Verdict(failed.level, message, session.fix("adapter"))
    if not session.adapters:
        return verdict
    also = f"it answers with {plural(len(session.adapters), 'adapter')} too"
    return Verdict(verdict.level, f"{verdict.message}; {also}", verdict.fix)


def probe_reasoning(session: Session) -> Verdict | None:
    """Judges the answers that the other probes got, the stream's among them."""
    if mark := next(filter(None, (each.thinking_mark for each in session.answers)), None):
        message = f"the thinking is left in the content, with {mark}"
        return Verdict("error", message, session.fix("reasoning"))
    return Verdict("ok", "the thinking comes apart from the answer") if session.thinks else None


def probe_question(session: Session, question: Question) -> Verdict:
    answer = session.ask(question.prompt, _OWN_ANSWER)
    if answer.is_still_thinking:
        return still_thinking(answer.tokens)
    if re.search(question.expect, answer.text):
        return Verdict("ok", session.quoted(answer.text))
    message = f"'{session.shown(question.expect)}' is not in {session.quoted(answer.text)}"
    fix = "check the model, its chat template and its quantisation, or correct the test's `expect`"
    return Verdict("error", message, fix)
