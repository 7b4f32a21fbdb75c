"""A dialog: a title, a body, the command line that it stands for, and its keys."""

import time
from collections.abc import Iterable, Mapping, Sequence

from rich.cells import set_cell_size
from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.geometry import Region
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget

from harness.tui.render.spans import HANG, Line, clean, joined, key_hint
from harness.tui.render.widgets import Bar, Lines, Page, painted

KEY_DELAY = 0.4
"""Seconds for which a dialog must be in view, with no key pressed, before a key can decide it."""
_FRAME = 6
"""The lines of the border, the command and the keys."""
_CONTEXT = 7


class Dialog(ModalScreen[str | None], inherit_bindings=False):
    """Its result is the key that was chosen, or None for Escape."""

    AUTO_FOCUS = "Lines, Field, TextArea"

    def __init__(
        self,
        title: str,
        lines: Sequence[Line] = (),
        choices: Mapping[str, str] | None = None,
        *,
        command: str = "",
        tone: str = "plain",
    ) -> None:
        super().__init__(classes=tone)
        self.heading, self.choices = title, dict(choices or {})
        self.page = Page(lines, id="body", background="panel")
        self.command = Page(id="command", background="panel")
        self.command.can_focus, self.command.max_lines = False, 2
        self.keys = Bar(id="choices", background="panel")
        self._quiet_since: float | None = None
        self._pressed_too_soon = False
        self._behind: dict[int, str] = {}
        self.show_command(command)

    def body(self) -> Iterable[Widget]:
        yield self.page

    def compose(self) -> ComposeResult:
        box = Container(*self.body(), Container(self.command, self.keys, id="foot"), id="box")
        box.border_title = Content(clean(self.heading))
        yield box

    def on_mount(self) -> None:
        self._behind = _text_of(self.app.screen_stack[0])
        self.show_keys()
        self.on_resize()
        self.call_after_refresh(self._seen)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # it has only just been styled

    def on_resize(self) -> None:
        """However small the terminal, the keys stay in view, and the rest scrolls."""
        room = max(1, self.app.size.height - _FRAME)
        *above, last, _ = (child for child in self.query_one("#box").children if child.display)
        for child in above:
            child.styles.max_height = taken = min(_CONTEXT, room // 2)
            room -= taken
        last.styles.max_height = room
        self.call_after_refresh(self.show_keys)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Behind it is a faint copy of the main screen. Tinting the real one is much slower."""
        behind = self._behind
        return painted(self, crop, (([(behind.get(y, ""), "rule")], "page") for y in crop.line_range))

    def _seen(self) -> None:
        self._quiet_since = time.monotonic()

    @property
    def accepts_keys(self) -> bool:
        return self._quiet_since is not None and time.monotonic() - self._quiet_since >= KEY_DELAY

    def show_command(self, line: str) -> None:
        self.command.show([[("$ ", "dim"), HANG, (line[:400], "dim")]] if line else [])
        self.command.display = bool(line)

    def show_keys(self) -> None:
        keys = {**self.choices, "escape": "cancel" if self.choices else "close"}
        more = self.page.can_focus and self.page.max_scroll_y and len(keys) < 4
        hints = joined([key_hint(key, label) for key, label in keys.items()], "   ")
        scroll = [("↑↓", "accent bold"), (" scroll", "dim")] if more else []
        self.keys.show(hints, [("look, then press", "warn")] if self._pressed_too_soon else scroll)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("escape", "ctrl+c"):
            self.close(event, None)
        else:
            self.pressed(event)

    def pressed(self, event: events.Key) -> None:
        """Ignore keys until the user pauses: they may have been typing when the dialog opened."""
        if self._quiet_since is None or event.time - self._quiet_since < KEY_DELAY:
            if event.is_printable and self._quiet_since is not None:
                self._quiet_since = max(self._quiet_since, event.time)
            if event.key in self.choices:
                self._pressed_too_soon = True
                self.show_keys()
        elif event.key in self.choices:
            self.close(event, event.key)
        elif event.key in ("enter", "q") and not self.choices:
            self.close(event, None)

    def close(self, event: events.Key, result: str | None) -> None:
        event.stop()
        if self.is_active:
            self.dismiss(result)


def _text_of(screen: Widget) -> dict[int, str]:
    lines: dict[int, str] = {}
    for widget in sorted(screen.query("Bar, Lines"), key=lambda widget: widget.region.x):
        region = widget.region
        for y, strip in enumerate(widget.render_lines(region.reset_offset), region.y):
            lines[y] = set_cell_size(lines.get(y, ""), region.x) + strip.text
    return lines


class _Items(Lines):
    background = "panel"

    def __init__(self, items: Sequence[Line]) -> None:
        super().__init__(id="items")
        self._items = items
        self.recount(len(items))

    def draw(self, index: int) -> tuple[Line, str]:
        pointer, background = self.pointer(index)
        return [pointer, *self._items[index]], background


class Picker(Dialog):
    """Choose one of several lines, each of which has its own command line."""

    def __init__(
        self, title: str, lines: Sequence[Line], items: Mapping[str, Line], choices: Mapping[str, str]
    ) -> None:
        self._commands = list(items)
        super().__init__(title, lines, choices, command=self._commands[0])
        self.items = _Items(list(items.values()))
        self.items.moved = lambda: self.show_command(self._commands[self.items.cursor])
        self.page.can_focus = False

    def body(self) -> Iterable[Widget]:
        return self.page, self.items
