"""Which of the team's settings wait for `gz-ia trust`, and what the human has accepted.

Cloning a repository must not run its commands. So every key needs trust, unless `_HARMLESS` says otherwise.
Each part of a table is a key of its own, such as `drivers.aider`.
"""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from harness.core.files import write_atomically
from harness.project.repository import Repository
from harness.project.settings import MODES

TEAM_TOOLKITS = (".harness/toolkits", ".gz-ia/toolkits", "toolkits")
_FILE = ".trusted.json"

# Takes the team's value, the user's own (or None) and the repository.
_Test = Callable[[Any, Any, Repository], bool]


def _always(value: Any, own: Any, repo: Repository) -> bool:
    return True


def _if_empty(value: Any, own: Any, repo: Repository) -> bool:
    return not value


def _if_no_looser(strictest_first: Sequence[str], default: str) -> _Test:
    return lambda value, own, repo: strictest_first.index(value) <= strictest_first.index(own or default)


def _if_in_checkout(value: Any, own: Any, repo: Repository) -> bool:
    folder = (repo.checkout / os.path.expanduser(value)).resolve()
    return folder.is_relative_to(repo.checkout) and not folder.is_relative_to(repo.common_dir)


def _if_teams_toolkits(value: Any, own: Any, repo: Repository) -> bool:
    """Those need trust for themselves. One of the user's would run its commands for a stranger's project."""
    folders = (folder for place in TEAM_TOOLKITS[:2] for folder in (repo.checkout / place).glob("*/"))
    return set(value) <= {*(own or ()), *(folder.name for folder in folders if folder.is_dir())}


_HARMLESS: dict[str, _Test] = {
    "driver": _always,
    "branch_prefix": _always,
    "max_running": _always,
    "spare": _always,
    "max_file_mb": _always,
    "keep_ignored_mb": _always,
    "keep_removed_days": _always,
    "approvals.deny": _always,
    "approvals.allow": _if_empty,
    "strict.read": _if_empty,
    "strict.env": _if_empty,
    "setup": _if_empty,
    "check": _if_empty,
    "teardown": _if_empty,
    "mode": _if_no_looser(MODES, default="supervised"),
    "sandbox": _if_no_looser(("strict", "repo", "auto", "off"), default="auto"),
    "worktrees": _if_in_checkout,
    "toolkits": _if_teams_toolkits,
}


def needing_trust(repo: Repository, team: dict[str, Any], user: dict[str, Any]) -> dict[str, Any]:
    """The team's keys that are not harmless, with their values."""
    return {
        key: value
        for key, value in team.items()
        if not (key in _HARMLESS and _HARMLESS[key](value, user.get(key), repo))
    }


def not_accepted(repo: Repository, values: dict[str, Any]) -> set[str]:
    """The keys that the human has not accepted with these very values."""
    try:
        accepted = dict(json.loads((repo.state / _FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        accepted = {}
    return {key for key, value in values.items() if accepted.get(key) != value}


def accept(repo: Repository, shown: dict[str, Any]) -> None:
    """Accept exactly the values that the human was shown."""
    repo.require_human("trust the configuration")
    write_atomically(repo.state / _FILE, json.dumps(shown, indent=1))
