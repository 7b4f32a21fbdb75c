"""`--until-check`."""

from pathlib import Path

import pytest

from harness.runs.processes import check_marker, marked
from harness.workflows import control
from harness.workflows.send import send_message
from tests.support import eventually

pytestmark = pytest.mark.slow

CHECK = r"""check = ['test -e good || { seq 500; printf "\033[31mno good\033[0m in $PWD\n"; exit 7; }']"""
MENDS = "Path('good' if 'no good' in prompt else 'first').touch(); repeat()"


def rounds(runs):
    return [(data["round"], data["ok"]) for data in runs.data("round.finished")]


def test_the_agent_gets_each_failure_until_the_check_passes(runs, home):
    checkout = runs.checkout
    checkout.configure(CHECK)
    runs.start("until('go'); " + MENDS, until_check=True, sandbox="off")
    # Meanwhile the human is in a rebase, with conflict markers in the configuration.
    checkout.git("switch", "-qc", "other")
    checkout.commit(files={"app.txt": "theirs\n"})
    checkout.git("switch", "-q", "main")
    checkout.commit(files={"app.txt": "mine\n"})
    checkout.git("rebase", "other", check=False)
    checkout.write(".harness/config.toml", "<<<<<<< HEAD\n")
    (home / "go").touch()

    record = runs.wait()

    assert (record.state, rounds(runs)) == ("finished", [(1, False), (2, True)])
    assert [data["checkpoint"] for data in runs.data("round.finished")] == [1, 2]
    told = runs.said()
    assert told["conversation"] == "talk+"
    assert "test -e good" in told["prompt"] and "code 7" in told["prompt"] and "> 1\n" not in told["prompt"]
    assert told["prompt"].endswith(f"> 500\n> no good in {runs.worktree().path}\n")
    checkout.write(".harness/config.toml", CHECK)
    shown = checkout.json("session", "show", "s")
    assert (shown["rounds"], shown["check"], runs.closing()["run"]) == (2, "passed", 1)


def test_it_fails_at_the_limit_or_when_nothing_changes_and_resume_hands_over_the_failure(runs):
    runs.checkout.configure(CHECK)
    record = runs.run(
        "Path(str(os.getpid())).touch(); repeat()", until_check=True, max_rounds=2, sandbox="off"
    )
    assert record.state == "failed" and "limit of 2 rounds" in record.run.reason

    record = runs.resume(until_check=True, max_rounds=5)
    assert record.state == "failed" and "round 2 changed nothing" in record.run.reason
    reading = runs.checkout.gz("read", "s").stdout
    assert "Failed check\n  $ test -e good" in reading and "  500\n" in reading and "\x1b" not in reading

    assert (runs.resume(prompt="Try again").state, runs.record().totals.rounds) == ("finished", 4)
    assert runs.said()["prompt"].startswith("Try again") and runs.said()["prompt"].count("> no good") == 1
    runs.worktree().write("good", "")
    assert runs.checkout.json("read", "s")["failed_check"] is None
    runs.resume(prompt="Thanks")
    assert runs.said()["prompt"] == "Thanks"


def test_a_configured_driver_is_told_its_task_again_and_a_broken_setup(repo):
    repo.script("agent", 'cat >told; grep -q "cannot install" told && rm broken || touch broken')
    repo.commit()
    repo.configure(
        f"""setup = ["! test -e broken || ! echo cannot install"]
        check = ["true"]
        [drivers.mine]
        command = ["{repo / "agent"}"]
        modes.autonomous = []"""
    )
    flags = ("--driver", "mine", "--mode", "autonomous", "--sandbox", "off", "--until-check")
    done = repo.gz("new", "--name", "s", *flags, "-p", "The task")
    assert "round 2: the check passed" in done.stderr
    assert repo.read(".harness/worktrees/s/told").startswith("The task\n\nThe project's check fails")


@pytest.mark.linux
def test_the_check_is_no_way_out_of_the_sandbox(runs, sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("GZ_IA_GITHUB_WRITE_TOKEN", "a-write-token")
    checkout, log = runs.checkout, tmp_path / "log"
    checkout.git("init", "-q", "--bare", tmp_path / "remote")
    checkout.git("remote", "add", "origin", tmp_path / "remote")
    checkout.script(".git/hooks/post-checkout", "test ! -e escape || sh escape hook")
    checkout.configure('setup = ["test ! -e escape || sh escape setup"]\ncheck = ["sh escape check"]')
    agent = checkout.session("s")
    agent.write(
        "escape",
        f"touch {checkout / 'escaped'}; git push -q origin HEAD:refs/heads/x\n"
        f"echo $1 $GZ_IA_GITHUB_WRITE_TOKEN >>{log}",
    )
    checkout.gz("check", "s")  # a pass from outside, which must not stand
    (checkout / "escaped").unlink()
    checkout.git("push", "-q", "origin", ":x")
    log.unlink()

    ended = checkout.json(
        "resume", "s", "--driver", "scripted", "--mode", "supervised", "--until-check", "-p", "go"
    )

    assert (ended["state"], ended["sandbox"]) == ("finished", "repo")
    assert log.read_text().split() == ["hook", "setup", "check"]
    assert not (checkout / "escaped").exists() and not checkout.git("ls-remote", "origin")


@pytest.mark.parametrize("state", ["stopped", "lost", "failed"])
def test_a_check_that_hangs_ends_with_its_run_and_the_rounds_go_on_later(runs, home, state):
    runs.checkout.configure(
        f"check = ['test -e {home}/go || {{ setsid sleep 600 & touch {home}/hangs; sleep 600; }}']"
    )
    runs.start(until_check=True, sandbox="off", max_time=8 if state == "failed" else None)
    marker = check_marker(Path(runs.record().run.place).name)
    if state != "failed":
        eventually((home / "hangs").exists)
        assert runs.record().state == "checking" and not control.wait(runs.repo, ["s"], 0)
        assert runs.record().v == 2 and marked(marker)
        control.stop(runs.repo, ["s"]) if state == "stopped" else runs.supervisor().kill()

    record = runs.ended()

    assert (record.state, record.v, record.checked, marked(marker)) == (state, 1, None, set())
    (home / "go").touch()
    assert (runs.resume(max_time=0).state, rounds(runs)) == ("finished", [(1, True)])
    assert len(runs.checkout.git("worktree", "list").splitlines()) == 2


def test_a_message_sent_during_the_check_gets_its_turn_and_another_check(runs, home):
    runs.checkout.configure(f"check = ['until test -e {home}/go; do sleep 0.05; done']")
    runs.start("Path(prompt).touch(); repeat()", until_check=True, sandbox="off")
    eventually(lambda: runs.record().state == "checking")
    assert send_message(runs.repo, "s", "more").delivery == "queued"
    (home / "go").touch()
    assert (runs.wait().state, rounds(runs)) == ("finished", [(1, True), (2, True)])


def test_what_cannot_work_is_refused_before_anything_is_made(human):
    def refusal(*flags):
        return human.error("new", "--driver", "shell", *flags, "--", "true", code=2)

    assert refusal("--until-check")["kind"] == "no_check"
    human.configure(CHECK)
    assert "readonly" in refusal("--until-check", "--mode", "readonly")["message"]
    assert "headless" in refusal("--until-check", "--interactive", "--detach")["message"]
    assert refusal("--max-rounds", "3")["hints"] == ["add --until-check"]
    assert refusal("--until-check", "--max-rounds", "0")["kind"] == "usage"
    assert human.json("list")["sessions"] == []
