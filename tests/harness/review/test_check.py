import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def runs(human, tmp_path):
    """The check passes while no file is called `bad`. Each run adds a line to the file that is returned."""
    log = tmp_path / "runs"
    human.write(".worktreeinclude", ".env\n")
    human.write(".env", "copied\n")
    human.configure(
        f"""setup = ["mkdir -p build; touch build/ready"]
        check = ["echo $GZ_IA_PORT $(ls -A . build) >> {log}", "test ! -e bad || (echo found bad; exit 7)"]"""
    )
    return log


def test_it_runs_on_the_merged_result_once_per_tree(human, runs):
    agent = human.session("s")
    agent.write("theirs.txt", "t\n")
    human.commit(files={"mine.txt": "m\n"})
    human.write("uncommitted.txt", "u\n")
    assert not human.json("session", "check", "s")["remembered"]
    port, *seen = runs.read_text().split()
    assert {"theirs.txt", "mine.txt", ".env", "ready"} <= set(seen) and "uncommitted.txt" not in seen
    shown = human.json("session", "show", "s")
    assert (shown["check"], shown["port"]) == ("passed", int(port))
    assert human.json("session", "check", "s")["remembered"]
    assert human.get("s")["landed"] and runs.read_text().count("\n") == 1
    agent.write("more.txt", "m\n")
    assert human.json("session", "show", "s")["check"] is None
    human.get("s")
    assert runs.read_text().count("\n") == 2
    assert len(human.git("worktree", "list").splitlines()) == 2
    assert [path.name for path in agent.path.parent.iterdir()] == ["s"]


def test_a_failure_gates_get(human, runs):
    human.session("s").write("bad", "")
    before = human.everything()
    assert "found bad" in human.get("s", code=1)["error"]["message"]
    assert human.get("s", code=1)["error"]["remembered"]
    assert human.everything() == before
    assert human.error("session", "check", "s")["failed"]["exit_code"] == 7
    assert runs.read_text().count("\n") == 2
    assert human.get("s", "--no-check")["landed"]


def test_the_session_cannot_change_its_own_check(human, runs):
    agent = human.session("s")
    agent.write("bad", "")
    agent.write(".harness/config.toml", "check = []\n")
    assert agent.error("session", "check", "s")["kind"] == "check_failed"


def test_without_a_check_it_says_how_to_add_one(human, agent):
    assert "check = " in human.error("session", "check", "s", code=2)["hints"][0]
