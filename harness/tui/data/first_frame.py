"""The list for the first frame, read straight from the records' JSON.

Loading the models takes a third as long as loading Textual, so that is left until this is on screen.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

from harness.project.repository import Repository
from harness.sessions.paths import all_ids, record_path
from harness.tui.data.rows import MODES, STATES, Overview, Row, in_order

if TYPE_CHECKING:
    from harness.workflows.listing import Session


@dataclass(frozen=True)
class _PartialSession:
    """Every field of a `Session`, so that a row may read any. Most are empty until the first poll."""

    id: str
    state: str
    driver: str
    mode: str
    created: str
    task: str
    group: str

    run = sandbox = activity = last_message = cost_usd = snapshot = ahead = behind = check = left = None
    model = stage = dir = pr = pull_request = parent = host = last_heard = reason = None
    landed = partly_landed = reviewed = changed_since_review = stalled = with_changes = False
    parent_moved_on = False
    warnings = overlaps = conflicts = unresolved = queued_messages = after = toolkits = ()
    branch = path = ""
    port = rounds = 0
    base = SimpleNamespace(ref=None, commit="")
    changes = SimpleNamespace(files=0, added=0, deleted=0)

    @property
    def has_worktree(self) -> bool:
        return self.state not in ("creating", "queued", "removed")


def read_first_frame(repo: Repository) -> Overview:
    """A damaged record is skipped here, and reported by the poller."""
    rows = []
    for id in all_ids(repo):
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            record = json.loads(record_path(repo, id).read_bytes())
            record = {"group": None, **record}  # the first release had none
            names = ("state", "driver", "mode", "created", "task", "group")
            session = _PartialSession(id, *(str(record[name] or "") for name in names))
            if session.state in STATES and session.mode in MODES:
                rows.append(Row(cast("Session", session)))
    return Overview(in_order(rows))
