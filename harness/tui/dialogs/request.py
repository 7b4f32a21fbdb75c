"""One agent's request, in full. It is never swapped for another while it is on screen."""

from collections.abc import Callable, Sequence

from textual import events

from harness.sessions.approvals import Approval
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import HANG, Line, key_hint

_ROLES = {"label": "dim", "text": "", "added": "good", "removed": "bad"}
_DENY_KEYS = {"n": "deny", "r": "deny with a reason"}


def request_lines(spelled_out: Sequence[tuple[str, str]]) -> list[Line]:
    """A wrapped line is indented, so that it cannot pass for a line of its own."""
    return [[(text[:2], _ROLES[kind]), HANG, (text[2:], _ROLES[kind])] for text, kind in spelled_out]


class RequestDialog(Dialog):
    def __init__(self, request: Approval, lines: Sequence[Line], still_waits: Callable[[], bool]) -> None:
        super().__init__(
            f"{request.session} asks to use {request.tool}",
            lines,
            _DENY_KEYS,
            command=f"gz-ia approval allow {request.id}",
            tone="question",
        )
        self.request, self._still_waits = request, still_waits
        self._read_to_end = False

    def on_mount(self) -> None:
        self.call_after_refresh(self._update_choices)
        self.set_interval(0.1, self._update_choices)

    def _update_choices(self) -> None:
        self._read_to_end |= self.page.end_in_view
        if not self._still_waits():
            self.choices = {}
            self.show_command("")
            self.keys.show(
                [("It was withdrawn, or answered elsewhere.   ", "warn"), *key_hint("escape", "close")]
            )
            return
        first = {"y": "allow"} if self._read_to_end else {"pagedown": "read on, to allow"}
        self.choices = {**first, **_DENY_KEYS}
        self.show_keys()

    def pressed(self, event: events.Key) -> None:
        if event.key != "pagedown":  # it scrolls the page, and is no answer
            super().pressed(event)
