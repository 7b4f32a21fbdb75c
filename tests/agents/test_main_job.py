"""The main job, from the command that starts Claude Code to its change in the human's checkout."""

import pytest

from tests.agents.sessions import press_until
from tests.support import Checkout, eventually

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_an_approved_edit_lands_beside_unrelated_work(agent, model, repo, terminal):
    repo.write("README.md", "# demo\nstaged by the human\n")
    repo.git("add", "README.md")
    repo.write("README.md", "# demo\nstaged by the human\nand edited since\n")
    repo.write("notes.txt", "untracked\n")
    repo.write(".env", "ignored\n")

    def unrelated_work():
        files = [repo.read(name) for name in ("README.md", "notes.txt", ".env")]
        return files, repo.status, repo.git("diff", "--cached"), repo.git("diff")

    before = unrelated_work()

    terminal.start(repo.path, "gz-ia", "session", "new", "--driver", "claude", "--mode", "supervised")

    def sessions():
        return repo.json("session", "list")["sessions"]

    (session,) = eventually(lambda: [s for s in sessions() if s["state"] == "idle"], lambda: terminal.screen)
    name, tree = session["id"], Checkout(session["path"])
    model.will(
        agent.read(tree / "app.txt"), agent.edit(tree / "app.txt", "line 7\n", "line seven\n"), "Done."
    )
    terminal.expect("❯")
    terminal.press("-l", "Spell out the seventh line")
    terminal.expect("Spell out the seventh line")
    press_until(terminal, ["Enter"], lambda: repo.events(name, "message"))

    terminal.expect("Do you want to make this edit to app.txt?")
    eventually(lambda: repo.state(name) == "needs_approval")
    assert "line seven" not in tree.read("app.txt")
    press_until(terminal, ["Enter"], lambda: "line seven" in tree.read("app.txt"))
    eventually(lambda: repo.state(name) == "idle")
    press_until(terminal, ["C-d", "C-d"], lambda: "[exit 0]" in terminal.screen)

    assert "line seven" not in repo.read("app.txt")
    assert repo.json("session", "show", name)["task"] == "Spell out the seventh line"
    assert "Done." in repo.gz("session", "read", name).stdout
    assert "-line 7\n+line seven\n" in repo.gz("session", "diff", name).stdout
    repo.gz("session", "get", name, "--yes")
    assert "+line seven" in repo.git("show", "HEAD")
    assert "line seven" in repo.read("app.txt")
    assert unrelated_work() == before
