"""How a rule is written."""

import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from harness.core.errors import InputError, suggest
from harness.rules.hosts import NET, WEB_PORTS, split_host

READ_ONLY, EDITS, CHECK = GROUPS = ("@read-only", "@edits", "@check")
TOOL = "tool:"

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\$`]|\\.)*"|\\.""")
_EXAMPLES = f"a rule is a command's words (`pytest *`), tool:SERVER__TOOL, net:HOST, {', '.join(GROUPS)}"


@dataclass(frozen=True)
class Rule:
    """With no `words`, `tool` or `host`, it is one of `GROUPS`."""

    text: str
    words: tuple[str, ...] = ()
    wildcard: bool = False
    tool: str = ""
    host: str = ""
    port: int | None = None

    def matches_words(self, words: tuple[str, ...]) -> bool:
        return bool(self.words) and self.words == (words[: len(self.words)] if self.wildcard else words)

    def matches_tool(self, name: str) -> bool:
        return bool(self.tool) and fnmatchcase(name, self.tool)

    def matches_host(self, address: str, *, denying: bool = False) -> bool:
        """Without a port, a rule allows the web's two ports, and denies all."""
        host, port = split_host(address)
        return host == self.host and (port == self.port if self.port else denying or port in WEB_PORTS)


@cache
def parse_rule(text: str) -> Rule:
    """Its `text` is in one spelling, so that equal rules compare equal."""
    if not text.isprintable():
        raise _malformed(text, "it holds a line break or an invisible character", "type it again")
    text = text.strip()
    if text in GROUPS:
        return Rule(text)
    if text.startswith("@"):
        raise _malformed(text, "there is no such group", *suggest(text, GROUPS))
    if text.startswith(TOOL):
        # Agents put these before the names that they show.
        name = text.removeprefix(TOOL).removeprefix("mcp__").removeprefix("gz__")
        if not re.fullmatch(r"[\w.-]+\*?|\*", name):
            raise _malformed(text, "it should name one tool, or end in *", "such as: tool:tracker__get_*")
        return Rule(TOOL + name, tool=name)
    if text.startswith(NET):
        return _host_rule(text)
    if text.startswith("mcp__"):
        raise _malformed(text, "a tool needs its prefix", f"write: {TOOL}{text.removeprefix('mcp__')}")
    if re.match(r"\w+[:(]", text):
        raise _malformed(text, "there is no such kind of rule")
    return _word_rule(text)


def parse_deny_rule(text: str) -> Rule:
    rule = parse_rule(text)
    if rule.text in (READ_ONLY, CHECK):
        raise InputError("invalid_rule", f"{rule.text} can only allow", "name the commands to deny: `cat *`")
    return rule


def _host_rule(text: str) -> Rule:
    try:
        host, port = split_host(text.removeprefix(NET))
    except ValueError:
        why = "it should name one host, with no scheme, path or *"
        raise _malformed(text, why, "such as: net:packages.example.com or net:10.0.0.5:8080") from None
    return Rule(f"{NET}{host}:{port}" if port else NET + host, host=host, port=port)


def _word_rule(text: str) -> Rule:
    wildcard = text == "*" or text.endswith(" *")
    body = text.removesuffix("*") if wildcard else text
    try:
        words = tuple(shlex.split(body))
    except ValueError:
        raise _malformed(text, "a quote is not closed, or it ends in a backslash") from None
    unquoted = _QUOTED.sub("_", body)
    if "*" in unquoted:
        raise _malformed(text, "* may only be the last word", "put a space before it, or quote a literal one")
    if special := re.search(r"[;&|<>()$`?[{]|(?<!\S)[~#]", unquoted):
        hint = "write one rule for each command, with no expansion or redirection; quote what is literal"
        raise _malformed(text, f"{special[0]} means something to the shell", hint)
    if not any(word and "=" not in word for word in words):
        hints = ["to be asked nothing, use: --mode autonomous"] if wildcard else []
        raise _malformed(text, "it names no program", *hints)
    return Rule(spell(words, wildcard=wildcard), words, wildcard)


def spell(words: tuple[str, ...], *, wildcard: bool = False) -> str:
    return shlex.join(words) + (" *" if wildcard else "")


def _malformed(text: str, why: str, *hints: str) -> InputError:
    return InputError("invalid_rule", f"{text!r} is not a rule: {why}", *hints, _EXAMPLES)
