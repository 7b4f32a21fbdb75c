"""`session pr`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.changes import print_files
from harness.cli.commands.github import agree
from harness.cli.common import Json, SessionId, Yes, open_session
from harness.core import output
from harness.core.errors import listing
from harness.core.text import plural

if TYPE_CHECKING:
    from harness.workflows.pull_request import PullRequestPlan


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
    """
    from harness.workflows.pull_request import open_pull_request, plan_pull_request

    repo, session = open_session(session, exact=yes)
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
