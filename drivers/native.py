"""Read an agent's JSON. Its shape is never promised, so what is missing or odd reads as empty."""

import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def parse(line: str | bytes) -> Json:
    try:
        return table(json.loads(line))
    except (ValueError, RecursionError):
        return {}


def parse_file(path: Path) -> Json:
    try:
        return parse(path.read_bytes()) if path.is_file() else {}
    except OSError:
        return {}


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Any, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def table(value: Any, *keys: str) -> Json:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def items(value: Any, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def amount(value: Any, *keys: str) -> float:
    found = at(value, *keys)
    return found if type(found) in (int, float) and 0 <= found < 2**53 else 0


def tokens(value: Any, *names: str) -> int:
    """The sum of several counts."""
    return sum(int(amount(value, name)) for name in names)


def content(value: Any, *keys: str) -> str:
    """The text of a message or a tool's result: a string, or a list of blocks."""
    blocks = (text(block, "text") for block in items(value, *keys))
    return text(value, *keys) or "\n".join(filter(None, blocks))


class TranscriptReader:
    """The lines that an agent adds to its own record of a conversation, from now on."""

    def __init__(self, path: str = "") -> None:
        self.path = path
        self._offset = self._size()

    def __iter__(self) -> Iterator[Json]:
        if self._size() <= self._offset:
            return
        try:
            with open(self.path, "rb") as file:
                file.seek(self._offset)
                for line in file:
                    if not line.endswith(b"\n"):  # still being written
                        return
                    self._offset += len(line)
                    yield parse(line)
        except OSError:
            return

    def _size(self) -> int:
        try:
            found = os.stat(self.path)
        except (OSError, ValueError):
            return 0
        return found.st_size if stat.S_ISREG(found.st_mode) else 0
