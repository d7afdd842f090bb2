"""The `memory` probe: the server's real cache, beside imgkit's estimate."""

from builder.probes.report import Verdict
from builder.probes.session import Session

_TOLERANCE = 0.1
_SEND_IT = "please send us the report of `imgkit test --json`, so that we can correct the estimate"


def probe_memory(session: Session) -> Verdict | None:
    real, estimated = session.figure("kv_tokens"), session.expected.estimate.kv_tokens
    if not real:
        if not (estimated and "kv_tokens" in session.dialect.facts):
            return None
        message = f"imgkit estimated a cache of {estimated:,} tokens, and the server states none"
        return Verdict("unknown", message)
    holds = f"the cache holds {real:,} tokens"
    if not estimated:
        return Verdict("ok", f"{holds}; imgkit has no estimate for it")
    error = estimated / real - 1
    message = f"{holds}, and imgkit estimated {estimated:,} ({error:+.0%})"
    return Verdict("warn", message, _SEND_IT) if error > _TOLERANCE else Verdict("ok", message)
