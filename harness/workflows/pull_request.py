"""Plan to push a session's work as one commit, and to open a pull request for it.

The commit is made from the snapshot that was shown. The agent's own commits stay behind, because their
history may hold what the snapshot does not, such as a provisioned `.env`.
"""

from harness.core.errors import HarnessError, InputError
from harness.core.model import Model
from harness.core.secrets import mask, without_credentials
from harness.core.text import one_line
from harness.git.refs import resolve
from harness.git.runner import Git
from harness.git.trees import FileChange, changed_files, tree_of
from harness.github import pulls
from harness.github.client import blocking
from harness.github.names import parse_repository, remote_repository
from harness.github.pulls import LookupResult, PullRequest
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.review.preconditions import require_resolved
from harness.review.read import code_execution_warnings
from harness.review.without_edits import on_committed_base
from harness.sessions.paths import ref_name
from harness.sessions.records import is_live, load_present
from harness.sessions.schema import PullOrigin, Record, Snapshot
from harness.workflows.merged_work import merged_with_all
from harness.workflows.pull_origin import remote_for
from harness.workflows.pull_request_text import default_body, default_title, linked_issue
from harness.workflows.pull_update import merged_from_target, read_open_pull, require_current
from harness.workflows.remote_branch import (
    git_for_remote,
    known_tip,
    remote_heads,
    unpublished_commits,
)
from harness.worktrees.human_edits import edits_beneath, rewritten_warning
from harness.worktrees.pull_head import followed_pull
from harness.worktrees.snapshots import capture


class PullRequestPlan(Model):
    """All that will leave this machine."""

    session: str
    request: PullRequest
    remote: str
    remote_urls: list[str]
    snapshot: Snapshot
    work: str
    """The session's tree. The snapshot's lacks any edits of the human's that it began on."""
    files: list[FileChange]
    tip: str | None
    """What the remote's branch holds now."""
    also_merged: list[str] = []
    """Further parents of the commit."""
    pushes: bool
    merged: bool = False
    """The request's `url` is that of a merged pull request, which held all of this work."""
    also_sent: list[str]
    """The human's own commits, beneath the work, that the remote lacks."""
    warnings: list[str]

    @property
    def done(self) -> bool:
        return bool(self.request.url) and not self.pushes


def plan_pull_request(
    repo: Repository,
    session: str,
    *,
    remote: str = "origin",
    repository: str | None = None,
    branch: str | None = None,
    base: str | None = None,
    title: str | None = None,
    body: str | None = None,
    draft: bool = False,
) -> PullRequestPlan:
    """Only reads, here and on GitHub."""
    repo.require_human("open a pull request")
    record, git = load_present(repo, session), git_for_remote(repo)
    snapshot, work, warnings = _work(repo, record)
    if not (files := changed_files(git, snapshot.fork, snapshot.tree)):
        raise HarnessError(
            "no_changes", f"session {session} has changed nothing", "there is nothing to propose"
        )
    if (pull := followed_pull(record)) and not branch:
        if repository or base or draft or body is not None or remote != "origin":
            raise InputError(
                "usage",
                f"session {session} pushes to pull request #{pull.number}, so only --title applies",
                "to open another pull request, add --branch NAME",
            )
        return _plan_update(git, record, pull, snapshot, work, files, warnings, title)
    urls = git.maybe("remote", "get-url", "--push", "--all", "--", remote)
    if not urls:
        raise InputError("invalid_input", f"there is no remote named {remote}", "name one with --remote")
    asked = _request_as_typed(
        git, record, remote, repository, branch or record.pushed_as or record.branch, base
    )
    heads = remote_heads(git, urls.split("\n")[0])
    issue = linked_issue(git, record, asked.api_url)
    found = blocking(pulls.look_up(asked, issue=issue, pushed_as={*record.pull_requests, asked.branch}))
    request = found.request
    pushed = resolve(git, ref_name(session, "pushed"))
    if merged := None if request.url else merged_with_all(git, record, snapshot, found, pushed):
        request.number, request.url, request.branch = merged.number, merged.url, merged.branch
        tip = merged.commit
    else:
        tip = known_tip(git, session, snapshot, remote, request.branch, heads)
    if issue and issue[0].same_as(asked.repository):
        issue = request.repository, issue[1]
    if not request.from_fork and request.base not in heads:
        raise InputError(
            "invalid_input",
            f"{remote} has no branch {request.base} to merge into",
            f"push it first, or choose another: gz-ia session pr {session} --base BRANCH",
        )
    if request.branch == request.base and not request.from_fork:
        raise InputError("invalid_input", f"{request.base} is the base", "give --branch another name")
    request.title = mask(one_line(title or "", 256) or request.title or default_title(record))
    request.body = mask(default_body(record, issue, request.repository) if body is None else body)
    request.draft = draft
    return PullRequestPlan(
        session=session,
        request=request,
        remote=remote,
        remote_urls=without_credentials(urls).split("\n"),
        snapshot=snapshot,
        work=work,
        files=files,
        tip=tip,
        merged=bool(merged),
        pushes=not tip or tree_of(git, tip) != snapshot.tree,
        also_sent=unpublished_commits(git, snapshot.fork, remote, heads),
        warnings=[
            *warnings,
            *code_execution_warnings(files),
            *_warnings(asked, found, remote, named=bool(repository)),
        ],
    )


