"""mypy keeps a HarnessError to the listed kinds. These tests cover what it cannot see."""

import ast
import runpy
from pathlib import Path
from typing import get_args

import pytest

from harness.core.error_kinds import ErrorKind

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
KINDS = set(get_args(ErrorKind))
# Orchy's errors take any string, because plugins have kinds of their own.
MAKERS = ("Error", "Failed", ".error", "command_failed", "super().__init__")
RELEASED = """
already_decided ambiguous_session approval_required auth branch_in_the_way cancelled cannot_keep cannot_run
cannot_snapshot changed_since_review check_failed checkout_busy checkout_missing commit_failed config
confirmation_required conflict creating damaged_record declined denied detached_head diverged encoding
failed forbidden foreign_history git git_missing git_timeout git_too_old head_moved hook_refused human_only
in_the_way internal invalid_input invalid_name left_branch length max_turns missing_key name_taken
needs_approval newer_format no_changes no_check no_checkout no_commit no_identity no_port no_repository
no_session no_terminal not_answerable not_attachable not_delivered not_found not_installed not_our_worktree
not_reviewed not_sent operation_in_progress other_branch provisioned_history rate_limited refused remote
removal_failed removed reserved_path run_failed running sandbox sandbox_required sandbox_unavailable
session_live setup_failed staged_work start_failed submodule_commit system temporary timeout tmux
tmux_missing unavailable unknown_approval unknown_base unknown_checkpoint unknown_driver unknown_path
unknown_session unknown_tool unlanded_work unreachable unsupported untrusted usage worktree_missing
would_overwrite
"""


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
                    if isinstance(key, ast.Constant)
                }
                if fields.keys() == {"kind", "message"}:
                    yield from literals(fields["kind"])


def literals(node):
    if isinstance(node, ast.IfExp):
        return literals(node.body) + literals(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def test_the_kinds_in_use_are_exactly_those_listed():
    assert set(kinds_in_use()) == KINDS


def test_no_released_kind_is_renamed():
    assert set(RELEASED.split()) - KINDS == set()


def test_the_manual_explains_every_kind():
    generator = runpy.run_path(str(ROOT / "scripts/document_errors.py"))
    page = generator["PAGE"].read_text()
    assert page == generator["render"](), "run: python scripts/document_errors.py"
    assert [kind for kind in KINDS if page.count(f"\n| `{kind}` | ") != 1] == []
