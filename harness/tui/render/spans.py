"""Lines of styled text. Everything drawn passes through `paint`, where no escape or markup has effect."""

import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual.strip import Strip

from harness.core.text import printable
from harness.tui.render.theme import style_of

Span = tuple[str, str]
"""Text, and its roles: words from the theme, `bold`, and `@KEY` for the key that a click presses."""
Line = Sequence[Span]

HANG: Span = ("", "hang")
"""Marks the column to which the rest of a wrapped line is indented."""
CUT: Span = ("", "cut")
"""Begins a line that is cut where others are wrapped."""


def clean(text: str) -> str:
    if text.isprintable():  # nearly always, and much the quicker test
        return text
    return printable(text.replace("\n", "\\n")).replace("\t", "    ")


def width_of(line: Line) -> int:
    return sum(cell_len(clean(text)) for text, _ in line)


def fit(line: Line, width: int, *, right: bool = False) -> list[Span]:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    if (spare := width - width_of(line)) >= 0:
        return [(" " * spare, ""), *line] if right else [*line, (" " * spare, "")]
    fitted: list[Span] = []
    for text, roles in line:
        text = clean(text)
        if cell_len(text) >= width:
            return [*fitted, (set_cell_size(text, width - 1) + "…", roles)] if width > 0 else fitted
        fitted.append((text, roles))
        width -= cell_len(text)
    return fitted


@lru_cache(maxsize=1024)
def paint(line: tuple[Span, ...], width: int, background: str, dark: bool) -> Strip:
    segments = [Segment(clean(text), style_of(roles, background, dark)) for text, roles in line if text]
    return Strip(segments).adjust_cell_length(width, style_of("", background, dark))


def joined(parts: Sequence[Line], gap: str = " · ") -> list[Span]:
    """The parts that are not empty, with a gap between them."""
    return [span for part in parts if part for span in ((gap, "dim"), *part)][1:]


def paragraph(text: str, roles: str = "", lead: Line = ()) -> list[Line]:
    """Text of any number of lines. `lead` goes before the first, and the others line up after it."""
    blank = [(" " * width_of(lead), "")]
    lines = text.replace("\r\n", "\n").strip("\n").split("\n")
    return [[*(blank if n else lead), HANG, (line, roles)] for n, line in enumerate(lines)]


def wrap(line: Line, width: int) -> list[Line]:
    """Break at spaces where it can. Not a character is dropped."""
    if width_of(line) <= width:
        return [line]
    if line[0] == CUT:
        return [fit(line, width)]
    at = line.index(HANG) if HANG in line else 0
    lead, body = line[:at], [(clean(text), roles) for text, roles in line[at:]]
    indent = width_of(lead)
    pieces = _pieces("".join(text for text, _ in body), max(2, width - indent))
    return [[*([(" " * indent, "")] if start else lead), *between(body, start, end)] for start, end in pieces]


def between(line: Line, start: int, end: int) -> list[Span]:
    """The characters from `start` up to `end`."""
    found = []
    for text, roles in line:
        if start < len(text) and end > 0:
            found.append((text[max(0, start) : end], roles))
        start, end = start - len(text), end - len(text)
    return found


def emphasised(line: Line, ranges: Sequence[tuple[int, int]], roles: str) -> list[Span]:
    """With more roles for some ranges of characters, which are in order."""
    spans, done = [], 0
    for start, end in ranges:
        spans += between(line, done, start)
        spans += [(text, f"{roles} {own}") for text, own in between(line, start, end)]
        done = end
    return [*spans, *between(line, done, sys.maxsize)]


def _pieces(text: str, width: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        piece = text[start : start + width]
        while (excess := cell_len(piece) - width) > 0:
            piece = piece[: -max(1, excess // 2)]
        space = piece.rfind(" ") + 1
        length = space if space > len(piece) // 2 and start + len(piece) < len(text) else len(piece)
        yield start, start + length
        start += length


def key_hint(key: str, label: str) -> list[Span]:
    """A key and what it does. A click on either presses the key."""
    return [(key_name(key), f"accent bold @{key}"), (f" {label}", f"dim @{key}")]


def key_name(key: str) -> str:
    return "esc" if key == "escape" else key.replace("ctrl+", "^")
