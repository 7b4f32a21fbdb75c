"""The run form's list of toolkits, with a tick for each that the run gets."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.content import Content
from textual.widgets import SelectionList

from harness.core.errors import HarnessError
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.records import load
from harness.toolkits.find import NO_TOOLKITS, installed
from harness.toolkits.folder import Toolkit, open_toolkit
from harness.tui.render.spans import clean
from harness.workflows.run_toolkits import combined_names, wanted_by


@dataclass(frozen=True)
class ToolkitChoices:
    descriptions: dict[str, str]
    configured: list[str]
    usual: list[str]
    """What the run gets with no `-T`."""


def find_choices(repo: Repository, session: str | None) -> ToolkitChoices:
    configured = wanted_by(load_config(repo))
    usual = combined_names(configured, load(repo, session).toolkits if session else ())
    found = {toolkit.name: _description(toolkit) for toolkit in installed(repo)}
    return ToolkitChoices(dict.fromkeys(usual, "not found") | found, configured, usual)


def _description(toolkit: Toolkit) -> str:
    try:
        return open_toolkit(toolkit).description
    except HarnessError:  # choosing it gives the whole error
        return "broken"


class ToolkitPicker(SelectionList[str]):
    DEFAULT_CSS = """
    ToolkitPicker { width: 1fr; height: auto; max-height: 4; background: transparent; }
    """

    def __init__(self, choices: ToolkitChoices, named: Sequence[str]) -> None:
        ticked = combined_names(choices.configured, named) if named else choices.usual
        rows = (
            (Content.assemble(clean(name), (f"  {clean(about)}", "dim")), name, name in ticked)
            for name, about in choices.descriptions.items()
        )
        super().__init__(*rows, compact=True)
        self._choices = choices

    @property
    def names(self) -> tuple[str, ...]:
        """What to give `-T` for the ticked ones."""
        ticked, configured = sorted(self.selected), self._choices.configured
        if set(ticked) == set(self._choices.usual):
            return ()
        added = tuple(name for name in ticked if name not in configured)
        return added if added and set(configured) <= set(ticked) else (NO_TOOLKITS, *ticked)