def _plan_update(
    git: Git,
    record: Record,
    pull: PullOrigin,
    snapshot: Snapshot,
    work: str,
    files: list[FileChange],
    warnings: list[str],
    title: str | None,
) -> PullRequestPlan:
    """One more commit on the branch of the pull request that the session began from."""
    api_url = load_config(None).github.api_url
    found, source = read_open_pull(api_url, record.id, pull)
    remote = remote_for(git, api_url, source)
    urls = git.maybe("remote", "get-url", "--push", "--all", "--", remote) or remote
    tip = require_current(
        git, record.id, pull, snapshot, remote_heads(git, urls.split("\n")[0]).get(source.branch)
    )
    request = PullRequest(
        api_url=api_url,
        repository=found.target.repository,
        source=source.repository,
        branch=source.branch,
        base=found.target.branch,
        title=mask(one_line(title or "", 256) or default_title(record)),
        number=pull.number,
        url=found.url,
    )
    if request.from_fork and not found.maintainers_may_push:
        warnings.append(f"{found.author} does not allow edits by maintainers, so the push may be refused")
    return PullRequestPlan(
        session=record.id,
        request=request,
        remote=remote,
        remote_urls=without_credentials(urls).split("\n"),
        snapshot=snapshot,
        work=work,
        files=files,
        tip=tip,
        also_merged=merged_from_target(git, snapshot, tip, found.target.branch),
        pushes=tree_of(git, tip) != snapshot.tree,
        also_sent=[],
        warnings=[*warnings, *code_execution_warnings(files)],
    )


def _work(repo: Repository, record: Record) -> tuple[Snapshot, str, list[str]]:
    captured = capture(repo, record)
    require_resolved(repo, record, captured)
    snapshot, warnings = captured.whole(record.id), [*record.warnings, *captured.warnings]
    if is_live(repo, record.id):
        warnings.append("the agent is still running; what it does from now on is not sent")
    if not record.reviewed or record.reviewed.tree != snapshot.tree:
        warnings.append(f"you have not reviewed the work as it is now: gz-ia session diff {record.id}")
    if edits_beneath(repo.git, record, snapshot.fork):
        warnings.append("the work began on uncommitted edits of yours, which are no part of it")
    warnings += rewritten_warning(repo.git, record, snapshot.fork)
    return on_committed_base(repo, record, snapshot), snapshot.tree, warnings


def _request_as_typed(
    git: Git, record: Record, remote: str, repository: str | None, branch: str, base: str | None
) -> PullRequest:
    if git.maybe("check-ref-format", f"refs/heads/{branch}") is None:
        raise InputError("invalid_input", f"{branch!r} cannot name a branch", "give --branch another name")
    api_url = load_config(None).github.api_url
    named = parse_repository(repository, api_url) if repository else None
    try:
        source = remote_repository(git, remote, api_url)
    except InputError as error:
        if not named:
            error.hints = [f"name the repository: gz-ia session pr {record.id} --repo OWNER/REPO"]
            raise
        source = named
    tracked = (record.base.tracks or "").split("/", 2)
    if not base and tracked[1:2] in (["heads"], ["remotes"]):
        base = tracked[2] if tracked[1] == "heads" else tracked[2].partition("/")[2]
    return PullRequest(api_url=api_url, repository=named or source, source=source, branch=branch, base=base)


def _warnings(asked: PullRequest, found: LookupResult, remote: str, *, named: bool) -> list[str]:
    request, warnings = found.request, []
    if not asked.source.same_as(request.source):
        warnings.append(f"{asked.source} is now {request.source}; tell git: git remote set-url {remote} URL")
    if not request.url:
        warnings += [
            f"{pull.url}, from {pull.branch}, was {'merged' if pull.merged_at else 'closed'} earlier"
            for pull in found.closed[:1]
        ]
        if found.parent and not named:
            warnings.append(f"{request.repository} is a fork; to propose upstream, add --repo {found.parent}")
    return warnings
