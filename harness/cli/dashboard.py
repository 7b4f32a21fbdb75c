"""`gz-ia` with no command."""

import gc
import os
from collections.abc import Callable

from harness.core import debug
from harness.core.errors import InputError
from harness.project.repository import find_repository


def dashboard() -> None:
    if not all(map(os.isatty, (0, 1, 2))) or os.environ.get("TERM") == "dumb":
        raise InputError(
            "no_terminal",
            "the dashboard needs a terminal",
            "list the sessions instead: gz-ia session list",
            "see every command: gz-ia --help",
        )
    repo = find_repository()
    repo.require_human("use the dashboard")
    # Imported objects are never garbage, and scanning them slows the start and later key presses.
    # So the collector stays off until all is loaded, and then skips what exists by then.
    gc.disable()
    from harness.tui.app import Dashboard

    def resume_collecting() -> None:
        gc.freeze()
        app.set_interval(2, _collect_when_quiet())
        gc.enable()

    app = Dashboard(repo, on_loaded=resume_collecting)
    with debug.held_back():
        app.run()
    if app.crash:
        raise app.crash
    if app.return_code:
        raise SystemExit(app.return_code)


def _collect_when_quiet() -> Callable[[], None]:
    """A full collection takes several frames, and left to itself it falls due just as one is drawn."""
    young, middle, due = gc.get_threshold()
    gc.set_threshold(young, middle, 10 * due)
    before = 0

    def collect() -> None:
        nonlocal before
        if due < (now := gc.get_count()[2]) == before:  # it counts on only while objects are made
            gc.collect()
        before = now

    return collect
