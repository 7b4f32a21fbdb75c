"""What cannot be enforced is refused, before anything is created."""

import json
import os
import shlex

import pytest

from drivers import Unsupported
from drivers.registry import load_driver

UNDOING = """
claude   supervised --dangerously-skip-permissions
claude   supervised --permission-mode=acceptEdits
claude   autonomous --settings {}
claude   autonomous --bare
claude   autonomous -c
claude   autonomous --verbose -- text
claude   readonly   --tools default
claude   readonly   --mcp-config more.json
codex    readonly   -sdanger-full-access
codex    readonly   -c sandbox_mode=danger-full-access
codex    supervised --disable hooks
codex    supervised --config=features.hooks=false
codex    supervised -chooks.PreToolUse=[]
codex    supervised --enable=unified_exec_tty
codex    supervised --approve-for-me
codex    autonomous -c mcp_servers.gz.enabled=false
codex    autonomous resume --last
opencode supervised --auto
opencode readonly   --agent build
opencode autonomous --pure
opencode autonomous --continue
pi       readonly   --tools bash
pi       readonly   -e other.js
pi       autonomous --continue
agy      readonly   --dangerously-skip-permissions
"""
HARMLESS = """
claude   supervised --effort high --allowedTools Bash --mcp-config more.json
claude   readonly   --append-system-prompt 'be brief' --add-dir /usr/share
codex    readonly   -c model_reasoning_effort=high --search
codex    supervised --sandbox danger-full-access -c mcp_servers.gzip.enabled=false
opencode supervised --variant high
pi       supervised --thinking high -e other.js
agy      autonomous --settings {}
"""


def cases(table):
    return pytest.mark.parametrize(
        "case", table.strip().splitlines(), ids=lambda line: " ".join(line.split())
    )


@cases(UNDOING)
def test_arguments_that_undo_the_run_are_refused(intent, case):
    name, mode, *args = shlex.split(case)
    with pytest.raises(Unsupported, match="the argument"):
        load_driver(name).check(intent(mode, args=tuple(args)))


@cases(HARMLESS)
def test_other_arguments_reach_the_agent_unchanged(intent, case, monkeypatch):
    monkeypatch.setattr("drivers.codex.launch.hook_trust", lambda *args, **options: {})
    name, mode, *args = shlex.split(case)
    driver, wanted = load_driver(name), intent(mode, args=tuple(args))
    driver.check(wanted)
    assert shlex.join(args) in shlex.join(driver.plan(wanted).argv)


@pytest.mark.parametrize(
    "name, variable",
    [
        ("claude", "CLAUDE_CODE_SIMPLE"),
        ("opencode", "OPENCODE_PURE"),
        ("opencode", "OPENCODE_CONFIG_CONTENT"),
    ],
)
def test_variables_that_turn_our_hooks_off_are_refused(intent, name, variable):
    with pytest.raises(Unsupported, match=variable):
        load_driver(name).check(intent(env={**os.environ, variable: "1"}))


@pytest.mark.parametrize(
    "name, says", [("claude", "2.1.9 (Claude Code)"), ("codex", "codex-cli 0.99.0"), ("pi", "0.74.2")]
)
def test_an_old_version_is_refused_with_the_way_to_upgrade(intent, install, name, says):
    install(name, f"print({says!r})")
    with pytest.raises(Unsupported, match="too old") as refusal:
        load_driver(name).check(intent())
    assert "npm install" in refusal.value.hints[0]


@pytest.mark.parametrize(
    "source, version",
    [("print('10.0.1')", "10.0.1"), ("print('dev')", None), ("raise SystemExit('node 1.2 crashed')", None)],
)
def test_a_new_or_unknown_version_is_let_through(intent, install, source, version):
    install("pi", source)
    load_driver("pi").check(intent())
    assert load_driver("pi").version(os.environ) == version


def test_the_version_of_an_npm_package_is_read_without_starting_it(install, tmp_path):
    link = install("pi", "print('9.9.9')")
    package = tmp_path / "node_modules/@earendil-works/pi-coding-agent"
    (package / "dist").mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": "@e/pi-coding-agent", "version": "1.10.3"}))
    link.symlink_to(link.rename(package / "dist/pi"))
    assert load_driver("pi").version(os.environ) == "1.10.3"
