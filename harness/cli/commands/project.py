"""`init` and `trust`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, Yes, can_ask, confirm
from harness.core import output
from harness.core.errors import HarnessError
from harness.project.repository import Repository, find_repository

if TYPE_CHECKING:
    from harness.sessions.rules import RuleEntry
    from harness.workflows.project import Initialised, ProposedSetting
    from harness.workflows.toolkits import ToolkitReport


def init(
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Take those five proposals without asking.")
    ] = False,
    json: Json = False,
) -> None:
    """Look at the project, and propose its set-up.

    It proposes .worktreeinclude, setup, check, where worktrees go and, in a large repository, a spare one.
    It keeps what the files already say.
    On a terminal, and without --yes, it then offers a toolkit made from the repository's .mcp.json and
    skills, and approval rules and the strict sandbox, which stay yours alone.
    Without a terminal or --yes, it only writes a commented .harness/config.toml.

    Examples:
      gz-ia init
      gz-ia init --yes
    """
    from harness.workflows.project import TAKEN_BY_YES, init_project

    def agrees(proposal: "ProposedSetting") -> bool:
        return proposal.key in TAKEN_BY_YES if yes else can_ask() and _ask(proposal)

    repo = find_repository()
    result = init_project(repo, agrees)
    toolkit = _offer_toolkit(repo) if can_ask() and not yes else None
    rules = _offer_rules(repo) if can_ask() and not yes else []
    if can_ask() and not yes:
        _offer_strict(repo)
    if json:
        output.print_json({**dict(result), "toolkit": toolkit, "rules": rules})
        return
    _report(result)
    if toolkit:
        output.done(f"wrote {toolkit}, which every run now gets")
    if rules:
        output.done(f"kept for this repository: {', '.join(f'{each.effect} {each.rule}' for each in rules)}")
    if left := [] if yes or can_ask() else [p.key for p in result.proposals if p.key in TAKEN_BY_YES]:
        output.hint(f"to set up {', '.join(left)}, run it on a terminal, or: gz-ia init --yes")
    if result.untrusted:
        output.hint(
            f"the file already set {', '.join(result.untrusted)}; to read and accept that: gz-ia trust"
        )
    accepted = {proposal.key for proposal in result.proposals if proposal.accepted}
    if "check" in accepted and accepted & {"setup", ".worktreeinclude"}:
        output.hint("see that this works: gz-ia new --name trial --no-start && gz-ia check trial")
    if result.written:
        output.hint("start an agent: gz-ia new")


def _ask(proposal: "ProposedSetting") -> bool:
    import questionary
    from prompt_toolkit.output import create_output

    output.tell((proposal.key, "bold"), (f": {proposal.reason}", "dim"))
    for line in _lines(proposal):
        output.tell("  ", (line, "cyan"))
    answer = questionary.confirm(proposal.question, output=create_output(sys.stderr)).unsafe_ask()
    output.tell()
    return bool(answer)


def _offer_toolkit(repo: Repository) -> Path | None:
    import questionary
    from prompt_toolkit.output import create_output

    from harness.cli.commands.toolkit import print_summary
    from harness.workflows.first_toolkit import offer_toolkit

    def agrees(report: "ToolkitReport", sources: list[str]) -> bool:
        output.tell(("toolkit", "bold"), (f": only some agents read {', '.join(sources)}", "dim"))
        print_summary(report)
        question = f"Make it{', trust it,' if report.programs else ''} and give it to every agent?"
        prompt = questionary.confirm(question, default=not report.programs, output=create_output(sys.stderr))
        answer = prompt.unsafe_ask()
        output.tell()
        return bool(answer)

    try:
        return offer_toolkit(repo, agrees)
    except HarnessError as error:
        output.warn(f"no toolkit was made: {error.with_hints}")
        return None


def _offer_rules(repo: Repository) -> list["RuleEntry"]:
    """Returns those that were kept."""
    import questionary
    from prompt_toolkit.output import create_output

    from harness.sessions.rules import kept
    from harness.workflows import first_rules

    before = kept(repo, None)
    for offer in first_rules.offers(repo):
        output.tell(("approval rules", "bold"), (f": {offer.reason}", "dim"))
        for effect, rules in (("allow", offer.allow), ("deny", offer.deny)):
            for rule in rules:
                output.tell(f"  {effect} ", (rule, "cyan"))
        if offer.warning:
            output.warn(offer.warning)
        question = "Keep for this repository, for you alone?"
        if questionary.confirm(
            question, default=not offer.runs_code, output=create_output(sys.stderr)
        ).unsafe_ask():
            first_rules.keep(repo, offer)
        output.tell()
    return [entry for entry in kept(repo, None) if entry not in before]


def _offer_strict(repo: Repository) -> None:
    import questionary
    from prompt_toolkit.output import create_output

    from harness.workflows import strict

    def agrees(question: str) -> bool:
        answer = questionary.confirm(question, default=False, output=create_output(sys.stderr)).unsafe_ask()
        output.tell()
        return bool(answer)

    if strict.can_offer(repo):
        output.tell(("strict sandbox", "bold"), (": hides your files, keys and network from agents", "dim"))
        if agrees("Use it for every new session, in your own config.toml?"):
            strict.add_to_own_file(sandbox="strict")
    if rules := strict.registry_rules_to_offer(repo):
        output.tell(("package hosts", "bold"), (": those that your pip and npm settings name", "dim"))
        for rule in rules:
            output.tell("  allow ", (rule, "cyan"))
        if agrees("Let strict sessions reach them, in your own config.toml?"):
            strict.add_to_own_file(allow=rules)


def _lines(proposal: "ProposedSetting") -> list[str]:
    return proposal.value if isinstance(proposal.value, list) else [str(proposal.value)]


def _report(result: "Initialised") -> None:
    from harness.project.config import TEAM_FILE

    if not result.written:
        output.say(
            f"{result.path} exists already", "" if result.proposals else ", and there is nothing to add"
        )
    for name in result.written:
        output.done(f"wrote {result.path.removesuffix(TEAM_FILE)}{name}")
    accepted = (proposal for proposal in result.proposals if proposal.accepted)
    output.table((), [((f"  {p.key}", "dim"), line) for p in accepted for line in _lines(p)])


def trust(yes: Yes = False, json: Json = False) -> None:
    """Read and accept what .harness/config.toml runs, places outside the repository, or loosens.

    Also the servers and commands of the team's toolkits. Needed again after each change to those keys, or to
    any file of such a toolkit.

    Examples:
      gz-ia trust
    """
    from json import dumps

    from harness.cli.commands.toolkit import print_summary
    from harness.project import config
    from harness.project.trust import accept
    from harness.toolkits import trust as toolkit_trust
    from harness.workflows.toolkits import waiting_for_trust

    repo = find_repository()
    repo.require_human("trust the configuration")
    found = config.load_config(repo)
    if pending := {key: value for key, value in found.risky.items() if key in found.untrusted}:
        output.tell(f"{config.TEAM_FILE} sets:")
        for key, value in pending.items():
            output.tell("  ", (key, "bold"), f" = {dumps(value, ensure_ascii=False)}")
    waiting, warnings = waiting_for_trust(repo)
    for warning in warnings:
        output.warn(warning)
    for toolkit, report in waiting:
        print_summary(report)
        for name in toolkit.changed:
            output.tell((f"  changed: {name}", "yellow"))
    toolkits = [report.name for _, report in waiting]
    if pending or waiting:
        confirm("Trust all of this?" if waiting else "Trust these settings?", yes=yes)
        accept(repo, found.risky)
        toolkit_trust.accept(repo, [toolkit for toolkit, _ in waiting])
    if json:
        output.print_json({"trusted": found.risky, "toolkits": toolkits, "changed": bool(pending or waiting)})
    elif pending or waiting:
        output.done(f"trusted: {', '.join([*pending, *(f'toolkit {name}' for name in toolkits)])}")
    else:
        output.say(f"Nothing in {config.TEAM_FILE} waits for your trust, and no toolkit does.")
