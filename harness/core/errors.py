"""The one family of errors that use cases raise. Each view renders them in its own way."""

from collections.abc import Iterable, Sequence
from typing import Any

_LISTED = 20


class HarnessError(Exception):
    """Refused or failed. `kind` is a stable word for scripts; each hint is a next step."""

    exit_code = 1

    def __init__(self, kind: str, message: str, *hints: str, **details: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.hints = list(hints)
        self.details = details

    @property
    def with_hints(self) -> str:
        """The message and its hints as one text, for where there is no room to set them apart."""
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
    """A heading with what is at stake beneath it, cut to a readable length."""
    lines = list(items)
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"… and {len(lines) - _LISTED} more"]
    return "\n  ".join([heading, *lines])


def suggest(word: str, choices: Iterable[str]) -> list[str]:
    """A "did you mean" hint, if one choice is close."""
    import difflib

    return [f"did you mean {match}?" for match in difflib.get_close_matches(word, list(choices), n=1)]
