"""`session mode` really loosens and tightens each real agent, whichever mode it began in."""

import pytest

pytestmark = [pytest.mark.agents, pytest.mark.slow]


@pytest.fixture(params=["headless", "interactive", "terminal"])
def start(request, session, repo, terminal):
    """In the foreground of a terminal, agents have dialogs of their own."""
    if request.param != "terminal":
        return lambda mode: session.new(mode, f"--{request.param}", "--detach", "-p", "Go")
    return lambda mode: terminal.start(repo.path, "gz-ia", *session.new_command(mode, "-p", "Go"))


def switch_while_the_model_thinks(session, model, mode):
    session.until(lambda: model.requests)
    session.do("mode", mode)
    model.answering.set()


def test_a_supervised_run_is_loosened(agent, session, model, home, start):
    (home / ".config/gz-ia").mkdir(parents=True)
    (home / ".config/gz-ia/config.toml").write_text('[approvals]\ndeny = ["touch forbidden"]')
    (outside := home / "notes").write_text("from outside\n")
    model.answering.clear()
    model.will(
        agent.shell("touch by-shell"),
        agent.write(session.worktree / "by-tool", "x\n"),
        read := agent.read(outside),  # which some agents ask about by themselves
        agent.shell("touch forbidden"),
        "Done.",
    )
    start("supervised")

    switch_while_the_model_thinks(session, model, "autonomous")

    session.until(lambda: session.data("turn.finished") or session.data("approval.requested"))
    assert session.data("approval.requested") == []
    assert "from outside" in model.result(read)
    session.do("stop")
    assert set(session.changed()) - {"by-repository"} == {"by-shell", "by-tool"}


def test_an_autonomous_run_is_tightened_and_loosened_again(agent, session, model, start):
    model.answering.clear()
    model.will(agent.write(session.worktree / "by-tool", "x\n"), agent.shell("touch by-shell"), "Done.")
    start("autonomous")

    switch_while_the_model_thinks(session, model, "supervised")

    session.answer("by-tool", "deny")
    waiting = session.question()
    assert not (session.worktree / "by-shell").exists()
    assert [each["id"] for each in session.do("mode", "autonomous")["settled"]] == [waiting["id"]]
    session.until(lambda: session.data("turn.finished"))
    session.do("stop")
    assert set(session.changed()) - {"by-repository"} == {"by-shell"}


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_a_run_whose_arguments_loosen_it_is_not_tightened(agent, session, model, repo, monkeypatch):
    monkeypatch.setenv("IS_SANDBOX", "1")  # or Claude Code refuses the flag to root
    model.answering.clear()
    flags = ("--headless", "--detach", "-p", "Go", "--", "--dangerously-skip-permissions")
    repo.gz(*session.new_command("autonomous", *flags))
    session.until(lambda: model.requests)

    error = session.do("mode", "supervised", code=1)["error"]

    assert "--dangerously-skip-permissions" in error["message"] and "--mode supervised" in error["hints"][0]
    assert session.do("show")["mode"] == "autonomous"
    session.do("stop")
