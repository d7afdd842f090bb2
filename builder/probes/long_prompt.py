"""The `long` probe: does the server take a prompt that nearly fills its stated context?

The prompt grows in steps, and stops where the next would take too long. Each reply says how many
tokens it had, which sizes the next one for this model's tokenizer.
"""

import time

from builder.client import Refused
from builder.probes.failures import FAILURES, verdict_on
from builder.probes.report import Verdict
from builder.probes.session import CHAT, EMBEDDINGS, Session
from builder.probes.subject import TooSlow

_SECRET = "walnut"
_START = f"The password is {_SECRET}. Remember it.\n"
_FILLER = "The sun is up, and the sky is blue. A boat lies by the old mill. We walk on to the sea. "
_END = "\nWhat is the password?"
_ANSWER_TOKENS = 24
_FULL = 0.9  # of the context
_GROWTH, _WORTH_A_STEP = 4, 1.1
_FIRST_CHARACTERS = 1024
_UNSTATED_CONTEXT = 4096
_STEP_SECONDS = 30
# Characters for each token of the filler. A server that counts no tokens gets the guess.
_GUESS, _MOST = 3, 7


def probe_long(session: Session, route: str) -> Verdict:
    stated, promised = session.context, session.expected.context
    if stated and promised and stated < promised:
        message = f"the recipe gives {promised:,} tokens, but the server takes only {stated:,}"
        return Verdict("error", message, session.fix("context"))
    context = stated or promised
    limits = filter(None, (session.limits.longest_prompt, session.subject.longest_prompt))
    goal = min(int((context or _UNSTATED_CONTEXT) * _FULL) - _ANSWER_TOKENS, *limits)
    of = f"of the stated {context:,}" if context else "with no stated context"
    fault = "context" if route == session.route else "long_input"
    characters, tokens = max(len(_START + _END), min(_FIRST_CHARACTERS, goal // 2)), 0
    ratio, is_counted = float(_GUESS), False
    while True:
        started = time.monotonic()
        try:
            counted, remembers = _send(session, route, characters)
        except TooSlow as error:
            return Verdict("unknown", f"a long prompt was too slow to judge: {error.message}")
        except FAILURES as failure:
            failed = verdict_on(session, failure, fault)
            size = f"a prompt of about {round(characters / ratio):,} tokens, {of},"
            may_refuse = not context and isinstance(failure, Refused) and failure.status < 500
            level = "warn" if may_refuse else failed.level
            return Verdict(level, f"{size} fails: {failed.message}", failed.fix)
        if counted and counted > tokens and characters / counted <= _MOST:
            ratio, is_counted = characters / counted, True
        elif counted and is_counted:
            message = f"the server silently cut a prompt to {counted:,} tokens, {of}"
            return Verdict("error" if context else "warn", message, session.fix(fault))
        tokens, seconds = round(characters / ratio), time.monotonic() - started
        # Attention makes the time grow faster than the prompt.
        affordable = tokens * (_STEP_SECONDS / max(seconds, 1e-3)) ** 0.7
        following = min(goal, tokens * _GROWTH, affordable)
        if following <= tokens * _WORTH_A_STEP:
            break
        characters = int(following * ratio)
    message = f"it read {'' if is_counted else 'about '}{tokens:,} tokens, {of}"
    if tokens * _WORTH_A_STEP < goal:
        message += "; more would take too long"
    if remembers:
        return Verdict("ok", message)
    fix = "a small model may forget; for a larger one, check its RoPE scaling and its cache's type"
    return Verdict("warn", f"{message}, but the model forgot their start", fix)


def _send(session: Session, route: str, characters: int) -> tuple[int | None, bool]:
    """The prompt's tokens as the server counts them, and False if the model forgot its start."""
    room = characters - len(_START + _END)
    # The number makes each prompt new to a server that caches prefixes.
    prompt = f"{characters}. {_START}" + (_FILLER * (room // len(_FILLER) + 1))[:room] + _END
    if route == session.route:
        answer = session.ask_briefly(prompt, min(_ANSWER_TOKENS, characters // 8))
        can_tell = route == CHAT and not answer.is_cut
        return answer.prompt_tokens, _SECRET in answer.text.lower() or not can_tell
    body = {"input": prompt} if route == EMBEDDINGS else {"query": _SECRET, "documents": [prompt]}
    usage = session.post(route, body).usage
    return usage.prompt_tokens if usage else None, True
