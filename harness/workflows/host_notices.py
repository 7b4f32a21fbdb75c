"""Notices for a session on a host. They are sent from here, where the human is."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness.core.errors import HarnessError
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.runs import notifier
from harness.runs.supervisor.events import summarize_call
from harness.sessions import approvals
from harness.sessions.records import load


@contextmanager
def telling_changes(repo: Repository, session: str) -> Iterator[None]:
    before, known = load(repo, session), {each.id for each in approvals.asked(repo, session)}
    yield
    record = load(repo, session)
    news = [
        ("needs_approval", summarize_call(each.tool, each.input), each.id)
        for each in approvals.asked(repo, session)
        if each.id not in known
    ]
    changed = (record.state, record.runs) != (before.state, before.runs)
    if changed and (
        record.state in ("finished", "failed", "lost") or (record.state == "idle" and record.totals.turns)
    ):
        news.append((record.state, record.reason or record.last_message or "", ""))
    with suppress(HarnessError):
        if news and ((settings := load_config(None).notify).desktop or settings.command):
            for state, detail, approval in news:
                notifier.post_state(repo.checkout, session, state, detail, approval or None)
