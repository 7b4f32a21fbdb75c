"""The form for `new` and for `resume`."""

import re
import shlex
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widget import Widget

from harness.core.errors import HarnessError
from harness.core.model import Mode
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.project.settings import LOCAL
from harness.rules.syntax import parse_rule
from harness.runs.spec import RunOptions
from harness.sessions.ids import validate_id
from harness.tui.dialogs import unattended
from harness.tui.dialogs.fields import Choice, Field, Form, MultilineField, labelled
from harness.tui.dialogs.toolkit_picker import ToolkitPicker, find_choices
from harness.tui.dialogs.unattended import Submission
from harness.tui.render.spans import Line, paragraph
from harness.tui.threads import off_thread
from harness.workflows.agents import DriverReport, list_drivers
from harness.workflows.starting_point import NewOptions

# The text fields of `NewOptions`: each label, with its field and its placeholder.
_NEW = {
    "Base": ("base", "HEAD"),
    "Branch": ("branch", "from the name"),
    "Dir": ("dir", "the root"),
    "PR": ("pr", "its number, to start from it"),
}
_RESUME_ROWS = ("Driver", "Mode", "Run", "Model", "Args", "Allow")
_ON_BOTH_PAGES = 3
_NEW_ROWS = (*_RESUME_ROWS[:3], "Name Base", *_RESUME_ROWS[3:], "Branch Dir", "PR Edits")


@dataclass(frozen=True)
class FormValues:
    """What the form holds. Left empty, a driver or a mode is the configured one."""

    options: RunOptions = field(default_factory=RunOptions)
    name: str | None = None
    new: NewOptions = field(default_factory=NewOptions)
    run_chosen: bool = False
    """Until the user chooses, a run is headless if there is something to work on unattended."""
    submission: Submission = field(default_factory=Submission)
    unattended: dict[str, str] = field(default_factory=dict)
    """The second page, as it was typed."""
    host: str | None = None
    """That of the session to resume. It is no option, since a session does not move."""


