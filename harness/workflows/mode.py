"""Switch a live run between supervised and autonomous."""

from harness.core.errors import HarnessError
from harness.core.model import Mode, Model
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.runs import control
from harness.runs.catalog import find_driver
from harness.runs.mode import cannot_switch, require_able
from harness.sessions import approvals
from harness.sessions.approvals import Approval
from harness.sessions.records import editing, is_live, load_present
from harness.sessions.schema import Record

_ANSWER_TIMEOUT = 60.0


class Switched(Model):
    changed: bool
    settled: list[Approval]
    """The waiting requests that the new mode allowed."""
    waiting: list[Approval]
    """Those that are still the human's to answer."""


def preview_switch(repo: Repository, session: str, mode: Mode) -> str | None:
    """Refuse what cannot be done. Returns what the human must be told first, if anything."""
    repo.require_human("switch a run's mode")
    record = load_present(repo, session)
    if not (run := record.run) or not is_live(repo, session):
        raise HarnessError(
            "unsupported",
            f"session {session} is {record.state}, so it has no run to switch",
            f"start one in that mode: gz-ia session resume {session} --mode {mode}",
        )
    if record.mode == mode:
        return None
    driver = find_driver(load_config(repo), record.driver)
    require_able(driver, session, record.mode, mode, sandboxed=run.sandbox != "off")
    if mode == "autonomous" and run.sandbox == "off":
        return (
            f"the live run of {session} has no sandbox and cannot gain one. "
            "Its agent will run any command unasked, with your rights"
        )
    return None


def switch_mode(repo: Repository, session: str, mode: Mode) -> Switched:
    """Once this returns, every further call of the agent's is judged by the new mode."""
    preview_switch(repo, session, mode)
    record, settled = load_present(repo, session), []
    changed = record.mode != mode
    if record.host:  # even if unchanged, since a link that was cut may have left our record behind
        settled = _switch_on_host(repo, record, mode)
    elif changed:
        try:
            settled = control.call(record, "mode", mode, timeout=_ANSWER_TIMEOUT)
        except (FileNotFoundError, ConnectionRefusedError, PermissionError, TimeoutError) as error:
            raise control.unreachable(session) from error
        except OSError as error:  # it hung up, as a supervisor does that does not know the command
            raise cannot_switch(session, mode, "it is ending, or an older gz-ia started it") from error
    return Switched(
        changed=changed,
        settled=[approvals.find(repo, id) for id in settled],
        waiting=[each for each in approvals.asked(repo, session) if each.status == "pending"],
    )


def _switch_on_host(repo: Repository, record: Record, mode: Mode) -> list[str]:
    from harness.workflows.host_control import ask_host

    waiting = [each.id for each in approvals.asked(repo, record.id)]
    allowed = ask_host(repo, record, "mode", list[str], wanted=mode)
    with editing(repo, record.id) as stored:
        stored.mode = mode
    return [id for id in waiting if id.startswith(tuple(allowed))]
