"""What a run did, or may have done, that the human should know of."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Kind = Literal[
    "readonly_changed",
    "outside_write",
    "hooks_changed",
    "config_changed",
    "commits_kept",
    "import_failed",
    "stash_taken",
]
_MOST_NAMES = 5


@dataclass(frozen=True)
class Leak:
    kind: Kind
    message: str
    paths: tuple[str, ...] = ()
    fails_run: bool = False


def outside(worktree: Path, paths: Iterable[str]) -> list[str]:
    """Resolve `..`, `~` and links in `paths`, and return those that end up outside the worktree."""
    inside = os.path.realpath(worktree)
    real = (os.path.realpath(worktree / os.path.expanduser(path)) for path in paths if "\0" not in path)
    return [path for path in dict.fromkeys(real) if not Path(path).is_relative_to(inside)]


def differing(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def some_of(names: list[str]) -> str:
    """A list that fits in a one-line warning."""
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