class RunForm(Form):
    BINDINGS = [Binding("ctrl+o", "turn_page", priority=True)]

    def __init__(
        self, repo: Repository, session: str | None, values: FormValues, command: Callable[[FormValues], str]
    ) -> None:
        keys = {"enter": "start", "tab": "next", "ctrl+j": "new line", "ctrl+o": "unattended"}
        super().__init__(f"Resume {session}" if session else "New session", choices=keys)
        self.page.can_focus = False
        self.show_command("gz-ia session " + (f"resume {session}" if session else "new"))
        self._repo, self._session, self._command = repo, session, command
        self._reports: list[DriverReport] = []
        self._drivers: dict[str, DriverReport] = {}
        self._has_tmux = False
        options = values.options
        self.prompt = MultilineField(
            options.prompt or "", "What should the agent do" + (" next?" if session else "?")
        )
        self.driver, self.mode, self.how = Choice(), Choice(), Choice()
        self.driver.value, self.mode.value = options.driver or "", options.mode or ""
        self.how.value = "interactive" if options.interactive else "headless"
        self.how.touched = values.run_chosen
        self.edits = Choice()
        self.edits.value = "take mine" if values.new.with_changes else "leave mine"
        self.toolkits: ToolkitPicker | None = None
        self.host = Choice()
        self.host.value = options.host or values.host or LOCAL
        self._given = values
        self._pages: list[list[Widget]] = []
        text = labelled({"Prompt" if session else "Task": self.prompt})
        self._fields = VerticalScroll(text, self.page, id="fields", can_focus=False)

    @cached_property
    def more(self) -> unattended.UnattendedFields:
        return unattended.UnattendedFields(self._given.unattended, resuming=bool(self._session))

    @cached_property
    def inputs(self) -> dict[str, Field]:
        given, options = self._given, self._given.options
        return {
            "Name": Field(given.name or "", "generated"),
            **{label: Field(getattr(given.new, name) or "", hint) for label, (name, hint) in _NEW.items()},
            "Model": Field(options.model or "", "as before" if self._session else "the agent's own choice"),
            "Allow": Field(", ".join(options.allow), "approval rules, such as: @edits, pytest *"),
            "Args": Field(shlex.join(options.args), "for the agent; for shell, the command to run"),
        }

    def _typed(self, label: str) -> str | None:
        return self.inputs[label].value.strip() or None

    def body(self) -> Iterable[Widget]:
        """Only the text at first, so that typing can begin at once. Room is kept for the rest."""
        self._fields.styles.min_height = min(12 if self._session else 15, self.app.size.height // 2 + 1)
        yield self._fields

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, self._add_settings)

    async def _add_settings(self) -> None:
        fields: dict[str, Widget] = {"Driver": self.driver, "Mode": self.mode, "Run": self.how, **self.inputs}
        fields["Edits"] = self.edits
        if self.is_active:  # it may have been closed already
            rows = _rows(_RESUME_ROWS if self._session else _NEW_ROWS, fields)
            await self._fields.mount_all(rows, after=0)
            self._pages = [rows[_ON_BOTH_PAGES:]]
            if not self._session:
                self.edits.offer(("leave mine", "take mine"), self.edits.value)
            await self._find_drivers()

    async def action_turn_page(self) -> None:
        if len(self._pages) == 1:  # mounted only now, since most runs need none of it
            labels = unattended.RESUME_ROWS if self._session else unattended.NEW_ROWS
            rows = _rows(labels, self.more.make_widgets())
            self._pages.append(rows)
            await self._fields.mount_all(rows, before=self.page)
            self.more.offer()
        if self._pages:
            self._pages.reverse()
            shown, hidden = self._pages
            for row in (*shown, *hidden):
                row.display = row in shown
            on_second = self.more.until in shown[0].query(Choice)
            self.choices["ctrl+o"] = "back" if on_second else "unattended"
            self.show_keys()
            self.set_focus(self.more.until if on_second else self.prompt)

    async def _find_drivers(self) -> None:
        def find() -> tuple[list[DriverReport], Mode, bool, list[str]]:
            config = load_config(self._repo)
            mode = self.values.options.mode or config.mode
            return (
                list_drivers(self._repo, versions=False),
                mode,
                bool(shutil.which("tmux")),
                list(config.hosts),
            )

        try:
            reports, self.mode.value, self._has_tmux, hosts = await off_thread(find)
            toolkits = await off_thread(lambda: find_choices(self._repo, self._session))
        except HarnessError as error:
            self._show_error(error)
            return
        if toolkits.descriptions and self.is_active:
            self.toolkits = ToolkitPicker(toolkits, self._given.options.toolkits)
            await self._fields.mount(labelled({"Toolkit": self.toolkits}), after=3)
        if hosts and not self._session and self.is_active:
            await self._fields.mount(labelled({"Host": self.host}), after=0)
            self.host.offer([LOCAL, *hosts], self.host.value)
        self._reports = reports
        self._update()

    def _offer_drivers(self) -> None:
        """What a host has installed is known only there."""
        reports = self._reports
        # What was asked for is offered even if it is missing: another agent must never stand in silently.
        wanted = self.driver.value or next((report.name for report in reports if report.default), "")
        usable = (r.name for r in reports if (r.installed or self._is_on_host) and not r.problem)
        names = {*usable, wanted}
        self._drivers = {report.name: report for report in reports if report.name in names}
        self._drivers.setdefault(wanted or "shell", DriverReport(name=wanted))
        self.driver.offer(list(self._drivers), wanted or "shell")

    @property
    def _is_on_host(self) -> bool:
        return self.host.value != LOCAL

    @property
    def ready(self) -> bool:
        return bool(self._reports)

    @property
    def values(self) -> FormValues:
        interactive = self.how.value == "interactive"
        options = RunOptions(
            driver=self.driver.value or None,
            mode=cast(Mode | None, self.mode.value or None),
            model=self._typed("Model"),
            prompt=self.prompt.text.strip() or None,
            interactive=interactive,
            detach=self._has_tmux or self._is_on_host or not interactive,
            host=self.host.value if self.host.touched or self._given.options.host else None,
            allow=self._rules(),
            toolkits=self.toolkits.names if self.toolkits is not None else (),
            args=self._arguments() or (),
        )
        typed = {name: self._typed(label) for label, (name, _) in _NEW.items()}
        new = NewOptions(with_changes=self.edits.value == "take mine", **typed)
        submission = Submission()
        with suppress(HarnessError):  # it is being typed; `complete` says what is wrong
            options, new, submission = self.more.added_to(options, new)
        return FormValues(
            options, self._typed("Name"), new, self.how.touched, submission, self.more.typed, self._given.host
        )

    def _rules(self) -> tuple[str, ...]:
        """They are separated by commas, except inside quotes."""
        parts = re.findall(r"""(?:'[^']*'|"[^"]*"|[^,])+""", self.inputs["Allow"].value)
        return tuple(filter(None, map(str.strip, parts)))

    def _arguments(self) -> tuple[str, ...] | None:
        try:
            return tuple(shlex.split(self.inputs["Args"].value))
        except ValueError:
            return None

    def _update(self) -> None:
        if not self.ready:
            return
        self._offer_drivers()
        report, how = self._drivers[self.driver.value], self.how.value
        if not self.how.touched:
            work = self.inputs["Args"].value if report.name == "shell" else self.prompt.text
            how = "headless" if work.strip() or self.more.typed.keys() & {"Until", "Batch"} else "interactive"
        self.how.offer(("headless", "interactive"), how)
        self.mode.offer(list(report.modes), self.mode.value)
        self.page.show([(), *self._explanation(report)])
        self.show_command(self._command(self.values))

    on_choice_changed = on_input_changed = on_text_area_changed = _update
    on_selection_list_selected_changed = _update

    def _explanation(self, report: DriverReport) -> list[Line]:
        mode = cast(Mode, self.mode.value)
        if report.problem or not (report.installed or self._is_on_host):
            return paragraph(
                "; ".join([report.problem or f"{report.name} is not installed", *report.hints]), "bad"
            )
        if not (enforced := report.modes[mode]):
            return paragraph(f"{report.name} cannot enforce {mode} mode", "bad")
        where = f"on {self.host.value}" if self._is_on_host else "in the background"
        if self.how.value == "headless":
            how = f"works {where}, and any request comes to this screen"
        elif self._has_tmux or self._is_on_host:
            how = f"its own screen, {where}; t attaches"
        else:
            how = "without tmux, the agent takes over this terminal until it exits"
        return [
            *paragraph(enforced, "dim", [(f"{mode}: ", "dim")]),
            *paragraph(how, "dim", [(f"{self.how.value}: ", "dim")]),
        ]

    def complete(self) -> bool:
        try:
            if name := self.values.name:
                validate_id(name)
            for rule in self._rules():
                parse_rule(rule)
            self.more.added_to(RunOptions(), NewOptions())
            self.more.require_consistent(name, self.values.new)
            if self._arguments() is None:
                raise HarnessError("usage", "the arguments have a quotation that is never closed")
        except HarnessError as error:
            self._show_error(error)
            return False
        return self.ready

    def _show_error(self, error: HarnessError) -> None:
        self.page.show([(), *paragraph(error.with_hints, "bad", [("✗ ", "bad")])])
        self.call_after_refresh(self._fields.scroll_end, animate=False)  # a small screen hides the last lines


def _rows(labels: Iterable[str], fields: dict[str, Widget]) -> list[Widget]:
    return [labelled({label: fields[label] for label in row.split()}) for row in labels]
