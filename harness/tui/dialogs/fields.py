"""Forms, and what they are made of. Enter submits from anywhere; Ctrl-J starts a new line."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from textual import events
from textual.binding import Binding
from textual.containers import Horizontal
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, TextArea

from harness.core.text import printable
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import Line, Span, joined, width_of, wrap
from harness.tui.render.widgets import Bar, Page


class MultilineField(TextArea):
    BINDINGS = [Binding("ctrl+j,shift+enter,alt+enter", "new_line")]

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(printable(text), placeholder=placeholder, highlight_cursor_line=False)
        self.cursor_blink = False
        self.set_reactive(Widget.has_focus, True)  # its form begins here, and styling it twice is slow

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "escape"):
            event.prevent_default()  # these submit or cancel the form

    def action_new_line(self) -> None:
        self.insert("\n")


class Field(Input):
    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(printable(value), placeholder)
        self.cursor_blink = False


class Choice(Page):
    """One of a few words, chosen with the arrow keys."""

    BINDINGS = [
        Binding("left,h", "turn(-1)"),
        Binding("right,l,space", "turn(1)"),
        Binding("up", "app.focus_previous"),
        Binding("down", "app.focus_next"),
    ]

    class Changed(Message):
        pass

    def __init__(self) -> None:
        super().__init__(background="panel")
        self.options: Sequence[str] = ()
        self.value = ""
        self.touched = False

    def offer(self, options: Sequence[str], value: str) -> None:
        self.options, self.value = options, value
        self.show([self._line()])

    def _line(self) -> Line:
        def option(name: str) -> Span:
            if name != self.value:
                return f"○\N{NO-BREAK SPACE}{name}", f"dim @{name}"
            return f"●\N{NO-BREAK SPACE}{name}", "accent bold cursor" if self.has_focus else "bold"

        return joined([[option(name)] for name in self.options], "  ")

    def _choose(self, value: str) -> None:
        self.touched = True
        self.offer(self.options, value)
        self.post_message(self.Changed())

    def action_turn(self, by: int) -> None:
        if self.value in self.options:
            self._choose(self.options[(self.options.index(self.value) + by) % len(self.options)])

    def on_click(self, event: events.Click) -> None:
        x, lines = event.x, wrap(self._line(), self.size.width - 1)
        for span in lines[min(event.y, len(lines) - 1)]:
            if (x := x - width_of([span])) < 0:
                if name := span[1].partition("@")[2]:
                    self._choose(name)
                return

    def watch_has_focus(self, _: bool) -> None:
        self.show([self._line()])


def labelled(fields: Mapping[str, Widget]) -> Widget:
    """One row of a form. It is flat, since each level of containers multiplies the time of a layout."""
    row: list[Widget] = []
    for label, field in fields.items():
        bar = Bar([(label, "dim")], background="panel")
        row += bar.set_class(bool(row), "second", update=False), field
    return Horizontal(*row, classes="row")


class Form(Dialog):
    BINDINGS = [
        Binding("tab,down", "app.focus_next"),
        Binding("shift+tab,up", "app.focus_previous"),
    ]

    def complete(self) -> bool:
        """Whether it can be submitted. If not, the form says why."""
        raise NotImplementedError

    def pressed(self, event: events.Key) -> None:
        if event.key == "enter" and self.complete():
            self.close(event, "enter")


class TextForm(Form):
    """Ask for one text."""

    def __init__(
        self,
        title: str,
        text: str,
        verb: str,
        command: Callable[[str], str] | None = None,
        *,
        context: Sequence[Line] = (),
        placeholder: str = "",
        may_be_empty: bool = False,
    ) -> None:
        super().__init__(title, context, {"enter": verb, "ctrl+j": "new line"})
        self.page.can_focus, self.page.display = False, bool(context)
        self.field = MultilineField(text, placeholder)
        self._command, self._may_be_empty = command, may_be_empty
        self.on_text_area_changed()

    @property
    def text(self) -> str:
        return self.field.text.strip()

    def body(self) -> Iterable[Widget]:
        return self.page, self.field

    def on_text_area_changed(self) -> None:
        if self._command:
            self.show_command(self._command(self.text))

    def complete(self) -> bool:
        return bool(self.text) or self._may_be_empty
