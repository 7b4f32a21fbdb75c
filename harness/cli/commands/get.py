"""`session get`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.changes import print_files, totals
from harness.cli.commands.memory import offer_proposals
from harness.cli.common import Json, SessionIds, Yes, can_ask, confirm, from_root, open_sessions
from harness.cli.hunks import HunkNumbers, ask_about_hunks
from harness.core import output
from harness.core.errors import InputError
from harness.core.text import plural
from harness.project.repository import Repository

if TYPE_CHECKING:
    from harness.review.get import GetResult
    from harness.review.plan import GetPlan


def get(
    sessions: SessionIds = None,
    merge: Annotated[bool, typer.Option("--merge", help="Keep the agent's commits, under a merge.")] = False,
    no_commit: Annotated[bool, typer.Option("--no-commit", help="Only stage the changes.")] = False,
    paths: Annotated[
        list[str] | None,
        typer.Option(
            "--path", metavar="PATH", help="Only this file or folder; repeatable. The rest can follow."
        ),
    ] = None,
    hunks: HunkNumbers = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option("--exclude", metavar="PATH", help="Not this file or folder; repeatable."),
    ] = None,
    patch: Annotated[bool, typer.Option("--patch", help="Ask about each hunk.")] = False,
    message: Annotated[
        str | None, typer.Option("--message", "-m", metavar="MSG", help="The commit message.")
    ] = None,
    reviewed: Annotated[
        bool, typer.Option("--reviewed", help="Land what your last full diff showed.")
    ] = False,
    latest: Annotated[
        bool, typer.Option("--latest", help="Land what is there now, reviewed or not.")
    ] = False,
    again: Annotated[bool, typer.Option("--again", help="Also land what was got before.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would land.")] = False,
    no_check: Annotated[bool, typer.Option("--no-check", help="Skip the configured check.")] = False,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Skip the commit-msg hook.")] = False,
    rm: Annotated[bool, typer.Option("--rm", help="Remove the sessions afterwards.")] = False,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Bring sessions' work into your checkout, as one commit each.

    Shows what will land, then asks. Your unrelated changes stay as they are. Several sessions land all
    together or not at all. A conflict exits 3 and touches nothing.

    Examples:
      gz-ia session get fix-login
      gz-ia session get fix-login --path src/auth.py -m "Fix the redirect"
      gz-ia session get fix-login --hunk 1 --hunk 3
      gz-ia session get fix-login --exclude package-lock.json
      gz-ia session get api docs --merge --rm
    """
    from harness.review import get as landing
    from harness.review.numbering import choose_hunks
    from harness.review.plan import GetOptions

    for flags, both in (
        ("--merge and --no-commit", merge and no_commit),
        ("--reviewed and --latest", reviewed and latest),
        ("--hunk and --patch", hunks and patch),
        ("--hunk and --latest", hunks and latest),
        ("--hunk and --again", hunks and again),
        ("--patch and --merge", patch and merge),
        ("--patch and --reviewed", patch and reviewed),
        ("--patch and --again", patch and again),
    ):
        if both:
            raise InputError("usage", f"{flags} exclude each other", "drop one of them")
    repo, sessions = open_sessions(sessions, exact=yes)
    if (hunks or patch) and len(sessions) > 1:
        raise InputError("usage", "hunks are chosen from one session at a time", "name only one")
    if rm:
        from harness.workflows.remove import not_yet_removed

        if not (sessions := not_yet_removed(repo, sessions)):
            _report(repo, landing.GetResult(landed=False, branch=None, results=[], warnings=[]), None, json)
            return
    options = GetOptions(
        kind="merge" if merge else "staged" if no_commit else "squash",
        paths=[from_root(repo, path) for path in paths or ()],
        hunks=choose_hunks(repo, sessions[0], hunks or ()),
        exclude=[from_root(repo, path) for path in exclude or ()],
        message=message,
        version="reviewed" if reviewed else "latest" if latest else None,
        again=again,
        check=not no_check,
        verify=not no_verify,
    )
    if patch:
        options = replace(options, paths=(), exclude=(), hunks=ask_about_hunks(repo, sessions[0], options))
    plan = landing.preview_get(repo, sessions, options)
    result = landing.describe_plan(plan)
    if not (json and (yes or dry_run)):
        _print_preview(plan, err=not dry_run)
    if dry_run and plan.lands:
        if json:
            output.print_json(result)
        return
    if plan.lands:
        confirm(f"{'Stage this in' if no_commit else 'Land this on'} {plan.branch}?", yes=yes)
        result = landing.get(repo, plan, output.tell)
    if rm and not dry_run:
        from harness.workflows.remove import remove_landed

        remove_landed(repo, result, output.tell)
    _report(repo, result, plan, json)
    if not (json or dry_run):
        offer_proposals(repo, sessions, ask=can_ask() and not yes)


def _print_preview(plan: "GetPlan", *, err: bool) -> None:
    for step in plan.steps:
        if step.files:
            output.say((step.record.id, "bold"), f" -> {plan.branch}: {totals(step.files)}", err=err)
            print_files(step.files, err=err)
    for warning in plan.warnings:
        output.warn(warning)


def _report(repo: Repository, result: "GetResult", plan: "GetPlan | None", json: bool) -> None:
    from harness.review.hints import get_refusal
    from harness.review.plan import GetOptions

    if json:
        output.print_json(result)
        return
    if plan is None:
        output.say("Nothing to get: already landed and removed.")
        return
    for got, step in zip(result.results, plan.steps, strict=True):
        count = plural(len(got.files), "file")
        if got.files:
            where = f"landed on {result.branch} as {got.commit[:8]}" if got.commit else "staged"
            output.done(f"{got.session}: {count} {where}")
            if step.taken != step.snapshot.tree and got.session not in result.removed:
                output.hint(f"see what is left: gz-ia session diff {got.session} --hunks")
                output.hint(f"or drop it: gz-ia session discard {got.session}")
        elif plan.staged:
            output.say(
                f"{got.session}: nothing to get; its work is in your checkout, waiting for your commit"
            )
        else:
            output.say(f"{got.session}: nothing to get")
            reverted = step.record.landings and not (plan.options.again or plan.options.is_partial)
            if (
                reverted
                and got.session not in result.removed
                and not get_refusal(repo, [got.session], GetOptions(again=True))
            ):
                output.hint(f"if you have reverted its work since: gz-ia session get {got.session} --again")
    for session in result.removed:
        output.done(f"{session}: removed")
    for warning in result.warnings:
        if warning not in plan.warnings:
            output.warn(warning)
