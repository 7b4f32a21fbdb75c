"""Let a supervisor of the first release load today's code, after an upgrade in place.

That supervisor imports a few modules only when it needs them, and so gets today's. It calls:

    review.diff.diff_session, review.read.read_file     for the tool worktree_read
    github.reads, github.comments, github.client        for the GitHub tools
    workflows.listing.describe and view                 for a foreground run's last line
    workflows.approve                                   to show and answer a request on its terminal
    runs.processes                                      to end what the agent left

Each of them loads `harness.core` before any other module of ours, which brings it here.
tests/test_upgrade.py checks all this. Later releases need none of it: see `this_release.py`.
"""

import sys
from pathlib import Path
from typing import Any

from harness.core import errors

# The old tools check their results against the classes that they already have.
_KEPT = "harness.github.models"


class _OldOrNew(tuple[type[Exception], ...]):
    """Stands for an old error class: `except` catches today's too, and a call makes the old one."""

    def __call__(self, *args: Any, **options: Any) -> Exception:
        return self[0](*args, **options)


def forget_old_modules() -> None:
    """Unload each old module whose name is still in use, or today's code would import the old one.

    The old code goes on working, since it holds what it imported.
    """
    root, old = Path(__file__).parents[2], sys.modules["harness.errors"]
    both = {n: _OldOrNew([getattr(old, n), getattr(errors, n)]) for n in ("HarnessError", "InputError")}
    for name, module in list(sys.modules.items()):
        if not name.startswith("harness.") or name.startswith("harness.core") or hasattr(module, "__path__"):
            continue
        for error, classes in both.items():
            if vars(module).get(error) is classes[0]:
                setattr(module, error, classes)
        path = root.joinpath(*name.split("."))
        is_new = getattr(module.__spec__, "_initializing", False)  # it is importing us
        if (path.is_dir() or path.with_suffix(".py").exists()) and not is_new and name != _KEPT:
            del sys.modules[name]
            package, _, attribute = name.rpartition(".")
            vars(sys.modules[package]).pop(attribute, None)
