"""Apply the rules in force to the calls made in one worktree."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from drivers import Call
from harness.project.config import Config
from harness.project.repository import Repository
from harness.rules.decide import Rules, Verdict, decide
from harness.rules.paths import Worktree
from harness.rules.propose import propose, propose_denial, why_not
from harness.rules.shell import load_parser
from harness.rules.syntax import parse_rule
from harness.sessions.paths import worktree_path
from harness.sessions.rules import Effect, in_force
from harness.sessions.schema import Record
from harness.worktrees.locate import find_admin_dir


class ApprovalRules:
    """Without a record, they apply to the human's checkout. Kept rules are read anew for each call."""

    def __init__(self, repo: Repository, config: Config, record: Record | None) -> None:
        self._repo, self._config, self._record = repo, config, record

    def current(self) -> Rules:
        entries = in_force(self._repo, self._config, self._record.id if self._record else None)
        checks = [] if "check" in self._config.untrusted else self._config.check
        return Rules(
            allow=tuple(parse_rule(entry.rule) for entry in entries if entry.effect == "allow"),
            deny=tuple(parse_rule(entry.rule) for entry in entries if entry.effect == "deny"),
            checks=tuple(check.strip() for check in checks),
        )

    def prepare(self) -> None:
        """Do now what would slow the first call down. Without rules, there is nothing to do."""
        if replace(self.current(), checks=()) != Rules():
            load_parser()
            _ = self.worktree

    def decide(self, call: Call) -> Verdict:
        rules = self.current()
        if not (rules.allow or rules.deny):
            return Verdict("ask", None, "there are no rules")
        return decide(call, rules, self.worktree)

    def propose(self, call: Call, effect: Effect = "allow") -> list[str]:
        return (propose if effect == "allow" else propose_denial)(call, self.current(), self.worktree)

    def why_not(self, call: Call) -> str:
        return why_not(call, self.current(), self.worktree)

    @cached_property
    def worktree(self) -> Worktree:
        repo, record = self._repo, self._record
        named = repo.git.maybe("config", "--type=path", "core.hooksPath")
        hooks = Path(named) if named else None
        if not record:
            return Worktree(repo.checkout, repo.git_dir, hooks)
        git_dir = find_admin_dir(repo, record) or repo.common_dir / "worktrees" / record.id
        on_host = record.placement.worktree if record.placement else None
        return Worktree(worktree_path(repo, record), git_dir, hooks, on_host)
