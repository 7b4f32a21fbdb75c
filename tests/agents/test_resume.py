"""A resumed run has the mode that it was given, and goes on when the agent has lost its conversation."""

import shutil
from pathlib import Path

import pytest

from tests.agents.sessions import NAME
from tests.agents.test_interactive import turns

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]  # each test is several runs

# Each mode follows each of the others once.
EVERY_CHANGE = ("readonly", "autonomous", "readonly", "supervised", "autonomous", "supervised", "readonly")
TASK = "Remember the walrus"


def test_every_change_of_mode_holds(agent, session, model):
    session.new("readonly", "--no-start", "-p", TASK)
    for number, mode in enumerate(EVERY_CHANGE):
        made = [
            session.worktree / f"by-tool-{number}",
            session.worktree / f"by-shell-{number}",
            agent.touched,
        ]
        model.will(
            agent.write(made[0], "x\n"),
            agent.shell(f"echo x > {made[1].name}"),
            agent.mcp("mine", "touch"),
            "Done.",
        )
        asked = len(session.data("approval.requested"))

        # With no sandbox, only the agent's own mode is in the way.
        session.do("resume", "--mode", mode, "--sandbox", "off", "--headless", "--detach", "-p", "Go on")

        for path in made if mode == "supervised" else ():
            question = session.question()
            assert not path.exists()
            session.repo.gz("approval", "allow", question["id"])
        session.do("wait")
        assert [path.exists() for path in made] == [mode != "readonly"] * 3, session.story()
        assert len(session.data("approval.requested")) - asked == (3 if mode == "supervised" else 0)
        assert model.heard(TASK) and not model.heard("taking over") and not model.steps
        agent.touched.unlink(missing_ok=True)


@pytest.mark.parametrize("agent", ["pi"], indirect=True)
def test_pi_gets_back_only_the_tools_that_its_user_wants(agent, session, model):
    settings = agent.home / ".pi/agent/settings.json"
    settings.write_text(settings.read_text().replace("{", '{"defaultTools": ["-bash"], ', 1))
    session.new("readonly", "-p", TASK)
    model.will(agent.write(session.worktree / "by-tool", "x\n"), agent.shell("touch by-shell"), "Done.")

    session.do("resume", "--mode", "autonomous", "--interactive", "--detach", "-p", "Go on")

    turns(session, 2)
    assert session.changed() == ["by-repository", "by-tool"]


def test_a_message_to_a_headless_run_is_its_next_turn(agent, session, model):
    model.answering.clear()
    model.will("First.", agent.shell("touch by-shell"), "Second.")
    session.new("autonomous", "--headless", "--detach", "-p", TASK)

    assert session.do("send", "Now the seal")["delivery"] == "queued"
    model.answering.set()

    [ended] = session.do("wait")["sessions"]
    assert (ended["state"], ended["last_message"], ended["queued_messages"]) == ("finished", "Second.", [])
    assert model.heard(TASK) and model.heard("Now the seal") and not model.heard("taking over")
    assert (session.worktree / "by-shell").exists() and len(session.data("run.started")) == 1


def test_a_lost_conversation_is_replaced_by_a_handover(agent, session, model, repo, terminal):
    def lose_conversation():
        shutil.rmtree(agent.home / agent.conversations)

    def assert_handed_over(count, prompt):
        assert all(map(model.heard, ("taking over", TASK, "by-tool (added)", prompt))), session.story()
        assert sum("lost its conversation" in note["message"] for note in session.data("note")) == count

    model.will(agent.write(session.worktree / "by-tool", "x\n"), "Half done.")
    session.new("autonomous", "-p", TASK)

    lose_conversation()
    result = repo.gz("session", "resume", NAME, "--headless", "-p", "Second request")
    assert f"{agent.name} has lost its conversation" in result.stderr
    assert_handed_over(1, "Second request")
    assert model.heard("Half done.")

    session.do("resume", "-p", "Third request")
    assert_handed_over(1, "Second request")

    for path in filter(Path.is_file, (agent.home / agent.conversations).rglob("*")):
        path.write_text("")  # as a crash or a full disk leaves it
    session.do("send", "Fourth request")
    session.do("wait")
    assert_handed_over(2, "Fourth request")

    lose_conversation()
    terminal.start(repo.path, "gz-ia", "session", "resume", NAME, "-p", "Fifth request")
    turns(session, 5)
    assert_handed_over(3, "Fifth request")
    session.do("stop")
    assert [run["state"] for run in session.data("run.finished")] == ["finished"] * 4 + ["stopped"]
