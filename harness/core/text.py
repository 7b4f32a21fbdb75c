"""Text as people write and read it: files, names, counts and lengths of time."""

import codecs
import re

from harness.core.errors import InputError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Control characters, overrides of text direction, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"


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


def parse_duration(text: str) -> float:
    """Seconds in `90`, `45s`, `10m`, `1h30m`, `7d` or `2w`."""
    compact = text.strip().lower()
    if re.fullmatch(_NUMBER, compact):
        compact += "s"
    if re.fullmatch(rf"(?:{_NUMBER} ?[wdhms] ?)+", compact):
        parts = re.findall(rf"({_NUMBER}) ?([wdhms])", compact)
        if seconds := sum(float(number) * _UNITS[unit] for number, unit in parts):
            return seconds
    raise InputError(
        "invalid_input",
        f"{text!r} is not a length of time above zero",
        "write a number and a unit (s, m, h, d or w), such as 45s, 10m or 1h30m",
    )


def format_duration(seconds: float) -> str:
    """The largest whole unit: `42s`, `3m`, `5h`, `12d`."""
    unit = next((unit for unit in "dhm" if seconds >= _UNITS[unit]), "s")
    return f"{max(0, int(seconds // _UNITS[unit]))}{unit}"
