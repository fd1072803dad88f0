"""Text as people save and paste it."""

from __future__ import annotations

import codecs
import re

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")


def encoding_of(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:512:2], data[1:512:2]
    if len(odd) >= 4 and odd.count(0) > 0.9 * len(odd) and 0 not in even:
        return "utf-16-le"
    if len(odd) >= 4 and even.count(0) > 0.9 * len(even) and 0 not in odd:
        return "utf-16-be"
    return "utf-8"


def decode_text(data: bytes) -> str:
    """`data` as text with plain newlines and no colour codes."""
    text = data.decode(encoding_of(data), errors="replace")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return _COLOUR_CODE.sub("", text) if "\x1b" in text else text


def decode_name(raw: bytes) -> str:
    """A name from a binary file. NULs go because pandas hashes a string only up to the first."""
    return raw.decode(errors="replace").replace("\0", "\ufffd")
