"""A run's first and last events, as its supervisor writes them, or whoever finds that it has died."""

from typing import Any

from harness.sessions.schema import Record, Run, State


def opening_data(record: Record, run: Run) -> dict[str, Any]:
    """The data of a `run.started` event."""
    how = run.model_dump(include={"interactive", "detached", "sandbox", "pid"})
    return {"run": run.n, "driver": record.driver, "mode": record.mode, "model": record.model, **how}


def closing_data(
    run: int, state: State, reason: str | None, exit_code: int | None, stage: str | None, seconds: float
) -> dict[str, Any]:
    """The data of a `run.finished` event."""
    ok = state == "finished"
    return {
        "run": run,
        "status": "OK" if ok else "FAILED",
        "state": state,
        "exit_code": exit_code,
        "reason": reason,
        "failed_stage": None if ok else stage or "READ",
        "duration_s": round(max(seconds, 0), 3),
    }


def apply_closing(record: Record, ts: str, data: dict[str, Any]) -> None:
    """Bring the record into line with its `run.finished` event."""
    assert record.run
    record.state, record.stage, record.activity = data["state"], "FINISH", None
    record.run.finished, record.run.exit_code, record.run.reason = ts, data["exit_code"], data["reason"]
    record.totals.duration_s = round((record.totals.duration_s or 0) + data["duration_s"], 3)
