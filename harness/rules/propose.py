"""The rules to keep when the human answers "always"."""

import os
import re
from dataclasses import replace

from drivers import Call
from harness.core.errors import InputError
from harness.rules.decide import Rules, Step, decide, rule_for, steps
from harness.rules.hosts import rule_for_host
from harness.rules.paths import Worktree
from harness.rules.shell import NotUnderstood, Words, every_command
from harness.rules.syntax import CHECK, EDITS, READ_ONLY, TOOL, Rule, parse_rule, spell

# Only these get a wildcard. No list of shells, interpreters and command runners could be complete.
_EVERYDAY = re.compile(
    r"((uv|poetry) run |python[\d.]* -m |npx |bundle exec )?"
    r"(pytest|unittest|mypy|pyright|ruff (check|format)|black|flake8|pylint|tsc|eslint|prettier|jest|vitest"
    r"|mocha|rspec|rubocop|phpunit)"
    r"|(npm|pnpm|yarn|dotnet|swift|mix) test|cargo (test|check|build|clippy|fmt)|go (test|build|vet)"
    r"|git (add|commit)"
)
_LONGEST = 200  # characters; a longer command will not come again


def propose(call: Call, rules: Rules, worktree: Worktree) -> list[str]:
    """What to add to `rules` so that they allow the call. Nothing, if no rule can."""
    try:
        proposed = [parse_rule(text) for text in dict.fromkeys(_candidates(call, rules, worktree))]
    except (NotUnderstood, InputError, OSError, ValueError):
        return []
    if decide(call, replace(rules, allow=(*rules.allow, *proposed)), worktree).decision != "allow":
        return []
    return [rule.text for rule in proposed]


def propose_denial(call: Call, rules: Rules, worktree: Worktree) -> list[str]:
    """Deny rules for the call's exact commands, or its tool. No rule names one file, so an edit gets none."""
    try:
        proposed = [parse_rule(text) for text in dict.fromkeys(_to_deny(call, rules, worktree))]
    except (NotUnderstood, InputError, OSError, ValueError):
        return []
    if any(len(rule.text) > _LONGEST for rule in proposed):
        return []
    denied = decide(call, Rules(deny=tuple(proposed)), worktree).decision == "deny"
    return [rule.text for rule in proposed] if denied else []


def why_not(call: Call, rules: Rules, worktree: Worktree) -> str:
    """Why `propose` has nothing."""
    try:
        proposed = map(parse_rule, _candidates(call, rules, worktree))
        return decide(call, replace(rules, allow=(*rules.allow, *proposed)), worktree).reason
    except (NotUnderstood, InputError, OSError, ValueError) as why:
        return str(why)


def _to_deny(call: Call, rules: Rules, worktree: Worktree) -> list[str]:
    if call.host:
        return _candidates(call, rules, worktree)
    if call.command is None:
        return [TOOL + call.mcp_tool] if call.mcp_tool and "*" not in call.mcp_tool else []
    try:
        found = steps(call.command, frozenset([worktree.folder(call.folder)]), worktree)
        commands = [step.words for step in found]
    except NotUnderstood:
        commands = [words for words in every_command(call.command) if words and words[0] != "cd"]
    # In `git status && git push`, it is not the first that the human objects to.
    harmless, root = replace(rules, allow=(*rules.allow, Rule(READ_ONLY))), frozenset([worktree.root])
    unwanted = [words for words in commands if not _covers(harmless, Step(words, root), worktree)]
    return [spell(words) for words in unwanted or commands]


def _candidates(call: Call, rules: Rules, worktree: Worktree) -> list[str]:
    if call.host:
        host, _, port = call.host.rpartition(":")
        return [rule_for_host(host, int(port))]
    if call.command is None:
        # A server chooses its tools' names, and must not choose a wildcard.
        return [TOOL + call.mcp_tool] if call.mcp_tool and "*" not in call.mcp_tool else [EDITS]
    folder = worktree.folder(call.folder)
    if folder == worktree.root and call.command.strip() in rules.checks:
        return [CHECK]
    found = list(steps(call.command, frozenset([folder]), worktree))
    missing = [step for step in found if not _covers(rules, step, worktree)]
    # If all is allowed by now, the same answer is given again, so that repeating it is safe.
    return [_candidate(step, rules, worktree) for step in missing or found] or [READ_ONLY]


def _candidate(step: Step, rules: Rules, worktree: Worktree) -> str:
    for group in (READ_ONLY, CHECK):
        if _covers(replace(rules, allow=(Rule(group),)), step, worktree):
            return group
    text = spell(start, wildcard=True) if (start := everyday_start(step.words)) else spell(step.words)
    if len(text) > _LONGEST:
        raise NotUnderstood("it is too long")
    return text


def everyday_start(words: Words) -> Words:
    """The words up to the name of an everyday tool, such as `CI=1 .venv/bin/python -m pytest`."""
    at = next((at for at, word in enumerate(words) if "=" not in word), 0)
    for end in range(at + 1, min(len(words), at + 4) + 1):
        named = (os.path.basename(words[at]), *words[at + 1 : end])
        if _EVERYDAY.fullmatch(spell(named)):
            return words[:end]
    return ()


def _covers(rules: Rules, step: Step, worktree: Worktree) -> bool:
    try:
        return bool(rule_for(step, rules, worktree))
    except NotUnderstood:
        return False
