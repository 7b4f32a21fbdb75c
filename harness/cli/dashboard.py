"""`gz-ia` with no command."""

import gc
import os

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
    # What is imported lives for ever. Left to the collector, it slows the start and then stalls keys.
    gc.disable()
    from harness.tui.app import Dashboard

    def collect_what_follows() -> None:
        gc.freeze()
        gc.enable()

    app = Dashboard(repo, on_loaded=collect_what_follows)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
