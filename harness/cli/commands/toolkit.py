"""`toolkit`: list, show, new, add, update and remove."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, Yes, confirm
from harness.core import output
from harness.core.errors import HarnessError
from harness.core.text import one_line
from harness.project.repository import Repository, find_repository

if TYPE_CHECKING:
    from harness.workflows.toolkit_clones import CloneResult
    from harness.workflows.toolkits import ToolkitReport

Name = Annotated[str, typer.Argument(metavar="NAME", help="The toolkit's name.")]
Ref = Annotated[str | None, typer.Option("--ref", metavar="REF", help="A branch, a tag or a commit.")]

_OWNERS = {"team": "the team's", "user": "yours", "cloned": "cloned"}
_BYTES_IN_A_TOKEN = 4


def _repository() -> Repository | None:
    """The user's own toolkits need none."""
    try:
        return find_repository()
    except HarnessError as error:
        if error.kind != "no_repository":
            raise
        return None


def list_(json: Json = False) -> None:
    """List the team's toolkits and yours.

    Examples:
      gz-ia toolkit list
    """
    from harness.workflows.toolkits import list_toolkits

    reports = list_toolkits(_repository())
    if json:
        output.print_json({"toolkits": reports})
    elif not reports:
        output.say("There are no toolkits.")
        output.hint("make one: gz-ia toolkit new NAME")
    else:
        rows = [((r.name, "bold"), _OWNERS[r.owner], _state(r), r.description) for r in reports]
        output.table(("NAME", "WHOSE", "STATE", "DESCRIPTION"), rows)
        for warning in dict.fromkeys(w for r in reports for w in filter(None, [r.error, *r.warnings])):
            output.warn(warning)


def _state(report: "ToolkitReport") -> output.Span:
    if report.error:
        return "broken", "red"
    if not report.trusted:
        return "needs trust", "yellow"
    return ("in every run", "green") if report.configured else "ready"


def show(name: Name, json: Json = False) -> None:
    """Show what an agent would get from a toolkit and those that it includes, and its size.

    It starts none of the toolkit's programs.

    Examples:
      gz-ia toolkit show house-style
    """
    from harness.workflows import toolkits

    report = toolkits.show(_repository(), name)
    if json:
        output.print_json(report)
        return
    print_summary(report, err=False)
    if report.instructions:
        output.say(("\nThe text that it adds:\n", "bold"))
        output.say(report.instructions)
    if not report.trusted:
        output.hint("before a run can use it: gz-ia trust")


def print_summary(report: "ToolkitReport", *, err: bool = True) -> None:
    """Whatever a toolkit runs is shown whole, since the human decides on it."""
    output.say((report.name, "bold"), f"  {one_line(report.description)}".rstrip(), err=err)
    tokens = report.size // _BYTES_IN_A_TOKEN
    rows = [
        ("folder", f"{report.path} ({_OWNERS[report.owner]})"),
        ("from", report.commit and f"{report.url} at {report.commit[:8]}"),
        ("includes", ", ".join(report.includes)),
        ("text", report.size and f"{report.size:,} bytes, about {tokens:,} tokens in each request"),
        ("skills", ", ".join(skill.name for skill in report.skills)),
    ]
    for program in report.programs:
        rows.append((program.kind, f"{program.name}: {program.target}"))
        rows += [("", f"  with {name}={value}") for name, value in program.env.items()]
        rows += [("", f"  gets the secret {name}") for name in program.secrets]
    output.table((), [((f"  {label}", "dim"), value) for label, value in rows if value], err=err)
    for warning in report.warnings:
        output.warn(warning)


def new(
    name: Name,
    user: Annotated[
        bool, typer.Option("--user", help="Make it in your own folder, for all projects.")
    ] = False,
    json: Json = False,
) -> None:
    """Make a small working toolkit in .harness/toolkits, for you to edit.

    Examples:
      gz-ia toolkit new house-style
      gz-ia toolkit new mine --user
    """
    from harness.workflows.toolkits import make_example

    report, created = make_example(_repository() if user else find_repository(), name, personal=user)
    if json:
        output.print_json({**dict(report), "created": created})
    elif created:
        output.done(f"made {report.path}")
        output.hint(f"edit its files, then: gz-ia new -T {name}")
    else:
        output.say(f"{report.path} exists already")


def add(
    url: Annotated[str, typer.Argument(metavar="URL", help="A git repository that is a toolkit.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="By default, the repository's name.")
    ] = None,
    ref: Ref = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Clone a toolkit into your own folder, pinned to a commit.

    If it has servers or commands, or includes other toolkits, this shows them and asks first.

    Examples:
      gz-ia toolkit add https://github.com/acme/house-style
      gz-ia toolkit add git@github.com:acme/tools.git --name acme --ref v2
    """
    from harness.workflows import toolkit_clones

    def agree(offered: "CloneResult") -> None:
        print_summary(offered.toolkit)
        if offered.toolkit.programs or offered.toolkit.includes:
            confirm("Add it, and let it run these with your rights?", yes=yes)

    result = toolkit_clones.add(_repository(), url, name, ref, agree)
    _report_clone(result, "added", json)
    if result.changed and not json:
        output.hint(f"use it: gz-ia new -T {result.toolkit.name}")


def update(name: Name, ref: Ref = None, yes: Yes = False, json: Json = False) -> None:
    """Show what has changed in a cloned toolkit's repository, and take it if you agree.

    Examples:
      gz-ia toolkit update house-style
      gz-ia toolkit update acme --ref v3
    """
    from harness.workflows import toolkit_clones

    def agree(offered: "CloneResult") -> None:
        for line in offered.patch.split("\n"):
            output.tell((line, {"+": "green", "-": "red", "@": "cyan", "d": "bold"}.get(line[:1], "")))
        output.tell()
        print_summary(offered.toolkit)
        runs = ", and let it run these with your rights" if offered.toolkit.programs else ""
        confirm(f"Take this{runs}?", yes=yes)

    _report_clone(toolkit_clones.update(_repository(), name, ref, agree), "updated", json)


def _report_clone(result: "CloneResult", verb: str, json: bool) -> None:
    toolkit = result.toolkit
    if json:
        output.print_json({**dict(toolkit), "changed": result.changed, "patch": result.patch})
    elif result.changed:
        output.done(f"{verb} {toolkit.name}, at {toolkit.commit:.8}")
    else:
        output.say(f"{toolkit.name} is at {toolkit.commit:.8} already")


def remove(name: Name, yes: Yes = False, json: Json = False) -> None:
    """Remove a toolkit from your own folder. Its files are moved aside, not deleted.

    Examples:
      gz-ia toolkit remove house-style
    """
    from harness.workflows import toolkits

    toolkit = toolkits.removable(_repository(), name)
    if toolkit and toolkit.owner == "user":
        confirm(f"Remove {toolkit.folder}, which is your own work?", yes=yes)
    kept = toolkit and toolkits.remove(toolkit)
    if json:
        output.print_json({"name": name, "removed": bool(kept), "moved_to": kept})
    elif kept:
        output.done(f"removed {name}; its files are in {kept}")
    else:
        output.say(f"There is no toolkit {name}, so nothing was removed.")
