"""The three widgets that the rest is made of. Each draws only the lines that are in view."""

from collections.abc import Callable, Iterable, Sequence

from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from harness.tui.render.spans import Line, fit, paint, width_of, wrap

_TO_THE_END = 10**9


def painted(widget: Widget, crop: Region, lines: Iterable[tuple[Line, str]]) -> list[Strip]:
    """Skips Textual's work on each line's border and padding, which is most of the cost of a key press."""
    width, dark = widget.outer_size.width, widget.app.current_theme.dark
    strips = [
        paint(tuple(line), width, background, dark).crop(crop.x, crop.right) for line, background in lines
    ]
    for line_filter in widget.get_line_filters():  # such as the one for NO_COLOR
        colour = widget.background_colors[1]
        strips = [strip.apply_filter(line_filter, colour) for strip in strips]
    return strips


class Bar(Widget):
    """One line with a left end and a right end. The right end is cut first when there is no room."""

    ALLOW_SELECT = False

    def __init__(
        self, left: Line = (), *, id: str | None = None, background: str = "page", margin: int = 0
    ) -> None:
        super().__init__(id=id)
        self.background, self._margin = background, margin
        self._content: tuple[Line, Line, tuple[str, str]] = (left, (), (" ", ""))

    def show(self, left: Line, right: Line = (), fill: tuple[str, str] = (" ", "")) -> None:
        if (left, right, fill) != self._content:
            self._content = (left, right, fill)
            self.refresh()

    def _line(self) -> Line:
        left, right, (fill, roles) = self._content
        left, width = [(" " * self._margin, ""), *left], self.size.width - self._margin
        if (room := width - width_of(left)) < 0:
            return fit(left, width)
        if width_of(right) >= room:
            right = fit(right, room - 2) if room > 24 else ()
        return [*left, (fill * (room - width_of(right)), roles), *right]

    def render_lines(self, crop: Region) -> list[Strip]:
        return painted(self, crop, [(self._line(), self.background)] * crop.height)

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for span in self._line():
            if (x := x - width_of([span])) < 0:
                if key := span[1].partition("@")[2]:
                    (binding,) = Binding.make_bindings([(key, "")])  # which calls "+" by its name, "plus"
                    self.app.simulate_key(binding.key)
                return


class Lines(ScrollView, inherit_bindings=False, can_focus=True):
    """A subclass says how many lines there are, and draws any one of them."""

    ALLOW_SELECT = ALLOW_MAXIMIZE = False
    BINDINGS = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup,ctrl+u", "page(-1)"),
        Binding("pagedown,ctrl+d", "page(1)"),
        Binding("home", f"move(-{_TO_THE_END})"),
        Binding("end,G", f"move({_TO_THE_END})"),
    ]

    background = "page"
    margin: Line = ()
    """What begins every line. These widgets draw no border or padding from the stylesheet."""
    has_cursor = True
    cursor = 0

    moved: Callable[[], None] | None = None
    """Called when the user moves the cursor. A message would arrive a frame later."""

    @property
    def count(self) -> int:
        return self.virtual_size.height

    @property
    def room(self) -> int:
        """The width for text. One cell is kept for the scrollbar, so text stays put if one appears."""
        return max(0, self.outer_size.width - width_of(self.margin) - 1)

    def recount(self, count: int) -> None:
        self.virtual_size = Size(0, count)
        self.cursor = max(0, min(self.cursor, count - 1))
        self.refresh()

    def draw(self, index: int) -> tuple[Line, str]:
        """A line, and its background."""
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        top, count = self.scroll_offset.y, self.count
        lines = (self.draw(top + y) if top + y < count else ((), self.background) for y in crop.line_range)
        return painted(self, crop, (([*self.margin, *line], background) for line, background in lines))

    def pointer(self, index: int) -> tuple[tuple[str, str], str]:
        """The first cell of a line, and its background. The cursor has a shape as well as a colour."""
        if index != self.cursor:
            return (" ", ""), self.background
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
            if self.moved:
                self.moved()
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
        self.refresh()  # no style depends on the focus, so skip Textual's restyling


class Page(Lines):
    """Text to read: wrapped, and scrolled without a cursor."""

    has_cursor = False
    max_lines: int | None = None
    """How many lines to keep, for a page that does not scroll."""

    def __init__(
        self, lines: Sequence[Line] = (), *, id: str | None = None, background: str = "page", margin: str = ""
    ) -> None:
        super().__init__(id=id)
        self.background, self.margin = background, [(margin, "rule")]
        self._lines, self._wraps, self._follows = lines, True, False
        self._wrapped: list[Line] = []
        self._wrapped_at = 0

    def show(
        self, lines: Sequence[Line], *, fresh: bool = False, wraps: bool = True, follows: bool = False
    ) -> None:
        """`fresh` resets the scrolling. A page that `follows` keeps its end in view, like `tail -f`."""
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
        if self.max_lines and len(self._wrapped) > self.max_lines:
            self._wrapped[self.max_lines - 1 :] = [[*self._wrapped[self.max_lines - 1], ("…", "dim")]]
        self.recount(len(self._wrapped))
        if self._follows and at_end:
            self.scroll_to(y=self.count, animate=False, force=True)
        elif fresh:
            self.scroll_to(y=0, animate=False, force=True)

    def on_resize(self) -> None:
        if self.room != self._wrapped_at or self._follows:
            self._lay_out(self.room, fresh=self._follows)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        height = sum(
            len(wrap(line, width - width_of(self.margin) - 1)) for line in self._lines[: viewport.height]
        )
        return min(height, self.max_lines or height)

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._wrapped_at:  # the event that tells its size comes only after the first frame
            self.on_resize()
        return super().render_lines(crop)

    def draw(self, index: int) -> tuple[Line, str]:
        line = self._wrapped[index]
        return line if self._wraps else fit(line, self._wrapped_at), self.background
