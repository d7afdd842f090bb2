"""The `image` probe: does a model that can see get its picture?"""

import base64
import re
import struct
import zlib

from builder.client import Refused
from builder.probes.failures import still_thinking
from builder.probes.report import Verdict
from builder.probes.session import Session

_SIDE, _RED = 224, b"\xff\x00\x00"
_QUESTION = "Which colour fills this picture? Answer with one word."


def probe_image(session: Session) -> Verdict | None:
    stated = session.fact("pictures")
    sees = False if session.fact("only_sound") else session.expected.sees_pictures
    if sees is None and stated == ("false",) and session.fact("picture_template"):
        # Only a warning, as a text model may share the template of its family.
        message = "the model's chat template has pictures, but the server takes none"
        return Verdict("warn", message, f"if the model can see, {session.fix('image')}")
    if sees is None and stated:
        sees = stated == ("true",)
    if sees is False:
        return None
    picture = {"url": f"data:image/png;base64,{base64.b64encode(_red_png()).decode()}"}
    parts = [{"type": "image_url", "image_url": picture}, {"type": "text", "text": _QUESTION}]
    try:
        answer = session.ask(parts, 32)
    except Refused:
        if sees:
            raise
        return None
    is_right = re.search(r"\bred\b", answer.text, re.IGNORECASE)
    if not (sees or is_right):  # some servers drop the picture, and let a text model guess
        return None
    session.offers.add("pictures")
    if is_right:
        return Verdict("ok", f"it saw a red picture: {session.quoted(answer.text)}")
    if answer.is_still_thinking:
        return still_thinking(answer.tokens)
    message = f"it takes a red picture, but answers {session.quoted(answer.text)}"
    return Verdict("warn", message, "check that the vision part belongs to this model")


def _red_png() -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0)
    pixels = zlib.compress((b"\0" + _RED * _SIDE) * _SIDE)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    )
