"""The status line. What it says is dimmed after a while and then goes, so that it cannot pass for new."""

from textual.timer import Timer

from harness.tui.render.spans import Line
from harness.tui.render.widgets import Bar

FADE_AFTER = 10.0
"""Seconds until it is dimmed, and as many again until it is gone."""


class Status(Bar):
    _timer: Timer | None = None

    def say(self, left: Line, right: Line = (), *, stays: bool = False) -> None:
        """What `stays` is work in progress."""
        if self._timer:
            self._timer.stop()
        self.show(left, right)
        self._timer = None if stays else self.set_timer(FADE_AFTER, lambda: self._dim(left))

    def _dim(self, line: Line) -> None:
        self.show([(text, "dim") for text, _ in line])
        self._timer = self.set_timer(FADE_AFTER, lambda: self.show(()))
