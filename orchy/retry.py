"""How long a server asked us to wait before trying again."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

_YEAR = 365 * 86400


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from a header that holds milliseconds, seconds or a date."""
    readers: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readers:
        with suppress(KeyError, ValueError, OverflowError):
            if math.isfinite(seconds := read()):
                return min(max(0.0, seconds), _YEAR)
    return None
