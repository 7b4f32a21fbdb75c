"""Make a session as the other side describes it, and keep it up to date."""

import os
from typing import Any

from harness.core.files import write_atomically
from harness.hosts.files import put_files
from harness.hosts.messages import Plan
from harness.on_host.exchange import Exchange
from harness.on_host.leaving import put_back
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.review.preconditions import lock_idle_session
from harness.runs.spec import RunOptions
from harness.sessions.paths import all_ids, host_token, kept_rules, record_path
from harness.sessions.records import editing, load, load_all
from harness.sessions.schema import Base, Record
from harness.workflows.create import create_queued, create_session
from harness.workflows.lookup import find_session
from harness.workflows.remove import remove_sessions
from harness.workflows.run_checks import check_run
from harness.workflows.starting_point import StartingPoint
from harness.worktrees.base import set_base
from harness.worktrees.lifecycle import rename_removed
from harness.worktrees.snapshots import capture


def create(
    exchange: Exchange, plan: dict[str, Any], rules: list[str | None], first_run: dict[str, Any] | None
) -> None:
    repo, wanted = exchange.repo, Plan.model_validate(plan)
    if first_run:
        check_run(repo, load_config(repo), RunOptions.from_json(first_run), "new", [])
    free_name(exchange, wanted)
    fields = dict(wanted.record)

    def fill(record: Record, lock: int) -> None:
        _put(repo, record, wanted, rules, lock)
        if wanted.files and record.provisioned.setup_pending:
            # If `setup` is killed, this work must not be taken for its own.
            with editing(repo, record.id) as stored:
                stored.provisioned.setup = (wanted.files.tree, wanted.files.tree)
        put_kept_files_back()  # now, in case we are killed, and again over whatever `setup` writes
        write_atomically(host_token(repo, wanted.id), wanted.token)

    def put_kept_files_back() -> None:
        if exchange.received.seek(0, os.SEEK_END):
            put_back(repo, load(repo, wanted.id), exchange.received)

    def progress(line: str) -> None:
        if not line.startswith(f"making {wanted.branch} "):  # the other side has said so of its own
            exchange.progress(line)

    point = StartingPoint(base=base_of(wanted), branch=wanted.branch, dir=fields.pop("dir"))
    try:
        create_session(repo, name=wanted.id, point=point, progress=progress, fill=fill, **fields)
    finally:  # a session whose setup has failed is kept
        if exchange.has(wanted.id, wanted.token):
            put_kept_files_back()


def update(exchange: Exchange, plan: dict[str, Any], rules: list[str | None]) -> None:
    repo, wanted = exchange.repo, Plan.model_validate(plan)
    exchange.require(wanted.id, wanted.token)
    create_queued(repo, wanted.id, exchange.progress)
    with lock_idle_session(repo, wanted.id, "update") as (record, git):
        _put(repo, record, wanted, rules, git.lock)


def list_sessions(exchange: Exchange) -> dict[str, tuple[str, bool]]:
    """Each one's token, and whether it has had a run."""
    if not exchange.has_project:
        return {}
    unused = {record.id for record in load_all(exchange.repo)[0] if not record.run}
    return {id: (exchange.token_of(id), id not in unused) for id in all_ids(exchange.repo)}


def free_name(exchange: Exchange, plan: Plan) -> None:
    """A session that was removed while this host was out of reach may still have the id. Its work is kept."""
    repo = exchange.repo
    if record_path(repo, plan.id).exists():
        find_session(repo, plan.id)  # takes back a half-made one
    if record_path(repo, plan.id).exists():
        remove_sessions(repo, [plan.id], force=True)
        rename_removed(repo, plan.id)
    host_token(repo, plan.id).unlink(missing_ok=True)
    name_base(repo, plan)


def base_of(plan: Plan) -> Base:
    """It follows no branch here, since other sessions move that."""
    return Base(ref=plan.base.ref, commit=plan.base.commit)


def name_base(repo: Repository, plan: Plan) -> None:
    """Only so that an agent's `git diff main` works."""
    tracks = plan.base.tracks or ""
    if tracks.startswith("refs/heads/") and not tracks.startswith(
        f"refs/heads/{load_config(repo).branch_prefix}"
    ):
        repo.git.maybe("branch", "--force", "--", tracks.removeprefix("refs/heads/"), plan.base.commit)


def store_rules(repo: Repository, session: str, texts: list[str | None]) -> None:
    for path, text in zip((kept_rules(repo, None), kept_rules(repo, session)), texts, strict=True):
        if text is not None and not (path.exists() and path.read_text("utf-8") == text):
            write_atomically(path, text)


def _put(repo: Repository, record: Record, plan: Plan, rules: list[str | None], lock: int | None) -> None:
    assert plan.files
    put_files(repo, record, capture(repo, record).snapshot, plan.files, lock)
    set_base(repo, record.id, base_of(plan))
    name_base(repo, plan)
    store_rules(repo, record.id, rules)
    with editing(repo, record.id) as stored:
        stored.sync_conflicts = plan.sync_conflicts
