"""`github issues`, `github commits` and `github comment`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from harness.cli.common import Json, Yes, confirm
from harness.core import output
from harness.core.errors import HarnessError, InputError
from harness.project.repository import find_repository

if TYPE_CHECKING:
    from harness.github.comments import Comment
    from harness.github.models import Posted
    from harness.github.writes import WriteLog

Target = Annotated[
    str | None, typer.Argument(metavar="[OWNER/REPO]", help="Or its https or ssh URL. By default, origin.")
]
Limit = Annotated[int, typer.Option(metavar="N", help="How many, from 1 to 100.")]
Format = Annotated[Literal["text", "json"], typer.Option("--output", help="json is the same as --json.")]


def issues(
    repository: Target = None, limit: Limit = 10, format: Format = "text", as_json: Json = False
) -> None:
    """List a repository's open issues, newest first, without pull requests.

    Examples:
      gz-ia github issues
      gz-ia github issues pallets/flask --limit 30 --json
    """
    from harness.github.client import blocking
    from harness.github.models import IssueQuery
    from harness.github.reads import list_open_issues

    found = blocking(list_open_issues(IssueQuery.of(repository=repository, limit=limit), human=True))
    if as_json or format == "json":
        output.print_json(found)
        return
    if found.issues:
        rows = [
            ((f"#{i.number}", "cyan"), (i.created or "")[:10], i.author or "", i.title) for i in found.issues
        ]
        output.table(("ISSUE", "OPENED", "AUTHOR", "TITLE"), rows)
    elif not found.truncated:
        output.say(f"{found.repository} has no open issues.")
    _note_more(found.truncated, limit)


def commits(
    repository: Target = None,
    limit: Limit = 10,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="From this ISO day (UTC) or timestamp.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this one.")] = None,
    last: Annotated[
        str | None, typer.Option(metavar="DUR", help="A span such as 7d, in place of dates.")
    ] = None,
    format: Format = "text",
    as_json: Json = False,
) -> None:
    """List the commits on a repository's default branch, newest first.

    Examples:
      gz-ia github commits --last 7d
      gz-ia github commits pallets/flask --since 2026-03-01 --until 2026-03-31
    """
    from harness.github.client import blocking
    from harness.github.models import CommitQuery
    from harness.github.reads import list_commits

    query = CommitQuery.of(repository=repository, limit=limit, since=since, until=until, last=last)
    found = blocking(list_commits(query, human=True))
    if as_json or format == "json":
        output.print_json(found)
        return
    if found.commits:
        rows = [
            (
                (c.sha[:8], "yellow"),
                (c.date or "")[:10],
                c.author or "",
                c.message.partition("\n")[0].rstrip(),
            )
            for c in found.commits
        ]
        output.table(("COMMIT", "DATE", "AUTHOR", "SUBJECT"), rows)
    elif not found.truncated:
        output.say(f"{found.repository} has no commits{' in that time' if since or until or last else ''}.")
    _note_more(found.truncated, limit)


def comment(
    target: Annotated[
        list[str],
        typer.Argument(metavar="[OWNER/REPO] N", help="The repository (by default, origin) and the number."),
    ],
    body: Annotated[str, typer.Option(metavar="TEXT", help="The comment, in Markdown.")],
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Comment on an issue or a pull request. Shows the exact write, then asks.

    It is sent once, with the token in GZ_IA_GITHUB_WRITE_TOKEN.

    Examples:
      gz-ia github comment octo/demo 12 --body "Fixed on main."
    """
    from harness.github.comments import draft_comment
    from harness.github.models import CommentDraft

    *named, number = target
    if named[1:]:
        raise InputError(
            "usage", "give one repository and one number", "put the comment in quotes, after --body"
        )
    _refuse_agents()
    draft = CommentDraft.of(
        repository=named[0] if named else None, number=number.removeprefix("#"), body=body
    )
    posted = post_if_agreed(draft_comment(draft), yes=yes)
    if as_json:
        output.print_json(posted)
    else:
        output.done(f"Posted {posted.url or 'the comment'}")


def post_if_agreed(draft: "Comment", *, yes: bool) -> "Posted":
    from harness.github.client import blocking
    from harness.github.comments import post_comment, with_account

    write = blocking(with_account(draft))
    output.tell(write.preview())
    agree("Post it?", write.journal(), yes=yes)
    return blocking(post_comment(write))


def agree(question: str, journal: "WriteLog", *, yes: bool) -> None:
    """Raise unless the human agrees to the write. A refusal is logged too."""
    try:
        confirm(question, yes=yes)
    except HarnessError as error:
        if error.kind == "declined":
            journal.record("rejected")
        raise


def _refuse_agents() -> None:
    try:
        repo = find_repository()
    except HarnessError:
        return  # safe outside a repository too: an agent never has the write token
    repo.require_human("write to GitHub")


def _note_more(truncated: bool, limit: int) -> None:
    if truncated:
        output.hint("the list is cut short" + ("; --limit takes up to 100" if limit < 100 else ""))
