"""The application: its themes, its palette, and the threads that feed it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen
from textual.worker import WorkerFailed

from harness.project.repository import Repository
from harness.tui.actions import ACTIONS, TABS, command_for
from harness.tui.data.first_frame import read_first_frame
from harness.tui.main_screen import MainScreen
from harness.tui.render.theme import THEMES, preferred_theme, remember_theme
from harness.tui.threads import in_thread, off_thread

if TYPE_CHECKING:
    from harness.tui.data.poller import Poller


# Textual's own Ctrl-Q is left out: it detaches from an agent, and one press too many would quit.
class Dashboard(App[None], inherit_bindings=False):
    CSS_PATH = "dashboard.tcss"
    TITLE = "gz-ia"
    ALLOW_SELECT = False
    BINDINGS = [Binding("ctrl+z", "suspend_process")]

    crash: BaseException | None = None
    """What ended the dashboard, for the caller to raise once the terminal is restored."""

    def __init__(self, repo: Repository, on_loaded: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self.animation_level = "none"
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = preferred_theme()
        self._repo, self._first_frame, self._when_loaded = repo, read_first_frame(repo), on_loaded

    def get_default_screen(self) -> Screen[None]:
        self.main_screen = MainScreen(self._repo, self._first_frame)
        return self.main_screen

    def on_ready(self) -> None:
        self.run_worker(self._load())

    async def _load(self) -> None:
        poller = await off_thread(partial(_load_the_rest, self._repo))
        from harness.tui.controller import Controller  # already imported, by that thread

        self.controller = Controller(self.main_screen)
        self.main_screen.connect(poller, self.controller.perform)
        self._when_loaded()

    def on_unmount(self) -> None:
        if self.main_screen.loaded.is_set():
            self.main_screen.poller.close()

    def _handle_exception(self, error: Exception) -> None:
        self.crash = self.crash or (error.error if isinstance(error, WorkerFailed) else error)
        super()._handle_exception(error)
        self._exit_renderables.clear()  # Textual's own traceback shows local variables, unmasked

    def action_switch_theme(self) -> None:
        self.theme = "light" if self.current_theme.dark else "dark"
        in_thread(partial(remember_theme, self.theme))

    def action_command_palette(self) -> None:
        if self.main_screen.is_active:
            super().action_command_palette()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        main_screen, row = self.main_screen, self.main_screen.selected
        for action in ACTIONS:
            if row or not action.needs_session:
                title = f"{action.label.capitalize()} ({action.key}): {action.help}"
                yield SystemCommand(
                    title, command_for(action.command, row), partial(main_screen.action_perform, action.key)
                )
        for n, (name, command) in enumerate(TABS.items() if row else (), 1):
            if name != "diff":
                yield SystemCommand(
                    f"Show {name} ({n})", command_for(command, row), partial(main_screen.action_tab, name)
                )
        yield SystemCommand("Filter (/)", "By name, state, driver, mode or task", main_screen.action_filter)
        yield SystemCommand("Removed sessions (.)", "Show or hide them", main_screen.action_toggle_removed)
        yield SystemCommand("Sort (O)", "By name, age, state, changes or cost", main_screen.action_sort)
        yield SystemCommand(
            "Tick all (A)", "To get, stop or remove them together", main_screen.action_tick_all
        )
        yield SystemCommand("Zoom (z)", "The pane takes the full screen", main_screen.action_zoom)
        yield SystemCommand("Theme (T)", "Light or dark", self.action_switch_theme)
        yield SystemCommand(
            "Help (?)", "Every key and mark", partial(main_screen.action_begin, "help_and_quit:show_help")
        )
        yield SystemCommand(
            "Quit (q)",
            "Every agent goes on",
            partial(main_screen.action_begin, "help_and_quit:quit_dashboard"),
        )


def _load_the_rest(repo: Repository) -> "Poller":
    """Import what the first frame did not need, so that no key press waits for an import later."""
    from harness.tui.data.poller import Poller

    for module in {"help_and_quit", "several", *(action.flow.partition(":")[0] for action in ACTIONS)}:
        import_module(f"harness.tui.flows.{module}")
    poller = Poller(repo)
    with suppress(OSError):  # its own thread will poll again, and report this
        poller.poll()
    return poller
