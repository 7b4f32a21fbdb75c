"""Dates as people type them, turned into the UTC timestamps that GitHub takes."""

import re
from datetime import UTC, datetime

from harness.core.errors import InputError
from harness.core.text import parse_duration

_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?(Z|[+-][0-9]{2}(:?[0-9]{2})?)?"
_FORM = "write YYYY-MM-DD, such as 2026-03-04, or a timestamp such as 2026-03-04T09:30:00Z"
_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def time_window(since: str | None, until: str | None, last: str | None) -> dict[str, str]:
    """The `since` and `until` parameters of a request."""
    if last is not None:
        if since is not None or until is not None:
            raise _invalid("`last` cannot be combined with `since` or `until`", "give a span, or else dates")
        if not last.strip()[-1:].isalpha():
            raise _invalid(f"{last!r} has no unit", "write a span such as 7d, 12h or 2w")
        start = max(0, datetime.now(UTC).timestamp() - parse_duration(last))
        return {"since": datetime.fromtimestamp(start, UTC).strftime(_FORMAT)}
    window = {} if since is None else {"since": parse_date(since)}
    if until is not None:
        window["until"] = parse_date(until, end_of_day=True)
        if window.get("since", "") > window["until"]:
            raise _invalid(f"`since` ({since}) is later than `until` ({until})", "swap them")
    return window


def parse_date(text: str, *, end_of_day: bool = False) -> str:
    """A day, or a timestamp with no zone, is in UTC: the same words then mean the same on every machine."""
    typed = text.strip().upper()
    if re.fullmatch(r"[0-9]{1,2}[/.-][0-9]{1,2}[/.-][0-9]{2,4}", typed):
        raise _invalid(f"{text!r} is ambiguous: countries differ on whether the day comes first", _FORM)
    if not re.fullmatch(f"{_DAY}({_TIME})?", typed):
        raise _invalid(f"{text!r} is not an ISO day or timestamp", _FORM)
    if end_of_day and re.fullmatch(_DAY, typed):
        typed += "T23:59:59"
    try:
        moment = datetime.fromisoformat(typed)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise _invalid(f"{text!r} is not a date: {error}", _FORM) from error
    if not 1970 <= moment.year <= 2099:
        raise _invalid(f"{text!r} is outside the years that GitHub takes", "use a date from 1970 to 2099")
    return moment.strftime(_FORMAT)


def _invalid(message: str, hint: str) -> InputError:
    return InputError("invalid_input", message, hint)
