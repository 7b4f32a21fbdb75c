"""Lengths of time, as people type and read them."""

import re

from harness.errors import InputError

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"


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
