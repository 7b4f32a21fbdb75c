"""The human's side of approval rules: list, explain, propose, keep and forget."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from drivers import Call
from harness.core.errors import InputError
from harness.core.model import Model
from harness.project.config import TEAM_FILE, load_config
from harness.project.repository import Repository
from harness.rules.decide import Verdict
from harness.rules.hosts import NET
from harness.rules.syntax import READ_ONLY, parse_rule
from harness.runs.approval_rules import ApprovalRules
from harness.sessions import rules as stored
from harness.sessions.approvals import Approval
from harness.sessions.paths import all_ids, kept_rules
from harness.sessions.records import is_live, load, load_present
from harness.sessions.rules import Effect, RuleEntry

Scope = Literal["session", "repo"]


class Proposal(Model):
    """What "always" would keep. Show all of it before `keep_always`."""

    rules: list[str]
    effect: Effect = "allow"
    scope: Scope
    session: str
    warning: str | None
    """Set if the rules would let code run unasked in a live run that has no sandbox."""


def list_rules(repo: Repository, session: str | None = None) -> list[RuleEntry]:
    """Those in force for a session, or else all of them, with every session's own."""
    entries = stored.in_force(repo, load_config(repo), session)
    for each in () if session else all_ids(repo):
        if kept_rules(repo, each).exists() and load(repo, each).state != "removed":
            entries += stored.kept(repo, each)
    return entries


def explain(repo: Repository, command: str, session: str | None = None) -> Verdict:
    """What the rules say of a command run here, or in the root if the worktree is another one.

    `net:HOST` asks about a host.
    """
    rules = ApprovalRules(repo, load_config(repo), load_present(repo, session) if session else None)
    if command.startswith(NET):
        rule = parse_rule(command)
        return rules.decide(Call(host=f"{rule.host}:{rule.port or 443}"))
    here = session == repo.inside and Path.cwd().is_relative_to(rules.worktree.root)
    return rules.decide(Call(command=command, folder=str(Path.cwd()) if here else rules.worktree.root))


def call_of(approval: Approval) -> Call | None:
    if not approval.call or approval.action:
        return None
    return Call(**{**approval.call, "edits": tuple(approval.call.get("edits", ()))})


def propose_always(
    repo: Repository, approval: Approval, scope: Scope, effect: Effect = "allow"
) -> Proposal | None:
    """None if no rule can cover the request, as with a GitHub write or a command that is not understood."""
    if not (call := call_of(approval)):
        return None
    rules = ApprovalRules(repo, load_config(repo), load_present(repo, approval.session)).propose(call, effect)
    if not rules or any("[masked " in rule for rule in rules):  # that would never match the real call
        return None
    reached = [approval.session] if scope == "session" else all_ids(repo)
    runs_code = effect == "allow" and rules != [READ_ONLY] and not call.host
    warning = unsandboxed_warning(repo, reached) if runs_code else None
    return Proposal(rules=rules, effect=effect, scope=scope, session=approval.session, warning=warning)


def unsandboxed_warning(repo: Repository, sessions: Iterable[str]) -> str | None:
    if not (unsandboxed := [id for id in sessions if _runs_unsandboxed(repo, id)]):
        return None
    return (
        f"the live run of {', '.join(unsandboxed)} has no sandbox and cannot gain one. "
        "Edits and a test command amount to running any code, with your rights"
    )


def keep_always(repo: Repository, proposal: Proposal) -> None:
    """Each live supervisor then decides the requests in its inbox that the rules cover, within a moment."""
    session = proposal.session if proposal.scope == "session" else None
    stored.keep(repo, session, proposal.rules, proposal.effect)


def forget_rule(repo: Repository, text: str, session: str | None = None) -> list[RuleEntry]:
    """Drop a kept rule from one session, or else from wherever it is kept. Returns what was dropped."""
    repo.require_human("change the approval rules")
    rule = parse_rule(text).text
    matching = [entry for entry in list_rules(repo, session) if entry.rule == rule]
    sources = ("session",) if session else ("session", "repo")
    dropped = [entry for entry in matching if entry.source in sources]
    if matching and not dropped:
        hint = {
            "user": "remove it from ~/.config/gz-ia/config.toml",
            "team": f"remove it from {TEAM_FILE}",
            "repo": "it is kept for the whole repository: leave out --session",
        }[matching[0].source]
        raise InputError("invalid_input", f"{rule} cannot be forgotten this way", hint)
    for entry in dropped:
        stored.forget(repo, entry.session, rule, entry.effect)
    return dropped


def _runs_unsandboxed(repo: Repository, session: str) -> bool:
    if not is_live(repo, session):
        return False
    record = load(repo, session)
    return record.mode == "supervised" and record.run is not None and record.run.sandbox == "off"
