"""The application: its themes, its palette, and the threads that feed it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen

from harness.project.repository import Repository
from harness.tui.actions import ACTIONS, TABS, command_for
from harness.tui.data.first_frame import glance
from harness.tui.main_screen import Home
from harness.tui.render.theme import THEMES, preferred_theme, remember_theme
from harness.tui.threads import in_thread, off_thread

if TYPE_CHECKING:
    from harness.tui.data.poller import Watcher


# Textual's own Ctrl-Q is left out: it detaches from an agent, and one press too many would quit.
class Dashboard(App[None], inherit_bindings=False):
    CSS_PATH = "dashboard.tcss"
    TITLE = "gz-ia"
    ALLOW_SELECT = False
    BINDINGS = [Binding("ctrl+z", "suspend_process")]

    def __init__(self, repo: Repository, on_loaded: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self.animation_level = "none"
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = preferred_theme()
        self._repo, self._first, self._when_loaded = repo, glance(repo), on_loaded

    def get_default_screen(self) -> Screen[None]:
        self.home = Home(self._repo, self._first)
        return self.home

    def on_ready(self) -> None:
        self.run_worker(self._load())

    async def _load(self) -> None:
        self.home.follow(await off_thread(partial(_load_the_rest, self._repo)))
        self._when_loaded()

    def on_unmount(self) -> None:
        if self.home.loaded.is_set():
            self.home.watcher.close()

    def action_switch_theme(self) -> None:
        self.theme = "light" if self.current_theme.dark else "dark"
        in_thread(partial(remember_theme, self.theme))

    def action_command_palette(self) -> None:
        if self.home.is_active:
            super().action_command_palette()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        home, row = self.home, self.home.selected
        for action in ACTIONS:
            if row or not action.needs_session:
                title = f"{action.label.capitalize()} ({action.key}): {action.help}"
                yield SystemCommand(
                    title, command_for(action.command, row), partial(home.action_perform, action.key)
                )
        for n, (name, command) in enumerate(TABS.items() if row else (), 1):
            if name != "diff":
                yield SystemCommand(
                    f"Show {name} ({n})", command_for(command, row), partial(home.action_tab, name)
                )
        yield SystemCommand("Filter (/)", "By name, state, driver, mode or task", home.action_filter)
        yield SystemCommand("Removed sessions (.)", "Show or hide them", home.action_toggle_removed)
        yield SystemCommand("Theme (T)", "Light or dark", self.action_switch_theme)
        yield SystemCommand("Help (?)", "Every key and mark", partial(home.action_begin, "leave:show_help"))
        yield SystemCommand("Quit (q)", "Every agent goes on", partial(home.action_begin, "leave:leave"))


def _load_the_rest(repo: Repository) -> "Watcher":
    """All that the first frame could do without, so that no key has to wait for an import."""
    from harness.tui.data.poller import Watcher

    for module in {"leave", *(action.flow.partition(":")[0] for action in ACTIONS)}:
        import_module(f"harness.tui.flows.{module}")
    watcher = Watcher(repo)
    with suppress(OSError):  # its own thread will look again, and report this
        watcher.look()
    return watcher
