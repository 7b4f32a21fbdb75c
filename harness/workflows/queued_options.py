"""The options of a queued run, once the process that held them is gone."""

from dataclasses import asdict

from harness.core.errors import HarnessError
from harness.runs.spec import REMEMBERED, RunOptions
from harness.sessions.schema import Record


def options_for(record: Record, given: RunOptions) -> RunOptions:
    """`given`, and for the rest what the session was queued with, unless that run has finished."""
    entry = record.queue
    if not entry or record.state == "finished":
        return given
    stored = {name: value for name, value in entry.options.items() if name not in ("interactive", "detach")}
    if record.runs > entry.runs:  # it has begun, so its agent has the prompt and its record the rest
        stored = {k: value for k, value in stored.items() if k not in (*REMEMBERED, "prompt", "fresh")}
        if record.driver == "shell" and given.driver in (None, "shell"):  # a command needs its input again
            stored["prompt"] = entry.options.get("prompt")
    if given.driver not in (None, record.driver):
        stored |= {"model": None, "args": []}
    elif entry.secret_args and not given.args:
        raise HarnessError(
            "secret_not_stored",
            f"the arguments of session {record.id} held a secret, so they were not stored",
            f"give them again: gz-ia session resume {record.id} -- ARGS",
        )
    defaults = asdict(RunOptions())
    changed = {name: value for name, value in asdict(given).items() if value != defaults[name]}
    return RunOptions.from_json({name: stored.get(name, defaults[name]) for name in defaults} | changed)
