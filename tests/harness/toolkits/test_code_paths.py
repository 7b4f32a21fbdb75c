"""Which commands would run the worktree's code, and which only work on its files."""

import shlex
from pathlib import Path

import pytest

from harness.tools.code_paths import code_paths


@pytest.mark.parametrize(
    ("command", "env", "runs_it"),
    [
        ("uv run --directory '/my work' serve", {}, True),
        ("uv --project='/my work/api' run serve", {}, True),
        ("uvx --from '../my work' serve", {}, True),
        ("npm --prefix '/my work' start", {}, True),
        ("npx -y '/my work'", {}, True),
        ("sh '../my work/serve.sh'", {}, True),
        ("python3 -m serve", {"PYTHONPATH": "/lib:/my work/src"}, True),
        ("serve", {"PATH": "/my work/.venv/bin:/usr/bin"}, True),
        ("npx -y server-filesystem '/my work'", {}, False),
        ("uvx mcp-server-git --repository '/my work'", {}, False),
        ("uv run --directory /kit serve", {"PROJECT_PATH": "/my work"}, False),
        ("serve --directory '/my work'", {}, False),
    ],
)
def test_code_paths(command, env, runs_it):
    paths = code_paths(shlex.split(command), env, Path("/kit"))
    assert any(path.is_relative_to("/my work") for path in paths) == runs_it
