"""Start, queue and steer runs, and check work, for the other side."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from harness.core.files import locked, write_atomically
from harness.hosts.messages import Plan
from harness.on_host.exchange import Exchange
from harness.on_host.sessions import free_name, store_rules
from harness.runs.spec import RunOptions
from harness.sessions.paths import host_token, starting_lock
from harness.sessions.records import editing, load
from harness.sessions.schema import Checked
from harness.workflows import control
from harness.workflows import start as starting
from harness.workflows.lookup import find_session


def start(
    exchange: Exchange,
    session: str,
    token: str,
    options: dict[str, Any],
    prompt_is_task: bool,
    checked: dict[str, Any] | None,
) -> list[str]:
    """Returns notices. A run that fails as it starts says so in its report."""
    exchange.require(session, token)
    repo = exchange.repo
    with locked(starting_lock(repo, find_session(repo, session))):
        with editing(repo, session) as record:  # the agent is told of a check that has failed
            record.checked = Checked(**checked) if checked else None
        run = RunOptions.from_json(options)
        prepared = starting.prepare_resume(repo, session, run, progress=exchange.progress)
        assert prepared.spec
        starting.start_detached(repo, replace(prepared.spec, prompt_is_task=prompt_is_task))
    return prepared.notices


def queue(exchange: Exchange, entries: list[dict[str, Any]]) -> list[str]:
    """This host's own queue then starts them, whether or not the other side is there. Returns notices."""

    def kind(entry: dict[str, Any]) -> tuple[bool, str | None, int | None]:
        plan = entry["plan"]
        return exchange.has(plan["id"], plan["token"]), plan["record"]["group"], entry["jobs"]

    notices: list[str] = []
    with locked(exchange.hand_over_lock):
        for (known, group, jobs), each in groupby(entries, kind):
            alike = list(each)
            notices += _requeue(exchange, alike, jobs) if known else _queue_new(exchange, alike, group, jobs)
    return list(dict.fromkeys(notices))


def _requeue(exchange: Exchange, entries: list[dict[str, Any]], jobs: int | None) -> list[str]:
    from harness.workflows.queue import requeue

    notices = []
    for entry in entries:
        session = entry["plan"]["id"]
        store_rules(exchange.repo, session, entry["rules"])
        notices += requeue(exchange.repo, [session], RunOptions.from_json(entry["options"]), jobs).notices
    return notices


def _queue_new(
    exchange: Exchange, entries: list[dict[str, Any]], group: str | None, jobs: int | None
) -> list[str]:
    from harness.workflows.queue import Task, queue_sessions
    from harness.workflows.starting_point import NewOptions

    repo, tasks = exchange.repo, []
    for entry in entries:
        plan, options = Plan.model_validate(entry["plan"]), RunOptions.from_json(entry["options"])
        free_name(exchange, plan)
        write_atomically(host_token(repo, plan.id), plan.token)
        store_rules(repo, plan.id, entry["rules"])
        new = NewOptions(base=plan.base.commit, branch=plan.branch, dir=plan.record["dir"])
        tasks.append(Task(options=options, new=new, name=plan.id, after=tuple(entry["after"])))
    return queue_sessions(repo, tasks, group=group, jobs=jobs).notices


def stop(exchange: Exchange, tokens: dict[str, str]) -> None:
    exchange.await_hand_over()
    sessions = [session for session, token in tokens.items() if exchange.has(session, token)]
    for session in sessions:
        with locked(starting_lock(exchange.repo, session)):
            pass  # a run that is starting is live after this
    if sessions:
        control.stop(exchange.repo, sessions)


def send(exchange: Exchange, session: str, token: str, text: str) -> str | None:
    """None if no run took it."""
    from harness.workflows.send import to_live_run

    sent = to_live_run(exchange.repo, session, text) if exchange.has(session, token) else None
    return sent.delivery if sent else None


def mode(exchange: Exchange, session: str, token: str, wanted: Any) -> list[str]:
    """Returns the requests that the new mode has allowed."""
    from harness.workflows.mode import switch_mode

    exchange.require(session, token)
    return [approval.id for approval in switch_mode(exchange.repo, session, wanted).settled]


def check(
    exchange: Exchange, session: str, token: str, tree: str, head: str, unattended: bool
) -> dict[str, Any] | None:
    """The command that failed, if any."""
    from harness.review.check import check_tree

    exchange.require(session, token)
    record = load(exchange.repo, session)
    failed = check_tree(exchange.repo, record, tree, head, exchange.progress, unattended=unattended)
    return failed.model_dump() if failed else None


def examine(exchange: Exchange) -> dict[str, Any]:
    """What `host check` reports of this side."""
    import shutil

    from harness.git.runner import require_version
    from harness.isolation.bubblewrap import sandbox_problem, sandbox_remedies
    from harness.project.config import load_config
    from harness.workflows.agents import list_drivers

    problem = sandbox_problem()
    strict_problem = problem or sandbox_problem(strict=True)
    return {
        "git": require_version(),
        "drivers": [report.model_dump() for report in list_drivers(None)],
        "tmux": bool(shutil.which("tmux")),
        "sandbox_problem": problem,
        "sandbox_remedies": sandbox_remedies(strict_problem) if strict_problem else [],
        "strict_problem": strict_problem,
        "max_running": load_config(None).max_running,
    }
