"""mypy keeps a HarnessError to the listed kinds. These tests cover what it cannot see."""

import ast
import runpy
from pathlib import Path
from typing import get_args

from harness.core.error_kinds import ErrorKind

ROOT = Path(__file__).parents[3]
KINDS = set(get_args(ErrorKind))
# Orchy's errors take any string, because plugins have kinds of their own.
MAKERS = ("Error", "Failed", ".error", "command_failed", "super().__init__")


def kinds_in_use():
    """Each literal that is the first argument of an error, or the kind of one that is written as a dict."""
    for path in (*ROOT.glob("harness/**/*.py"), *ROOT.glob("orchy/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and len(node.args) > 1 and ast.unparse(node.func).endswith(MAKERS):
                if ast.unparse(node.func) != "GitError":  # takes git's command
                    yield from literals(node.args[0])
            elif isinstance(node, ast.Dict):
                fields = {
                    key.value: value
                    for key, value in zip(node.keys, node.values, strict=True)
                    if literals(key)
                }
                if fields.keys() == {"kind", "message"}:
                    yield from literals(fields["kind"])


def literals(node):
    if isinstance(node, ast.IfExp):
        return literals(node.body) + literals(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def test_the_kinds_in_use_are_exactly_those_listed():
    assert set(kinds_in_use()) == KINDS


def test_the_manual_explains_every_kind():
    generator = runpy.run_path(str(ROOT / "scripts/document_errors.py"))
    page = generator["PAGE"].read_text()
    assert page == generator["render"](), "run: python scripts/document_errors.py"
    assert [kind for kind in KINDS if page.count(f"\n| `{kind}` | ") != 1] == []
