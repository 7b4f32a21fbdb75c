"""Text as people write and read it: files, names, counts and lengths of time."""

import io
import json
import re

from harness.core.errors import InputError

# Control characters, overrides of text direction, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"


def decode(data: bytes, source: str) -> str:
    """Decode a file that a person saved. Every kind of line ending becomes a newline."""
    # JSON's rule is ours too: UTF-8, unless a byte order mark says UTF-16 or UTF-32.
    file = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data))
    hint = "save it as UTF-8"
    try:
        text = file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("encoding", f"{source}, line {line}: this is not UTF-8 text", hint) from error
    if "\0" in text or file.encoding.endswith(("-le", "-be")):  # those two are guesses, made from NUL bytes
        raise InputError("encoding", f"{source} is binary, or UTF-16 without a byte order mark", hint)
    return text


def printable(text: str) -> str:
    """Write control characters as escapes, such as `\\x1b`, so that a terminal shows and ignores them."""
    text, position = text.replace("\r\n", "\n"), 0
    while match := _UNSAFE.search(text, position):  # each pass replaces every copy of one character
        text, position = text.replace(match[0], ascii(match[0])[1:-1]), match.start()
    return text


def columns(text: str) -> int:
    """How wide a terminal draws the text: `日` takes two columns, and a combining accent none."""
    if text.isascii():  # spares most commands the import
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def pad(text: str, width: int) -> str:
    return text + " " * (width - columns(text))


def cut(text: str, width: int) -> str:
    """At most `width` columns, ending in an ellipsis if something is left out."""
    if columns(text) <= width:
        return text
    if text.isascii():
        return text[: width - 1] + "…"
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"


def cut_start(text: str, width: int) -> str:
    """Like `cut`, but keeps the end, as suits a path."""
    if (excess := columns(text) - width) <= 0:
        return text
    from rich.cells import split_text

    # A wide character that the cut would halve becomes a space.
    return "…" + split_text(text, excess + 1)[1] if width > 1 else "…"


def one_line(text: str, width: int = 72) -> str:
    return cut(" ".join(text[: width * 8].split()), width)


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


def call_subject(arguments: object) -> str | None:
    """What a tool call is about, under any of the names that agents give it."""
    keys = ("command", "cmd", "file_path", "filePath", "path", "pattern", "url", "query", "title")
    values = map(arguments.get, keys) if isinstance(arguments, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), None)
