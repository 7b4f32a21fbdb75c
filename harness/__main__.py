"""The entry point of `gz-ia` and of `python -m harness`."""

import gc
import os
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from types import ModuleType

from harness.core import platforms


def main() -> None:
    # Most of a command's time goes to imports, which make many objects and next to no garbage.
    # Searching them for cycles, as they load and again at exit, costs a fifth of that time.
    gc.set_threshold(100_000)
    _skip_pydantic_plugins()
    platforms.let_event_loops_read_any_terminal()
    _name_the_terminal()
    match sys.argv[1:]:
        case ["host", "idle"]:
            from harness.hosts.in_pod import idle

            return idle()
        case ["host", "home", home]:
            from harness.hosts.in_pod import make_home

            return make_home(home)
        case ["host", "serve", project]:
            from harness.on_host.serve import serve

            sys.exit(serve(project))
        case ["host", "in", project, *rest]:
            from harness.core.files import hosted_folder

            if rest[:1] == ["--variables"]:
                from harness.on_host.variables import take_variables

                _, pipe, *rest = rest
                take_variables(pipe)
            sys.argv[1:] = ["-C", str(hosted_folder(project)), *rest]
    with _early_work(sys.argv[1:]):
        from harness.cli.main import run

        code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def _early_work(args: list[str]) -> AbstractContextManager[None]:
    """A list of every session starts git at once. With a filter, most of that could be wasted."""
    words = [word for word in args if word not in ("--json", "--all", "-a")]
    if words not in (["list"], ["ls"], ["session", "list"], ["session", "ls"]) or "GZ_IA_DEBUG" in os.environ:
        return nullcontext()
    from harness.worktrees.early_status import asking_early

    return asking_early()


def _skip_pydantic_plugins() -> None:
    """Searching every installed package for them takes a tenth of a command's time.

    PYDANTIC_DISABLE_PLUGINS would still import what does the search, and the agent would inherit it.
    """
    loader = sys.modules["pydantic.plugin._loader"] = ModuleType("pydantic.plugin._loader")
    vars(loader)["get_plugins"] = tuple


def _name_the_terminal() -> None:
    """fzf and git hooks give us /dev/tty as stdin, and tmux attaches only to a terminal's own device."""
    for output in (1, 2):
        with suppress(OSError):
            if os.ttyname(0) == "/dev/tty":
                os.tcgetpgrp(output)  # fails unless it is that same terminal
                os.dup2(terminal := os.open(os.ttyname(output), os.O_RDWR | os.O_NOCTTY), 0)
                os.close(terminal)


if __name__ == "__main__":
    main()
