"""`session pr`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.changes import print_files
from harness.cli.commands.github import agree
from harness.cli.common import Json, SessionId, Yes, open_session
from harness.core import output
from harness.core.errors import InputError, listing
from harness.core.text import one_line, plural

if TYPE_CHECKING:
    from harness.github.pull_status import PullStatus
    from harness.workflows.pull_request import PullRequestPlan

_MARKS = {"passed": ("✓ ", "green"), "failed": ("✗ ", "red"), "pending": ("● ", "yellow")}


def pr(
    session: SessionId = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="By default, the issue's title or the task.")
    ] = None,
    body: Annotated[
        str | None, typer.Option(metavar="TEXT", help="By default, the agent's last message.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="By default, the branch that the session began from.")
    ] = None,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="Push under this name.")] = None,
    remote: Annotated[str, typer.Option(metavar="NAME", help="The git remote to push to.")] = "origin",
    repository: Annotated[
        str | None,
        typer.Option(
            "--repo", metavar="OWNER/REPO", help="Open it here, if the remote is a fork or a mirror."
        ),
    ] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Open it as a draft.")] = False,
    status: Annotated[
        bool, typer.Option("--status", help="Send nothing: show its state, checks and comments.")
    ] = False,
    limit: Annotated[
        int, typer.Option(metavar="N", help="With --status, at most N checks and N comments.")
    ] = 100,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Show exactly what will be sent, then push the work and open a pull request.

    The work, committed or not, becomes one commit. Repeat the command to push what has changed since.
    A session made with --pr pushes to that pull request.
    It needs GZ_IA_GITHUB_WRITE_TOKEN, and pushes with your own git credentials.

    Examples:
      gz-ia session pr fix-login
      gz-ia session pr fix-login --draft --repo upstream/project
      gz-ia session pr fix-login --status
    """
    from harness.workflows.pull_push import open_pull_request
    from harness.workflows.pull_request import plan_pull_request

    repo, session = open_session(session, exact=yes)
    if status:
        from harness.workflows.pull_feedback import pull_status

        if title or body or base or branch or repository or draft or remote != "origin":
            raise InputError("usage", "--status only reads", "leave out the options for sending")
        found = pull_status(repo, session, limit)
        output.print_json(found) if as_json else _show_status(session, found)
        return
    plan = plan_pull_request(
        repo,
        session,
        remote=remote,
        repository=repository,
        branch=branch,
        base=base,
        title=title,
        body=body,
        draft=draft,
    )
    if not plan.done:
        _show(plan)
        agree("Send it?", plan.request.journal("pull_request", (repo, session)), yes=yes)
    opened = open_pull_request(repo, plan)
    if as_json:
        output.print_json(opened)
    elif plan.merged:
        output.say(f"{opened.url} was merged with this work, so nothing was sent.")
    elif plan.done:
        output.say(f"{opened.url} already has this work.")
    else:
        output.done(f"{'Opened' if opened.created else 'Updated'} {opened.url or 'the pull request'}")


def _show_status(session: str, status: "PullStatus") -> None:
    from harness.github.writes import quoted
    from harness.workflows.pull_feedback import heading

    output.say((f"#{status.number} {status.state}", "bold"), f"  {status.url}")
    for check in status.checks:
        output.say(_MARKS[check.state], check.name)
        if check.state == "failed":
            output.say(quoted(f"{check.text}\n{check.url or ''}".strip() or "no details"))
    for comment in status.comments:
        output.say("\n", (one_line(heading(comment), 200), "bold"))
        if comment.text:
            output.say(quoted(comment.text))
    if not (status.checks or status.comments):
        output.say(("It has no checks and no comments.", "dim"))
    for warning in status.warnings:
        output.warn(warning)
    if status.truncated:
        output.note("there is more on GitHub; these are the failing checks first, and the newest comments")
    if status.state == "merged":
        output.hint("remove the session, if it holds nothing newer: gz-ia session prune")
    elif status.state != "closed" and (status.comments or status.outcome == "failed"):
        output.hint(f"hand this to its agent: gz-ia session resume {session} --feedback")


def _show(plan: "PullRequestPlan") -> None:
    from harness.github.writes import account_label, quoted

    request = plan.request
    if plan.pushes:
        place = (
            request.source if plan.remote in plan.remote_urls else plan.remote
        )  # a fork may have no remote
        output.tell((f"Push to {request.branch} on {place}", "bold"), f" ({', '.join(plan.remote_urls)})")
        output.tell(
            f'One commit, "{request.title}". The branch then changes {plural(len(plan.files), "file")}:'
        )
    else:
        output.tell((f"{request.branch} is on {plan.remote} already", "bold"), ", with these changes:")
    print_files(plan.files, err=True)
    if request.url:
        output.tell(f"This updates {request.url}, whose title and text stay as they are.")
    else:
        kind = "Draft pull request" if request.draft else "Pull request"
        output.tell(
            (f"\n{kind} in {request.repository}", "bold"),
            f", {request.head} into {request.base}, as {account_label(request.account)}:",
        )
        output.tell(quoted(f"{request.title}\n\n{request.body}".strip()))
    if plan.pushes and plan.also_sent:
        count = plural(len(plan.also_sent), "commit")
        output.warn(listing(f"this also sends {count} of yours that {plan.remote} lacks:", plan.also_sent))
    for warning in plan.warnings:
        output.warn(warning)
