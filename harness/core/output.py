"""Results on stdout, everything else on stderr. Control characters are escaped on the way out."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from harness.core.errors import HarnessError
from harness.core.text import columns, cut, pad, printable

# Text, or (text, style). Rich takes 100 ms to import, which is too much for a few colours.
Span = str | tuple[str, str]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}


def colourful(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def render(spans: Iterable[Span], *, colour: bool) -> str:
    parts = []
    for span in spans:
        text, style = (span, "") if isinstance(span, str) else span
        codes = ";".join(str(_CODES[name]) for name in style.split()) if colour else ""
        parts.append(f"\x1b[{codes}m{printable(text)}\x1b[0m" if codes else printable(text))
    return "".join(parts)


def say(*spans: Span, err: bool = False) -> None:
    """Print one line of a result."""
    stream = sys.stderr if err else sys.stdout
    line = render(spans, colour=colourful(stream))
    print(line.encode(stream.encoding, "replace").decode(stream.encoding), file=stream)


def tell(*spans: Span) -> None:
    """Print progress, or whatever else is not the result."""
    sys.stdout.flush()
    say(*spans, err=True)


def warn(message: str) -> None:
    tell(("warning: ", "yellow bold"), message)


def note(message: str) -> None:
    tell(("note: ", "cyan"), message)


def hint(message: str) -> None:
    tell(("hint: ", "cyan"), message)


def done(message: str) -> None:
    """Report that something changed."""
    say(("✓ ", "green"), message)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    """Print a model, or plain data that may hold models."""
    print(json.dumps(value, indent=indent, default=_plain))


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[Span]], *, err: bool = False) -> None:
    """Aligned columns. On a terminal, the last one is cut to fit."""
    cells = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    if header:
        cells.insert(0, [(title, "dim") for title in header])
    cells = [[(printable(text).replace("\n", "\\n"), style) for text, style in row] for row in cells]
    widths = [max(columns(text) for text, _ in column) for column in zip(*cells, strict=True)]
    stream = sys.stderr if err else sys.stdout
    screen = os.get_terminal_size(stream.fileno()).columns if header and stream.isatty() else 0
    room = max(12, screen - sum(widths[:-1]) - 2 * len(widths[:-1])) if screen else sys.maxsize
    for *row, (last, last_style) in cells:
        spans = [(pad(text, width + 2), style) for (text, style), width in zip(row, widths, strict=False)]
        say(*spans, (cut(last, room), last_style), err=err)


def report_error(error: HarnessError, *, as_json: bool) -> None:
    if as_json:
        print_json({"error": error.as_json()})
        return
    tell(("error: ", "red bold"), error.message.replace(error.streamed, "", 1))
    for step in error.hints:
        hint(step)
