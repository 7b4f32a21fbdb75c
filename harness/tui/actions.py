"""The table of actions. The keys, the footer, the help and the palette are all made from it."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.tui.data.rows import Row


@dataclass(frozen=True)
class Action:
    key: str
    label: str
    help: str
    command: str
    """What follows `gz-ia` to do the same. With `ID` in it, the action needs a selected session."""
    flow: str
    """`module:function`, below `flows`."""
    suits: Callable[[Row], object] = lambda row: False
    """Whether the footer offers it. The key always works; if it does not apply, the error says why."""

    @property
    def needs_session(self) -> bool:
        return "ID" in self.command.split()


def _not_running(row: Row) -> bool:
    return row.present and not row.live


def _at_rest(row: Row) -> bool:
    """Also one from the queue, which may have no worktree yet."""
    return not row.live and row.session.state not in ("creating", "removed")


def _takes_messages(row: Row) -> bool:
    return bool(row.present and row.session.run and not row.out_of_reach)


# fmt: off
ACTIONS = (
    Action("n", "new", "Start a new session", "session new", "start:new", lambda row: True),
    Action("a", "answer", "Allow or deny a request", "approval allow|deny AID", "answer:answer",
           lambda row: row.requests),
    Action("t", "attach", "Attach; Ctrl-Q comes back", "session attach ID", "control:attach",
           lambda row: row.has_screen and not row.out_of_reach),
    Action("d", "diff", "Review the diff", "session diff ID", "review:diff",
           lambda row: row.session.changes.files),
    Action("D", "what is new", "Review what is new", "session diff ID --since-review", "review:diff_since",
           lambda row: row.has_work and row.session.changed_since_review),
    Action("N", "next", "Review the next unreviewed one", "session diff ID", "review:next_unreviewed",
           lambda row: row.session.landed),
    Action("W", "whitespace", "Hide whitespace; no review", "session diff ID -w", "review:toggle_whitespace"),
    Action("S", "send notes", "Send your review notes", "note send ID", "notes:send_notes"),
    Action("e", "editor", "Open it in your editor", "session open ID", "editor:edit"),
    Action("!", "shell", "Open a shell in its worktree", "session exec ID -- $SHELL", "editor:shell"),
    Action("I", "dismiss", "Dismiss its warnings", "session dismiss ID", "dismiss:dismiss",
           lambda row: row.session.warnings),
    Action("g", "get", "Land all, or what is ticked", "session get ID", "land:get",
           lambda row: row.has_work and not row.in_conflict),
    Action("B", "resolve", "Sync; the agent resolves", "session resolve ID", "checks:resolve",
           lambda row: _not_running(row) and row.in_conflict),
    Action("X", "discard", "Drop what is ticked, or left", "session discard ID", "discard:discard",
           lambda row: _not_running(row) and row.session.partly_landed),
    Action("u", "undo", "Take back the latest get", "session undo ID", "land:undo",
           lambda row: row.session.landed or row.session.partly_landed),
    Action("m", "message", "Send the agent a message", "session send ID TEXT", "control:message",
           _takes_messages),
    Action("M", "mode", "Supervised or autonomous", "session mode ID MODE", "control:switch_mode"),
    Action("s", "stop", "Stop the agent", "session stop ID", "control:stop",
           lambda row: row.stoppable and not row.out_of_reach),
    Action("r", "resume", "Start or continue the agent", "session resume ID", "start:resume", _at_rest),
    Action("x", "remove", "Remove the session", "session rm ID", "remove:remove", _at_rest),
    Action("R", "restore", "Bring back a removed session", "session restore ID", "remove:restore",
           lambda row: row.session.state == "removed"),
    Action("b", "sync", "Merge in the base's commits", "session sync ID", "checks:sync",
           lambda row: _not_running(row) and (row.session.behind or row.session.parent_moved_on)),
    Action("c", "check", "Run the configured check", "session check ID", "checks:check",
           lambda row: row.has_work),
    Action("C", "compare", "Compare its group; keep one", "session compare GROUP", "group:compare",
           lambda row: row.session.group),
    Action("w", "rewind", "Rewind to a checkpoint", "session rewind ID N", "rewind:rewind",
           lambda row: _not_running(row) and row.session.run),
    Action("o", "overlap", "See which sessions conflict", "session overlap", "checks:overlap",
           lambda row: row.session.overlaps),
    Action("P", "pull request", "Its checks and comments", "session pr ID --status", "pull:status",
           lambda row: row.session.pull_request or row.session.pr),
    Action("Y", "memory", "Keep or drop proposed notes", "memory list", "memory:review"),
    Action("$", "secrets", "See where secrets come from", "secret list", "secrets:show"),
    Action("H", "hosts", "List the hosts, and check one", "host list", "hosts:show",
           lambda row: row.out_of_reach),
    Action("<", "commits", "Step back through its commits", "session diff ID --commit REV",
           "history:older_commit", lambda row: row.present and row.session.ahead),
    Action("{", "checkpoints", "Step back through checkpoints", "session diff ID --checkpoint N",
           "history:older_checkpoint", lambda row: row.present and row.session.run),
)
# fmt: on

# What a key does instead while sessions are ticked in the list: a function of `flows/several.py`.
FOR_SEVERAL = {"g": "get", "s": "stop", "x": "remove"}

# The keys that suit a group's row. Those of `FOR_SEVERAL` tick its sessions first.
FOR_GROUP = {"C": "compare", "N": "review", "r": "resume", "s": "stop", "x": "remove", "g": "get"}

# The panes, in the order of their number keys, and the command that prints the same.
TABS = {
    "summary": "session read ID",
    "diff": "session diff ID",
    "events": "session logs ID",
    "screen": "session attach ID",
    "metrics": "session metrics ID",
    "checkpoints": "session checkpoints ID",
    "transcript": "session transcript ID",
}


def command_for(command: str, row: Row | None) -> str:
    return " ".join(row.id if row and word == "ID" else word for word in ["gz-ia", *command.split()])
