"""The second page of the run form: rounds, budgets, the queue, stacks, races, batches and the sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from textual.widget import Widget

from harness.core.errors import InputError
from harness.runs.budget import parse_budget
from harness.runs.spec import RunOptions
from harness.tui.dialogs.fields import Choice, Field
from harness.workflows.starting_point import NewOptions

RESUME_ROWS = ("Until", "Rounds Time", "Cost Tokens", "Sandbox")
NEW_ROWS = ("Until Queue", *RESUME_ROWS[1:-1], "From After", "Race Count", "Batch Jobs", "Group", "Sandbox")
_PLACEHOLDERS = {
    "Rounds": "at most; 5",
    "Time": "a budget, such as 30m",
    "Cost": "a budget, such as 2.50",
    "Tokens": "a budget, such as 500k",
    "From": "a session to build on",
    "After": "sessions to wait for",
    "Race": "drivers: claude,codex",
    "Count": "sessions, for a race",
    "Batch": "a file of tasks",
    "Jobs": "how many of it at once",
    "Group": "none; or from the race's or the file's name",
}
_UNTIL = {"as before": None, "done": False, "check passes": True}


@dataclass(frozen=True)
class Submission:
    """The flags of `new` and `batch` that say how many sessions start, and when."""

    queue: bool = False
    after: tuple[str, ...] = ()
    group: str | None = None
    count: int | None = None
    batch: str | None = None
    jobs: int | None = None


class UnattendedFields:
    def __init__(self, typed: Mapping[str, str], *, resuming: bool) -> None:
        self._resuming, self._given = resuming, typed
        self.inputs: dict[str, Field] = {}
        self.until, self.queue, self.sandbox = Choice(), Choice(), Choice()
        self.sandbox.value = typed.get("Sandbox", "as set")
        self.until.value = typed.get("Until", "as before" if resuming else "done")
        self.queue.value = typed.get("Queue", "no")

    def make_widgets(self) -> dict[str, Widget]:
        """By label. A text field is slow to make, so none is made before the page is turned to."""
        self.inputs = {name: Field(self._given.get(name, ""), hint) for name, hint in _PLACEHOLDERS.items()}
        return {"Until": self.until, "Queue": self.queue, "Sandbox": self.sandbox, **self.inputs}

    def offer(self) -> None:
        self.until.offer(list(_UNTIL)[0 if self._resuming else 1 :], self.until.value)
        self.sandbox.offer(("as set", "strict"), self.sandbox.value)
        if not self._resuming:
            self.queue.offer(("no", "yes"), self.queue.value)

    @property
    def typed(self) -> dict[str, str]:
        """What differs from an empty page."""
        values = {label: field.value for label, field in self.inputs.items()} or self._given
        texts = {label: text for label in _PLACEHOLDERS if (text := values.get(label, "").strip())}
        if self.until.value != ("as before" if self._resuming else "done"):
            texts["Until"] = self.until.value
        if self.sandbox.value == "strict":
            texts["Sandbox"] = "strict"
        return texts | ({"Queue": "yes"} if self.queue.value == "yes" else {})

    def added_to(self, options: RunOptions, new: NewOptions) -> tuple[RunOptions, NewOptions, Submission]:
        """Raises if a value cannot be read."""
        typed = self.typed
        tokens = parse_budget("tokens", typed.get("Tokens"))
        options = replace(
            options,
            driver=typed.get("Race", options.driver),
            sandbox="strict" if "Sandbox" in typed else options.sandbox,
            until_check=_UNTIL[typed.get("Until", "as before")],
            max_rounds=_number(typed, "Rounds"),
            max_time=parse_budget("time", typed.get("Time")),
            max_cost=parse_budget("cost", typed.get("Cost")),
            max_tokens=None if tokens is None else int(tokens),
        )
        submission = Submission(
            queue="Queue" in typed,
            after=tuple(typed.get("After", "").replace(",", " ").split()),
            group=typed.get("Group"),
            count=_number(typed, "Count"),
            batch=typed.get("Batch"),
            jobs=_number(typed, "Jobs"),
        )
        if typed.keys() & {"Race", "Count"}:
            options = replace(options, interactive=False, detach=True)
        return options, replace(new, from_=typed.get("From")), submission

    def require_consistent(self, name: str | None, new: NewOptions) -> None:
        typed = self.typed
        if "Rounds" in typed and typed.get("Until") != "check passes":
            raise InputError("usage", "Rounds limits a loop", "set Until to: check passes")
        if "Jobs" in typed and "Batch" not in typed:
            raise InputError("usage", "Jobs is for a batch", "name its file in Batch")
        if "Batch" in typed and (name or new != NewOptions() or typed.keys() & {"After", "Race", "Count"}):
            raise InputError(
                "usage",
                "a batch has many sessions, so it takes no name, place to start, After, Race or Count",
                "empty those fields; a .toml file can give each task its name, from and after",
            )


def _number(typed: Mapping[str, str], label: str) -> int | None:
    if (text := typed.get(label)) is None:
        return None
    if not (text.isdecimal() and len(text) < 10 and int(text)):
        raise InputError("invalid_input", f"{label} takes a whole number above zero, and {text!r} is not one")
    return int(text)
