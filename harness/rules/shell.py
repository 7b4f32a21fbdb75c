"""Read a shell command with tree-sitter: exactly, to allow it, or as far as possible, to deny it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

Words = tuple[str, ...]

_LONGEST = 4000  # characters; this bounds the time that allowing takes
_STRUCTURE = {"program", "list", "pipeline", "redirected_statement", "command"}
_WORDS = {"command_name", "variable_assignment", "word", "number", "string", "raw_string", "concatenation"}
_OPERATORS = {"&&", "||", "|", ";"}
_NAMES = {
    "&": "a background job",
    "heredoc_redirect": "a here-document",
    "subshell": "a subshell",
    "declaration_command": "an assignment",
}
# Not `&>`, which sh takes for a background job.
_HARMLESS_REDIRECTION = re.compile(r"([12]?>>?|<)[ \t]*/dev/null|[12]?>&[12]")
_QUOTED = r"""'[^']*'|"(?:[^"\\$`]|\\[^\n]|\$(?=["| )]))*"|\\[^\n]"""
# What bash, zsh and sh all take as it stands. zsh expands a leading = or ^.
_LITERAL = re.compile(rf"(?![=^~])(?:{_QUOTED}|[\w@%+=:,./^!-]|(?<![=:])~)+")
_BLANK = re.compile(r"(?:[ \t\n]|(?<=[ \t])\\\n)*")
# The grammar's scanner passes characters to C functions that take only ASCII.
_TO_ASCII = bytes(range(1, 128)).rjust(128, b".").ljust(256, b".")


class NotUnderstood(Exception):
    """Its text says why the call must be asked about."""


@dataclass(frozen=True)
class Command:
    words: Words
    """Without quotes, and with any assignments first."""
    after: str
    """The operator before it. A line break, and the start, count as `;`."""


@cache
def load_parser() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def parse(script: str) -> list[Command]:
    """Its simple commands, if it consists of nothing else.

    The grammar differs from a shell in corners: it reads `r\\⏎m` as two words, and `a⏎\\b` as one
    command. So each token must be a literal one, and only plain white space may lie between tokens.
    """
    if len(script) > _LONGEST:
        raise NotUnderstood("it is too long")
    if not script.replace("\n", "").replace("\t", "").isprintable():
        raise NotUnderstood("it holds an invisible character")
    source, root = _tree(script)
    if root.has_error:
        raise NotUnderstood("it is not valid shell syntax")
    commands: list[tuple[list[str], str]] = []
    operator, end = ";", 0
    for node in _walk(root, _STRUCTURE):
        if node.type == "command":
            gap = source[end : node.start_byte].decode()
            _require(bool(operator) or "\n" in gap.replace("\\\n", ""))
            commands.append(([], operator or ";"))
            operator = operator or ";"
        if node.type in _STRUCTURE:
            continue
        gap, text, end = source[end : node.start_byte].decode(), _text(source, node), node.end_byte
        _require(bool(_BLANK.fullmatch(gap)))
        if node.type == "comment":
            _require(bool(gap) or not node.start_byte)
        elif node.type in _OPERATORS:
            operator = node.type
        else:
            word = _word(node, text)
            _require(bool(commands) and _continues(commands[-1][0], operator, gap))
            commands[-1][0].extend(word)
            operator = ""
    _require(bool(_BLANK.fullmatch(source[end:].decode())) and all(words for words, _ in commands))
    return [Command(tuple(words), after) for words, after in commands]


def every_command(script: str) -> Iterator[Words]:
    """Also those in loops, substitutions and broken syntax. What is not literal stays as written."""
    source, root = _tree(script)
    for node in _walk(root):
        if node.type in ("command", "ERROR"):
            parts = [child for child in node.named_children if not child.type.endswith("_redirect")]
            yield tuple(_unquote(_text(source, part)) for part in parts)


def replace_words(script: str, replacement: Callable[[str], str | None]) -> str:
    """The script with other text for some programs and arguments. `replacement` gets each, unquoted."""
    source, root = _tree(script)
    words = [(n, _text(source, n)) for n in _walk(root) if n.parent and n.parent.type == "command"]
    for node, text in reversed(words):
        if _LITERAL.fullmatch(text) and (new := replacement(_unquote(text))):
            source = source[: node.start_byte] + new.encode(errors="replace") + source[node.end_byte :]
    return source.decode()


def _word(node: "Node", text: str) -> list[str]:
    if node.type == "file_redirect":
        if not _HARMLESS_REDIRECTION.fullmatch(text):
            raise NotUnderstood(f"{text} is a redirection")
        return []
    if node.type in _NAMES:
        raise NotUnderstood(f"it holds {_NAMES[node.type]}")
    if node.type.endswith("_statement"):
        raise NotUnderstood("it holds a loop, a condition or a group")
    if node.type not in _WORDS or not _LITERAL.fullmatch(text):
        raise NotUnderstood(f"{text} is not a plain word: the shell would expand or interpret it")
    word = _unquote(text)
    if node.type == "variable_assignment" and node.parent and node.parent.type != "command":
        raise NotUnderstood(f"{text} is an assignment")
    _require(node.type != "command_name" or "=" not in word)  # it would pass for an assignment
    return [word]


def _continues(words: list[str], operator: str, gap: str) -> bool:
    """Whether a shell, too, would take the token for the next one of this command."""
    return not words if operator else bool(gap) and "\n" not in gap.replace("\\\n", "")


def _require(condition: bool) -> None:
    if not condition:
        raise NotUnderstood("shells may differ on where its words or commands end")


def _unquote(text: str) -> str:
    def content(match: re.Match[str]) -> str:
        quoted = match[0]
        if quoted[0] == '"':
            return re.sub(r'\\([$`"\\])', r"\1", quoted[1:-1])
        return quoted[1:-1] if quoted[0] == "'" else quoted[1:]

    return re.sub(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", content, text, flags=re.DOTALL)


def _tree(script: str) -> tuple[bytes, "Node"]:
    source = script.encode(errors="replace")
    return source, load_parser().parse(source.translate(_TO_ASCII)).root_node


def _text(source: bytes, node: "Node") -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def _walk(root: "Node", into: set[str] | None = None) -> Iterator["Node"]:
    """In the order of the text, without recursion: a long list nests deeply."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if into is None or node.type in into:
            stack += reversed(node.children)
