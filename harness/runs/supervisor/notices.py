"""Which of a run's events the human is told about. `notifier.py` does the telling."""

from typing import Any

from harness.runs import notifier
from harness.runs.supervisor.events import summarize_call
from harness.runs.supervisor.recorder import Recorder


def subscribe_notices(recorder: Recorder) -> None:
    """The bus keeps an error in these handlers from the run."""
    after_turn = False

    def post(state: str, detail: str | None, approval: str | None = None) -> None:
        notifier.post_state(recorder.repo.checkout, recorder.record.id, state, detail, approval)

    def asked(_: str, data: dict[str, Any]) -> None:
        post("needs_approval", summarize_call(data["tool"], data["input"]), data["id"])

    def turn_finished(_: str, data: dict[str, Any]) -> None:
        nonlocal after_turn
        after_turn = True

    def state_changed(_: str, data: dict[str, Any]) -> None:
        nonlocal after_turn
        if data["state"] == "idle" and after_turn:  # an agent that was started with no prompt is no news
            after_turn = False
            post("idle", recorder.record.last_message)

    def run_finished(_: str, data: dict[str, Any]) -> None:
        if data["state"] != "stopped":  # the human did that
            post(data["state"], data["reason"] or recorder.record.last_message)

    recorder.bus.subscribe("approval.requested", asked)
    recorder.bus.subscribe("turn.finished", turn_finished)
    recorder.bus.subscribe("state.changed", state_changed)
    recorder.bus.subscribe("run.finished", run_finished)
