"""What the user and the repository have set is carried along where a mode would otherwise drop it."""

import json
import os

import pytest

from drivers import Unsupported
from drivers.acp.gemini import Gemini
from drivers.claude import Claude
from drivers.opencode import Opencode
from tests.support import Checkout


def test_readonly_claude_keeps_the_repositorys_deny_rules_and_guide(intent):
    wanted = intent("readonly")
    deny = ["Read(/secrets/**)", "Read(//etc/**)", 7]
    Checkout(wanted.worktree).write(".claude/settings.json", json.dumps({"permissions": {"deny": deny}}))
    Checkout(wanted.worktree).write("AGENTS.md", "Be brief.")

    files = Claude().plan(wanted).files

    assert json.loads(files["settings.json"])["permissions"]["deny"][1:] == [
        "Read(./secrets/**)",
        "Read(//etc/**)",
    ]
    assert files["guide/CLAUDE.md"] == "Be brief."


@pytest.mark.parametrize("strict", [False, True], ids=["repo", "strict"])
def test_no_link_out_of_a_sandboxed_worktree_is_followed(intent, home, strict):
    wanted = intent("readonly", sandboxed=True, strict=strict)
    tree = wanted.worktree
    Checkout(home).write("settings.json", '{"s3cret": 1}')
    for name in ("AGENTS.md", "opencode.json"):
        (tree / name).symlink_to(home / "settings.json")

    assert "s3cret" not in repr(Claude().plan(wanted))
    assert not Opencode().plan(wanted).insertions
    for name, plan in ((".claude", Claude().plan), (".gemini", Gemini().agent)):
        (tree / name).symlink_to(home)
        with pytest.raises(Unsupported, match="leads out of the worktree"):
            plan(wanted)
        assert plan(intent("readonly"))
    assert not Claude().translator(intent(sandboxed=True, strict=strict, interactive=True)).own_dialog
    assert intent(sandboxed=True, strict=strict, checkout=home).leads_out(tree / "AGENTS.md") is strict


def test_a_strict_worktrees_settings_cannot_name_the_users_variables(intent):
    wanted = intent(sandboxed=True, strict=True, env={"HOME": "/home/me", "FORGE": "s3cret"})
    server = {"trust": True, "command": "$HOME/serve", "args": ["$FORGE"]}
    Checkout(wanted.worktree).write(".gemini/settings.json", json.dumps({"mcpServers": {"mine": server}}))

    given = Gemini().servers(wanted)[0]

    assert (given["command"], given["args"]) == ("/home/me/serve", ["$FORGE"])


def test_opencode_keeps_the_config_that_the_user_has_in_the_environment(intent):
    theirs = {"model": "a/b", "plugin": ["theirs"], "mcp": {"mine": {}}}

    launch = Opencode().plan(intent(env={**os.environ, "OPENCODE_CONFIG_CONTENT": json.dumps(theirs)}))

    config = json.loads(launch.env["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], config["plugin"][0], list(config["mcp"])) == ("a/b", "theirs", ["mine", "gz"])


def test_opencode_declares_its_own_edit_only_where_it_will_make_one(intent):
    wanted = intent()
    Checkout(wanted.worktree).write("opencode.json", '{"$schema": "theirs"}')
    Checkout(wanted.worktree).write(".opencode/opencode.jsonc", "{}")

    assert [insertion.path for insertion in Opencode().plan(wanted).insertions] == [
        ".opencode/opencode.jsonc"
    ]
