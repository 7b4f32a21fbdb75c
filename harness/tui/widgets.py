"""The three widgets that the rest is made of. Each draws only the lines that are in view."""

from collections.abc import Sequence

from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from harness.tui.spans import Line, fit, paint, width_of, wrap

_FAR = 10**9


class Bar(Widget):
    """One line with a left end and a right end. The right end gives way when there is no room."""

    ALLOW_SELECT = False

    def __init__(self, left: Line = (), *, id: str | None = None, paper: str = "page") -> None:
        super().__init__(id=id)
        self.paper = paper
        self._content: tuple[Line, Line, tuple[str, str]] = (left, (), (" ", ""))

    def show(self, left: Line, right: Line = (), fill: tuple[str, str] = (" ", "")) -> None:
        if (left, right, fill) != self._content:
            self._content = (left, right, fill)
            self.refresh()

    def _line(self) -> Line:
        left, right, (fill, roles) = self._content
        room = self.size.width - width_of(left)
        if room < 0:
            return fit(left, self.size.width)
        if width_of(right) >= room:
            right = fit(right, room - 2) if room > 24 else ()
        return [*left, (fill * (room - width_of(right)), roles), *right]

    def render_line(self, y: int) -> Strip:
        return paint(self._line(), self.size.width, self.paper, self.app.current_theme.dark)

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for span in self._line():
            if (x := x - width_of([span])) < 0:
                if key := span[1].partition("@")[2]:
                    self.app.simulate_key(key)
                return


class Lines(ScrollView, inherit_bindings=False, can_focus=True):
    """A subclass says how many lines there are, and draws any one of them."""

    ALLOW_SELECT = ALLOW_MAXIMIZE = False
    BINDINGS = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup,ctrl+u", "page(-1)"),
        Binding("pagedown,ctrl+d", "page(1)"),
        Binding("home", f"move(-{_FAR})"),
        Binding("end,G", f"move({_FAR})"),
    ]

    paper = "page"
    has_cursor = True
    cursor = 0

    class Moved(Message):
        """The user has moved the cursor."""

        def __init__(self, lines: "Lines") -> None:
            super().__init__()
            self.lines = lines

    @property
    def count(self) -> int:
        return self.virtual_size.height

    @property
    def room(self) -> int:
        return self.scrollable_content_region.width

    def recount(self, count: int) -> None:
        self.virtual_size = Size(0, count)
        self.cursor = max(0, min(self.cursor, count - 1))
        self.refresh()

    def draw(self, index: int) -> tuple[Line, str]:
        """A line, and the paper that it is on."""
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        line, paper = self.draw(index) if index < self.count else ((), self.paper)
        return paint(line, self.size.width, paper, self.app.current_theme.dark)

    def pointer(self, index: int) -> tuple[tuple[str, str], str]:
        """The first cell of a line, and its paper. The cursor has a shape as well as a colour."""
        if index != self.cursor:
            return (" ", ""), self.paper
        return (("▌", "accent"), "cursor") if self.has_focus else (("▌", "dim"), "panel")

    def move_to(self, index: int) -> None:
        index = max(0, min(index, self.count - 1))
        self.refresh_line(self.cursor)
        self.refresh_line(index)
        self.cursor = index
        self.reveal()

    def reveal(self) -> None:
        height = self.size.height
        margin = min(2, max(0, height - 1) // 4)
        top = min(max(self.scroll_offset.y, self.cursor + margin + 1 - height), self.cursor - margin)
        self.scroll_to(y=max(0, top), animate=False)

    def action_move(self, by: int) -> None:
        if self.has_cursor:
            self.move_to(self.cursor + by)
            self.post_message(self.Moved(self))
        else:
            self.scroll_to(y=self.scroll_offset.y + by, animate=False)

    def action_page(self, by: int) -> None:
        self.action_move(by * max(1, self.size.height - 1))

    def on_click(self, event: events.Click) -> None:
        if self.has_cursor and (index := event.y + self.scroll_offset.y) < self.count:
            self.action_move(index - self.cursor)

    def on_resize(self) -> None:
        if self.has_cursor:
            self.reveal()

    def watch_has_focus(self, _: bool) -> None:
        self.refresh()  # no style depends on the focus, so the usual work on the stylesheet is spared


class Page(Lines):
    """Text to read: wrapped, and scrolled without a cursor."""

    has_cursor = False
    most: int | None = None
    """How many lines to keep, for a page that does not scroll."""

    def __init__(self, lines: Sequence[Line] = (), *, id: str | None = None, paper: str = "page") -> None:
        super().__init__(id=id)
        self.paper = paper
        self._lines, self._wraps, self._follows = lines, True, False
        self._wrapped: list[Line] = []
        self._wrapped_at = 0

    def show(
        self, lines: Sequence[Line], *, fresh: bool = False, wraps: bool = True, follows: bool = False
    ) -> None:
        """`fresh` is for another subject. A page that `follows` keeps its end in view, like `tail -f`."""
        if lines != self._lines or fresh:
            self._lines, self._wraps, self._follows = lines, wraps, follows
            self._lay_out(self._wrapped_at, fresh=fresh)

    @property
    def end_in_view(self) -> bool:
        return self._wrapped_at > 0 and self.scroll_offset.y + self.size.height >= self.count

    def _lay_out(self, width: int, *, fresh: bool = False) -> None:
        at_end = fresh or self.scroll_offset.y >= self.max_scroll_y
        self._wrapped_at = width
        if self._wraps and width:
            self._wrapped = [piece for line in self._lines for piece in wrap(line, width)]
        else:
            self._wrapped = list(self._lines)
        if self.most and len(self._wrapped) > self.most:
            self._wrapped[self.most - 1 :] = [[*self._wrapped[self.most - 1], ("…", "dim")]]
        self.recount(len(self._wrapped))
        if self._follows and at_end:
            self.scroll_to(y=self.count, animate=False, force=True)
        elif fresh:
            self.scroll_to(y=0, animate=False, force=True)

    def on_resize(self) -> None:
        # A column is kept for the scrollbar, or its coming and going would change the wrapping.
        width = self.outer_size.width - self.styles.gutter.width - 1
        if width != self._wrapped_at or self._follows:
            self._lay_out(width, fresh=self._follows)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        height = sum(len(wrap(line, width - 1)) for line in self._lines[: viewport.height])
        return min(height, self.most or height)

    def draw(self, index: int) -> tuple[Line, str]:
        line = self._wrapped[index]
        return line if self._wraps else fit(line, self._wrapped_at), self.paper
