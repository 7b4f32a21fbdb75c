"""`gz-ia` with no command."""

import gc
import os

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
        gc.enable()

    app = Dashboard(repo, on_loaded=resume_collecting)
    with debug.held_back():
        app.run()
    if app.crash:
        raise app.crash
    if app.return_code:
        raise SystemExit(app.return_code)
