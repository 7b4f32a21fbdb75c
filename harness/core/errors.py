"""The one family of errors that use cases raise. Each view renders them in its own way."""

from collections.abc import Iterable, Sequence
from typing import Any

from harness.core.error_kinds import ErrorKind

_LISTED = 20


class HarnessError(Exception):
    """Refused or failed. `kind` is a stable word for scripts; each hint is a next step."""

    exit_code = 1
    streamed = ""
    """The part of the message that was shown as progress, and that a terminal need not show again."""

    def __init__(self, kind: ErrorKind, message: str, *hints: str, **details: Any) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
        self.message = message
        self.hints = list(hints)
        self.details = details
        if kind == "internal":  # by kind, so that it also holds for a bug that another process reports
            self.exit_code = 70

    @property
    def with_hints(self) -> str:
        """The message and its hints on one line, as for a run's reason."""
        return "; ".join([self.message, *self.hints])

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "message": self.message, "hints": self.hints, **self.details}


class InputError(HarnessError):
    """Bad usage, input or configuration."""

    exit_code = 2


class ConflictError(HarnessError):
    exit_code = 3

    def __init__(self, message: str, files: Sequence[str], *hints: str) -> None:
        super().__init__("conflict", listing(message, files), *hints, files=list(files))


def listing(heading: str, items: Iterable[str]) -> str:
    """A heading, with the first few items indented beneath it."""
    lines = list(items)
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"… and {len(lines) - _LISTED} more"]
    return "\n  ".join([heading, *lines])


def suggest(word: str, choices: Iterable[str]) -> list[str]:
    """A "did you mean" hint, if one choice is close."""
    import difflib

    return [f"did you mean {match}?" for match in difflib.get_close_matches(word, list(choices), n=1)]
