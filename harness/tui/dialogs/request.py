"""One agent's request, in full. It is never swapped for another while it is on screen."""

from collections.abc import Callable, Mapping, Sequence

from textual import events
from textual.content import Content

from harness.core.text import one_line
from harness.sessions.approvals import Approval
from harness.tui.dialogs import base
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import HANG, Line, clean, key_hint, paragraph
from harness.workflows.rules import Proposal, Scope

_ROLES = {"label": "dim", "text": "", "added": "good", "removed": "bad"}
SCOPE_KEYS: dict[str, Scope] = {"s": "session", "p": "repo"}


def request_lines(spelled_out: Sequence[tuple[str, str]]) -> list[Line]:
    """A wrapped line is indented, so that it cannot pass for a line of its own."""
    return [[(text[:2], _ROLES[kind]), HANG, (text[2:], _ROLES[kind])] for text, kind in spelled_out]


def offer_lines(offers: Mapping[Scope, Proposal]) -> list[Line]:
    if not (widest := offers.get("repo")):
        return []
    which = "s or p" if offers["session"].warning else "p"
    return [
        [
            (f"Always {widest.effect} ", ""),
            (", ".join(widest.rules), "accent bold"),
            (": ", ""),
            *key_hint("s", "in this session, "),
            *key_hint("p", "in the repo"),
        ],
        *(paragraph(f"Before you choose {which}: {widest.warning}.", "warn") if widest.warning else ()),
    ]


class RequestDialog(Dialog):
    """With `follows`, it has opened by itself after a decision."""

    def __init__(
        self,
        request: Approval,
        lines: Sequence[Line],
        still_waits: Callable[[], bool],
        offers: Mapping[Scope, Proposal],
        *,
        can_deny_always: bool,
        follows: bool,
        task: str,
    ) -> None:
        offer = offer_lines(offers)
        self._allow_keys = {"y": "allow", **(SCOPE_KEYS if offer else {})}
        self._deny_keys = {"n": "deny", "r": "say why", **({"x": "never"} if can_deny_always else {})}
        super().__init__(
            f"{'Next: ' * follows}{request.session} asks to use {request.tool}",
            [*lines, (), *offer] if offer else lines,
            self._deny_keys,
            command=f"gz-ia approval allow {request.id}",
            tone="question",
        )
        self.request, self._still_waits, self._follows = request, still_waits, follows
        self._read_to_end, self._session_task = False, task

    def _seen(self) -> None:
        super()._seen()
        if self._follows and self._quiet_since:  # the last key may be held down, and not repeating yet
            self._quiet_since += base.KEY_DELAY

    def on_mount(self) -> None:
        if self._session_task:  # in the frame, where it cannot scroll away or pass for part of the request
            title = clean(f"Task: {one_line(self._session_task, 200)}")
            self.query_one("#box").border_subtitle = Content(title)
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
        first = self._allow_keys if self._read_to_end else {"pagedown": "read on, to allow"}
        self.choices = {**first, **self._deny_keys}
        self.show_keys()

    def pressed(self, event: events.Key) -> None:
        if event.key != "pagedown":  # it scrolls the page, and is no answer
            super().pressed(event)
