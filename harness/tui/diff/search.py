"""Search in the diff: the field, and the lines that it found."""

import re
from bisect import bisect_left, bisect_right

from textual.widgets import Input

from harness.tui.dialogs.fields import Field
from harness.tui.diff.patch import Patch
from harness.tui.diff.view import PatchView
from harness.tui.render.spans import Line
from harness.tui.threads import off_thread


def _find(patch: Patch, pattern: re.Pattern[str]) -> list[int]:
    names = [" → ".join(file.paths) for file in patch.files]
    texts = (names[line.file] if line.kind == "file" else line.text for line in patch.lines)
    return [n for n, text in enumerate(texts) if pattern.search(text)]


class Search(Field):
    """The text is taken literally. Case matters only if it has a capital."""

    def __init__(self, view: PatchView) -> None:
        super().__init__(placeholder="text to find in this diff")
        self._view, self.display = view, False
        self._searched: tuple[Patch, re.Pattern[str]] | None = None
        self._places: list[int] = []

    def begin(self) -> None:
        self.display = True
        self.screen.set_focus(self)

    def end(self) -> None:
        self.clear()
        self._view.pattern = None
        self._view.refresh()

    def on_blur(self) -> None:
        self.display = False

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        text = self.value
        self._view.pattern = (
            re.compile(re.escape(text), re.I if text == text.lower() else 0) if text else None
        )
        self._view.refresh()

    async def go(self, by: int) -> Line:
        """To the next line that matches, or the previous; with 0, it may be this one. Says where that is."""
        view, patch, pattern = self._view, self._view.patch, self._view.pattern
        if not pattern:
            return ()
        if not (self._searched and self._searched[0] is patch and self._searched[1] == pattern):
            self._places, self._searched = await off_thread(lambda: _find(patch, pattern)), (patch, pattern)
        if view.patch is not patch or not (places := self._places):
            return [(f"no line has {self.value}", "warn")]
        here = view.line_index
        n = (bisect_right(places, here) if by > 0 else bisect_left(places, here) + by) % len(places)
        match = pattern.search(patch.lines[places[n]].shown)
        view.go_to_line(places[n], match.start() if match else 0)
        return [(f"/{self.value}", "accent"), (f"  line {n + 1} of {len(places)} that match", "dim")]
