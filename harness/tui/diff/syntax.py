"""Syntax colours and changed words, for one block of a patch. Only blocks that come into view get them."""

from functools import cache
from itertools import groupby
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token

from harness.tui.diff.patch import CODE, Patch
from harness.tui.diff.words import changed_words
from harness.tui.render.spans import Span, clean, emphasised

BLOCK = 100
_LONGEST = 400
"""A longer line is minified, and could keep a lexer busy for minutes."""
_ROLES = (
    (Token.Comment, "dim"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Name.Builtin, "number"),
    *((kind, "accent") for kind in (Token.Name.Function, Token.Name.Class, Token.Name.Decorator)),
    *((kind, "accent") for kind in (Token.Name.Tag, Token.Generic.Heading, Token.Generic.Subheading)),
)
_WORDS = {"+": "bold added_word", "-": "bold removed_word"}


def colour_block(patch: Patch, block: int) -> dict[int, list[Span]]:
    coloured = _syntax(patch, block)
    for n, line in enumerate(patch.lines[block * BLOCK : (block + 1) * BLOCK], block * BLOCK):
        spans = coloured.get(n) or [(clean(line.text.removesuffix("\r")), "")]
        spans += [("\\r", "dim")] * (line.kind != " " and line.text.endswith("\r"))
        coloured[n] = emphasised(spans, changed_words(patch, n), _WORDS.get(line.kind, ""))
    return coloured


def _syntax(patch: Patch, block: int) -> dict[int, list[Span]]:
    """Lexing starts a block early, so that a string or a comment that began there is recognised."""
    first, lines = block * BLOCK, patch.lines
    places = range(max(0, first - BLOCK), min(first + BLOCK, len(lines)))
    coloured: dict[int, list[Span]] = {}
    for is_code, group in groupby(places, lambda n: lines[n].kind in CODE):
        hunk = [n for n in group if len(lines[n].text) <= _LONGEST]
        if not (is_code and hunk and hunk[-1] >= first):
            continue
        if lexer := _lexer(PurePosixPath(patch.files[lines[hunk[0]].file].path).name):
            for other_side in "+-":
                side = [n for n in hunk if lines[n].kind != other_side]
                texts = [clean(lines[n].text.removesuffix("\r")) for n in side]
                for n, text, spans in zip(side, texts, _lex(lexer, texts), strict=False):
                    if n >= first and "".join(word for word, _ in spans) == text:  # a lexer may not hide text
                        coloured[n] = spans
    return coloured


@cache
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found(stripnl=False) if found else None


def _lex(lexer: Lexer, texts: list[str]) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for token, text in lexer.get_tokens("\n".join(texts)):
        role = next((role for kind, role in _ROLES if token[: len(kind)] == kind), "")
        first, *others = text.split("\n")
        lines[-1].append((first, role))
        lines += [[(other, role)] for other in others]
    return lines
