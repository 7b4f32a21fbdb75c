"""Text from outside: reading it as people save it, and showing it safely."""

import codecs
import re

from harness.errors import InputError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Control characters, overrides of text direction, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes, source: str) -> str:
    """Decode a file that a person saved. Every kind of line ending becomes a newline."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8")
    hint = "save it as UTF-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("encoding", f"{source}, line {line}: this is not UTF-8 text", hint) from error
    if "\0" in text:
        raise InputError("encoding", f"{source} is binary, or UTF-16 without a byte order mark", hint)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey, so that it is seen and has no effect."""
    text, position = text.replace("\r\n", "\n"), 0
    while match := _UNSAFE.search(text, position):  # one pass for each kind, however many there are
        text, position = text.replace(match[0], ascii(match[0])[1:-1]), match.start()
    return text


def one_line(text: str, width: int = 72) -> str:
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
