"""What the rules say of one call. Whatever is not understood is asked."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from typing import Literal

from drivers import Call
from harness.rules.paths import Worktree, split_git
from harness.rules.read_only import paths_read
from harness.rules.shell import NotUnderstood, Words, every_command, parse
from harness.rules.syntax import CHECK, EDITS, READ_ONLY, Rule, spell

_SHELLS = ("bash", "sh", "zsh", "dash")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
# These run a command that is somewhere among their arguments.
_RUNNERS = {
    *("sudo", "doas", "env", "command", "builtin", "exec", "time", "timeout", "nice", "nohup", "setsid"),
    *("stdbuf", "xargs", "find", "watch", "npx", "uv", "uvx", "poetry", "bundle"),
}
_DEEPEST = 4  # shells within shells
_MOST_RUNNER_WORDS = 40
_MOST_FOLDERS = 8


@dataclass(frozen=True)
class Rules:
    allow: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()
    checks: tuple[str, ...] = ()
    """What `@check` stands for."""


@dataclass(frozen=True)
class Verdict:
    decision: Literal["allow", "ask", "deny"]
    rule: str | None
    """Several are joined by commas, if a command's parts needed several."""
    reason: str


@dataclass(frozen=True)
class Step:
    """A simple command, and each folder that it may run in."""

    words: Words
    folders: frozenset[str]


def decide(call: Call, rules: Rules, worktree: Worktree) -> Verdict:
    if rule := _denying(call, rules):
        return Verdict("deny", rule.text, f"the rule `{rule.text}` denies it")
    try:
        if not rules.allow:
            raise NotUnderstood("there is no allow rule")
        used = ", ".join(dict.fromkeys(rule.text for rule in _allowing(call, rules, worktree)))
    except (NotUnderstood, OSError, ValueError) as why:  # the last two: a path that cannot be looked at
        return Verdict("ask", None, str(why))
    return Verdict("allow", used, f"allowed by {used}")


def _allowing(call: Call, rules: Rules, worktree: Worktree) -> list[Rule]:
    if call.command is not None:
        folder = worktree.folder(call.folder)
        if Rule(CHECK) in rules.allow and folder == worktree.root and call.command.strip() in rules.checks:
            worktree.require_own_repository(folder)
            return [Rule(CHECK)]
        found = list(steps(call.command, frozenset([folder]), worktree))
        if not found and Rule(READ_ONLY) not in rules.allow:
            raise NotUnderstood("no rule allows it")
        return [rule_for(step, rules, worktree) for step in found] or [Rule(READ_ONLY)]
    if call.edits and Rule(EDITS) in rules.allow:
        for path in call.edits:
            worktree.require_editable(worktree.folder(call.folder), path)
        return [Rule(EDITS)]
    for rule in rules.allow:
        if (call.mcp_tool and rule.matches_tool(call.mcp_tool)) or (
            call.host and rule.matches_host(call.host)
        ):
            return [rule]
    raise NotUnderstood("no rule allows it")


def steps(script: str, folders: frozenset[str], worktree: Worktree, depth: int = 0) -> Iterator[Step]:
    """What needs a rule: every command but `cd`, and but a shell that only wraps others."""
    commands, visited = parse(script), folders
    if not commands:
        raise NotUnderstood("it holds no command")
    for command, before in zip(commands, [*(later.after for later in commands[1:]), ";"], strict=True):
        words = command.words
        if command.after in (";", "||"):  # any `cd` so far may have failed, or been skipped
            folders = visited
        if words[0] == "cd" and len(words) == 2 and words[1][:1] not in "-+":
            entered = frozenset(worktree.enter(folder, words[1]) for folder in folders)
            visited |= entered
            folders = entered if command.after in (";", "&&") and before == "&&" else visited
            if len(visited) > _MOST_FOLDERS:
                raise NotUnderstood("it changes folder too often")
        elif _without_assignments(words)[0] in ("cd", "chdir", "pushd", "popd"):
            raise NotUnderstood(f"it is not known where {spell(words)} leads")
        elif _is_wrapper(words) and depth < _DEEPEST:
            yield from steps(words[-1], folders, worktree, depth + 1)
        else:
            yield Step(words, folders)


def rule_for(step: Step, rules: Rules, worktree: Worktree) -> Rule:
    """The allow rule that covers a step."""
    words, folders = step.words, step.folders
    program, *arguments = _without_assignments(words)
    if os.path.basename(program).casefold() == "git":
        moves, options, rest = split_git(tuple(arguments))
        redirected = any(re.match(r"GIT_(DIR|COMMON_DIR|WORK_TREE)=", word) for word in words)
        if redirected or set(options) - {"-c", "--version"}:
            raise NotUnderstood("its options or variables may lead git to another repository")
        for move in moves:
            folders = frozenset(worktree.enter(folder, move) for folder in folders)
        for folder in folders:
            worktree.require_own_repository(folder)
        if words[0] == "git" and not options:
            words = ("git", *rest)
    for rule in rules.allow:
        if rule.matches_words(step.words):
            return rule
    if Rule(CHECK) in rules.allow and step.folders == {worktree.root} and _is_check(step.words, rules):
        return Rule(CHECK)
    if Rule(READ_ONLY) not in rules.allow:
        raise NotUnderstood(f"no rule allows {spell(step.words)}")
    for path in paths_read(words):
        for folder in folders:
            worktree.resolve(folder, path)
    return Rule(READ_ONLY)


def _is_check(words: Words, rules: Rules) -> bool:
    """A part of a longer check does not count: alone, it may do something else."""
    for check in rules.checks:
        with suppress(NotUnderstood):
            if [command.words for command in parse(check)] == [words]:
                return True
    return False


def _is_wrapper(words: Words) -> bool:
    folder, name = os.path.split(words[0])
    flags = words[1:-1]
    return name in _SHELLS and folder in _SYSTEM_FOLDERS and flags in [("-c",), ("-lc",), ("-l", "-c")]


def _without_assignments(words: Words) -> Words:
    return tuple(dropwhile(lambda word: "=" in word, words)) or ("",)


def _denying(call: Call, rules: Rules) -> Rule | None:
    commands = set(_spellings(call.command)) if call.command and rules.deny else set()
    for rule in rules.deny:
        if (
            any(map(rule.matches_words, commands))
            or (call.mcp_tool and rule.matches_tool(call.mcp_tool))
            or (call.host and rule.matches_host(call.host, denying=True))
            or (call.edits and rule.text == EDITS)
        ):
            return rule
    return None


def _spellings(script: str, depth: int = 0) -> Iterator[Words]:
    """Each command that the script may run, in each way that a deny rule may spell it."""
    for written in every_command(script):
        yield written
        words = _without_assignments(written)
        starts = min(len(words), _MOST_RUNNER_WORDS) if os.path.basename(words[0]) in _RUNNERS else 1
        for start in range(starts):
            program, arguments = os.path.basename(words[start]), words[start + 1 :]
            yield words[start:]
            yield (program, *arguments)
            if program == "git":
                yield (program, *split_git(arguments)[2])
            elif program == "eval" and depth < _DEEPEST:
                yield from _spellings(" ".join(arguments), depth + 1)
            elif program in _SHELLS and depth < _DEEPEST:
                after_c = list(dropwhile(lambda word: not re.fullmatch(r"-[a-z]*c[a-z]*", word), arguments))
                for inner in [word for word in after_c if not word.startswith("-")][:1]:
                    yield from _spellings(inner, depth + 1)
