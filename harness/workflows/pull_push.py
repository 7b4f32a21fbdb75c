"""Carry out what `pull_request.py` has planned: push one commit, and open the pull request."""

from harness.core.errors import HarnessError
from harness.core.model import Model
from harness.git.refs import is_ancestor, set_refs
from harness.github import pulls
from harness.github.client import blocking
from harness.github.pulls import PullRequest
from harness.project.repository import Repository
from harness.review.commits import user_commit
from harness.sessions.paths import ref_name
from harness.sessions.records import editing
from harness.sessions.schema import KnownPull, now
from harness.workflows.pull_request import PullRequestPlan
from harness.workflows.remote_branch import (
    git_for_remote,
    push_commit,
    push_lfs_objects,
)


class PullRequestResult(Model):
    session: str
    repository: str
    number: int | None
    url: str | None
    branch: str
    commit: str
    pushed: bool
    created: bool
    merged: bool


def open_pull_request(repo: Repository, plan: PullRequestPlan) -> PullRequestResult:
    """Call this only once a human has agreed to the plan. Repeating it finishes what a failure left."""
    repo.require_human("open a pull request")
    request, commit = plan.request, plan.tip or ""
    if plan.pushes:
        commit = _push(repo, plan)
    if not request.url:
        try:
            request = blocking(pulls.create(request, (repo, plan.session)))
        except HarnessError as error:
            error.hints.append(f"{request.branch} is pushed; to finish, repeat the command")
            raise
        _remember(repo, plan.session, request)
    _note_state(repo, plan, request)
    return PullRequestResult(
        session=plan.session,
        repository=str(request.repository),
        number=request.number,
        url=request.url,
        branch=request.branch,
        commit=commit,
        pushed=plan.pushes,
        created=not plan.request.url,
        merged=plan.merged,
    )


def _remember(repo: Repository, session: str, request: PullRequest) -> None:
    with editing(repo, session) as record:
        numbers = record.pull_requests.setdefault(request.branch, [])
        if request.number and request.number not in numbers:
            numbers.append(request.number)


def _note_state(repo: Repository, plan: PullRequestPlan, request: PullRequest) -> None:
    with editing(repo, plan.session) as record:
        known = record.known_pull
        if known and known.number == request.number and not (plan.pushes or plan.merged):
            known.tree = plan.work
        elif request.number and request.url:
            draft = request.draft if not plan.request.url else known and known.state == "draft"
            record.known_pull = KnownPull(
                ts=now(),
                repository=str(request.repository),
                number=request.number,
                url=request.url,
                state="merged" if plan.merged else "draft" if draft else "open",
                tree=plan.work,
            )


def _push(repo: Repository, plan: PullRequestPlan) -> str:
    git, request, fork = git_for_remote(repo), plan.request, plan.snapshot.fork
    parents = [plan.tip] if plan.tip else []
    if not plan.tip or not is_ancestor(git, fork, plan.tip):
        parents.append(fork)
    commit = user_commit(git, plan.snapshot.tree, [*parents, *plan.also_merged], f"{request.title}\n")
    set_refs(git, {ref_name(plan.session, "pushed"): commit})  # first, so that a crash leaves us knowing it
    _remember(repo, plan.session, request)
    with editing(repo, plan.session) as record:
        if record.pull:
            record.pull.pushed_from = fork
    journal = request.journal("push", (repo, plan.session), commit=commit, remote=plan.remote)
    journal.record("sending")
    try:
        push_lfs_objects(repo, plan.session, plan.remote, commit)
        push_commit(git, plan.remote, commit, request.branch)
    except HarnessError as error:
        journal.record("failed", error={"kind": error.kind, "message": error.message})
        raise
    journal.record("sent")
    return commit
