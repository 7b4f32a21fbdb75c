"""The team's toolkits and their trust, cloned ones, and what `init` offers."""

import json

import pytest

from tests.harness.toolkits.test_contents import OWN, TEAM, chosen, skill
from tests.support import GZ_IA, Checkout, make_repository

pytestmark = pytest.mark.slow

TOOLS = json.dumps([{"name": "lint", "command": "sh lint.sh", "env": {"TOKEN": "${LINT_TOKEN:-}"}}])


def refusal(human, name):
    return human.error("new", "--driver", "builtin", "-p", "go", "-T", name, code=None)


def test_a_teams_toolkit_is_committed_landed_and_trusted_anew(human, home):
    human.gz("toolkit", "new", "a")
    human.gz("memory", "add", "A note")
    assert chosen(human, "a")[0] == ("a",) and not human.json("toolkit", "new", "a")["created"]
    assert "left behind" not in chosen(human, "a")[1]
    assert human.error("toolkit", "new", "../a", code=2)["kind"] == "invalid_name"
    for name, text in {"tools.json": TOOLS, "lint.sh": "true", "node_modules/x.js": ""}.items():
        human.write(f"{TEAM}/a/{name}", text)
    human.commit()
    assert f"{TEAM}/a/lint.sh" in human.git("ls-files") and ".harness/memory.md" in human.git("ls-files")

    assert refusal(human, "a")["kind"] == "untrusted"
    assert "needs trust" in human.gz("toolkit", "list").stdout
    assert human.error("trust")["kind"] == "confirmation_required"
    shown = human.gz("trust", "--yes").stderr
    assert "a/lint.sh" in shown and "gets the secret LINT_TOKEN" in shown
    human.write(f"{TEAM}/a/__pycache__/x.pyc", "made by running it")
    assert chosen(human, "a")[0] == ("a",)

    agent = human.session("s")
    edits = [f"{TEAM}/a/lint.sh", f"{TEAM}/a/node_modules/x.js", ".harness/memory.md"]
    for name in edits:
        agent.write(name, "changed\n")
    assert human.json("toolkit", "show", "a")["trusted"]
    warnings = "\n".join(human.get("s")["warnings"])
    assert "run code later" in warnings and all(name in warnings for name in edits)
    assert refusal(human, "a")["message"].endswith("\n  lint.sh\n  node_modules/x.js")
    assert "changed: lint.sh" in human.gz("trust", "--yes").stderr

    (human / f"{TEAM}/a/lib").symlink_to(human.path)
    assert "link out" in refusal(human, "a")["message"]
    assert human.error("toolkit", "remove", "a", code=2)["kind"] == "usage"

    # The user's own needs no trust, but the team's cannot borrow it without.
    human.gz("toolkit", "new", "mine", "--user")
    Checkout(home).write(f"{OWN}/mine/tools.json", TOOLS)
    human.write(f"{TEAM}/b/toolkit.json", '{"toolkits": ["mine"]}')
    assert chosen(human, "mine")[0] == ("mine",) and refusal(human, "b")["kind"] == "untrusted"
    assert human.error("toolkit", "remove", "mine")["kind"] == "confirmation_required"


def test_a_clone_is_pinned_and_moves_only_with_a_yes(human, home, tmp_path):
    source, folder = make_repository(tmp_path / "kit.git"), Checkout(home / OWN / "kit")
    url = source.path.as_uri()
    Checkout(home).script("hooks/post-checkout", f"touch {home}/hook-ran")
    hostile = {"GIT_DIR": str(human / ".git"), "GIT_INDEX_FILE": str(human / ".git/index")}
    before = human.everything()
    assert "not a toolkit" in human.error("toolkit", "add", url, code=2)["message"]
    first = source.commit("One", {"AGENTS.md": "One\n"})
    source.git("tag", "v1")
    human.git("config", "--global", "core.hooksPath", home / "hooks")

    assert human.json("toolkit", "add", url, env=hostile)["commit"] == first
    assert not human.json("toolkit", "add", url)["changed"]
    second = source.commit(
        "Two", {"tools.json": TOOLS, "lint.sh": "echo hidden\n", ".gitattributes": "* -diff"}
    )
    assert human.json("toolkit", "show", "kit")["programs"] == []

    asked = human.gz("toolkit", "update", "kit", code=1).stderr
    assert "+echo hidden" in asked and f"{folder.path}/lint.sh" in asked and folder.head == first
    assert human.json("toolkit", "update", "kit", "--yes", env=hostile)["commit"] == folder.head == second
    assert not human.json("toolkit", "update", "kit")["changed"]
    assert not (home / "hook-ran").exists() and human.everything() == before
    assert chosen(human, "kit")[0] == ("kit",)

    assert human.error("toolkit", "add", url, "--name", "two")["kind"] == "confirmation_required"
    assert (
        human.error("toolkit", "add", url, "--name", "two", "--ref", "v9", code=2)["kind"] == "unknown_base"
    )
    assert human.error("toolkit", "add", tmp_path / "nowhere")["kind"] == "remote"
    assert human.error("toolkit", "add", human.path, "--name", "kit")["kind"] == "name_taken"
    assert sorted(path.name for path in (home / OWN).iterdir()) == [".kit.json", "kit"]
    assert human.json("toolkit", "add", url, "--name", "old", "--ref", "v1")["commit"] == first
    assert not human.json("toolkit", "update", "old")["changed"]

    folder.write("lint.sh", "my edit\n")
    assert "lint.sh" in human.error("toolkit", "update", "kit", "--ref", "v1", "--yes")["message"]
    assert Checkout(human.json("toolkit", "remove", "kit")["moved_to"]).read("lint.sh") == "my edit\n"
    assert not human.json("toolkit", "remove", "kit")["removed"]


def test_init_offers_the_repositorys_own_servers_and_skills(human, terminal):
    servers = {"mcpServers": {"docs": {"command": "node", "args": ["tools/docs.js"]}}}
    files = {
        ".mcp.json": json.dumps(servers),
        "tools/docs.js": "",
        ".claude/skills/k/SKILL.md": skill("Knots"),
    }
    human.commit("Set up", files)
    human.write(".claude/skills/k/.env", "ignored")
    human.gz("init", "--yes")
    assert human.json("toolkit", "list")["toolkits"] == []

    terminal.start(human.path, GZ_IA, "init")

    terminal.expect("Make it")
    assert (
        "docs: node tools/docs.js" in terminal.screen and "${GZ_IA_WORKTREE}/tools/docs.js" in terminal.screen
    )
    terminal.press("y")
    terminal.expect("Keep for")
    terminal.press("C-c")
    assert chosen(human)[0] == ("project",)
    assert sorted(Checkout(human / TEAM / "project").files()) == [".mcp.json", "skills/k/SKILL.md"]
