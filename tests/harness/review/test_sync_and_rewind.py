import pytest

from harness.core.files import locked
from harness.project.repository import find_repository
from harness.sessions.paths import run_lock
from harness.worktrees.snapshots import add_checkpoint


def checkpoint(human):
    return add_checkpoint(find_repository(human.path), "s", "turn")


def test_after_a_sync_the_diff_is_still_only_the_sessions_work(human, agent):
    agent.edit(1, "agent")
    agent.write("untracked.txt", "u\n")
    agent.write(".env", "ignored\n")
    human.edit(20, "human")
    human.write("mine.txt", "m\n")
    human.commit()
    before = human.everything()
    assert human.json("session", "show", "s")["behind"] == 1
    assert human.json("session", "sync", "s")["synced"]
    assert (agent.line(1), agent.line(20), agent.read(".env"), agent.status) == (
        "agent",
        "human",
        "ignored\n",
        "",
    )
    assert human.changed("s") == {"app.txt": "modified", "untracked.txt": "added"}
    assert human.json("session", "show", "s")["behind"] == 0
    assert not human.json("session", "sync", "s")["synced"]
    assert human.everything() == before


def test_a_session_without_work_moves_forward(human, agent):
    head = human.commit(files={"mine.txt": "m\n"})
    human.gz("session", "sync", "s")
    assert agent.head == head


@pytest.fixture
def conflicted(human, agent):
    agent.edit(1, "agent")
    human.edit(1, "human")
    human.write("mine.txt", "m\n")
    human.commit()
    assert human.error("session", "sync", "s", code=3)["files"] == ["app.txt"]


def test_a_conflict_stays_in_the_session_until_it_is_resolved(human, agent, conflicted):
    assert agent.line(1) == "<<<<<<< harness/s/session" and "UU app.txt" in agent.status
    assert human.changed("s") == {"app.txt": "modified"}
    assert human.error("session", "sync", "s", code=3)["files"] == ["app.txt"]
    assert "unresolved" in human.get("s", code=3)["error"]["message"]
    agent.git("add", "app.txt")
    assert "unresolved" in human.get("s", code=3)["error"]["message"]  # the markers are still there
    agent.write("app.txt", human.read("app.txt").replace("human", "both"))
    agent.git("commit", "-qa", "--no-edit")
    human.get("s")
    assert human.files() == agent.files() and human.line(1) == "both"


def test_aborting_the_merge_loses_no_uncommitted_work(human, agent, conflicted):
    agent.git("merge", "--abort")
    assert agent.line(1) == "agent" and human.changed("s") == {"app.txt": "modified"}


def test_work_that_has_landed_does_not_conflict_with_itself(human, agent):
    agent.edit(1, "first")
    human.get("s")
    agent.edit(1, "second")
    human.gz("session", "sync", "s")
    assert agent.line(1) == "second"


def test_sync_never_overwrites_an_ignored_file(human, agent):
    agent.write(".env", "the agent's\n")
    human.write(".env", "tracked now\n")
    human.git("add", "-f", ".env")
    human.commit()
    before = agent.everything()
    assert human.error("session", "sync", "s")["files"] == [".env"]
    assert agent.everything() == before and human.git("rev-parse", "refs/harness/s/base")


def test_sync_onto_another_branch(human, agent):
    human.git("switch", "-qc", "release")
    human.commit(files={"release.txt": "r\n"})
    human.git("branch", "-qD", "main")
    assert "--onto" in human.error("session", "sync", "s", code=2)["hints"][0]
    human.gz("session", "sync", "s", "--onto", "release")
    assert (agent / "release.txt").exists() and human.changed("s") == {}


def test_a_rewind_can_itself_be_rewound(human, agent):
    agent.write("one.txt", "1\n")
    first = (agent.head, agent.files())
    assert checkpoint(human).n == 1 and checkpoint(human) is None
    agent.commit("Two", {"two.txt": "2\n"})
    agent.write("uncommitted.txt", "u\n")
    second = (agent.head, agent.files())
    assert human.json("session", "rewind", "s", 1)["saved_as"] == 2
    assert (agent.head, agent.files()) == first
    assert not human.json("session", "rewind", "s", 1)["rewound"]
    human.git("reflog", "expire", "--expire=now", "--all")
    human.git("gc", "-q", "--prune=now")
    human.gz("session", "rewind", "s", 2)
    assert (agent.head, agent.files()) == second
    assert [c["n"] for c in human.json("session", "checkpoints", "s")["checkpoints"]] == [1, 2]
    assert "1 to 2" in human.error("session", "rewind", "s", 7, code=2)["message"]


def test_a_rewind_takes_back_a_conflicted_sync(human, agent, conflicted):
    human.gz("session", "rewind", "s", 1)
    assert agent.line(1) == "agent" and not (agent / "mine.txt").exists()
    assert agent.git("rev-parse", "-q", "--verify", "MERGE_HEAD", check=False) == ""


@pytest.mark.parametrize("command", ["sync s", "rewind s 1", "rm s"])
def test_a_live_run_is_not_disturbed(human, agent, command):
    checkpoint(human)
    with locked(run_lock(find_repository(human.path), "s")):
        assert human.error("session", *command.split())["kind"] == "session_live"


def test_overlap_includes_uncommitted_work_and_says_what_would_conflict(human):
    a, b = human.session("a"), human.session("b")
    human.commit(files={"later.txt": "l\n"})
    c, d = human.session("c"), human.session("d")
    a.edit(1, "a")
    b.edit(10, "b")
    b.commit()
    c.edit(1, "c")
    d.write("alone.txt", "d\n")

    def pairs():
        return {
            "".join(p["sessions"]): (p["files"], p["conflicts"])
            for p in human.json("session", "overlap")["pairs"]
        }

    merges, clashes = (["app.txt"], []), (["app.txt"], ["app.txt"])
    assert pairs() == {"ab": merges, "ac": clashes, "bc": merges}
    assert [s["overlaps"] for s in human.json("session", "list")["sessions"]] == [
        ["b", "c"],
        ["a", "c"],
        ["a", "b"],
        [],
    ]
    human.get("b")
    assert pairs() == {"ac": clashes}


def test_overlap_does_not_prepare_both_sides_for_each_pair(human, git_commands):
    for name, line in zip("abcde", (1, 1, 1, 10, 10), strict=True):
        human.session(name).edit(line, "same" if name in "ab" else name)
    git_commands.clear()
    pairs = human.json("session", "overlap")["pairs"]
    assert ["".join(pair["sessions"]) for pair in pairs if pair["conflicts"]] == ["ac", "bc", "de"]
    assert len(pairs) == 10 >= git_commands.count("merge-tree")
    assert git_commands.count("commit-tree") < 20


def test_overlap_sees_a_file_where_another_has_a_folder(human):
    human.session("a").write("util", "a\n")
    human.session("b").write("util/x", "b\n")
    assert human.json("session", "overlap")["pairs"][0]["conflicts"] == ["util"]
    error = human.get("a", "b", code=3)["error"]
    assert error["files"] == ["util"] and "conflicts with a" in error["message"]


def test_what_the_human_amended_away_stays_out_of_files_and_history(human):
    amended = human.commit(files={"secret.txt": "s\n", "kept.txt": "k\n"})
    human.session("s").commit(files={"new.txt": "n\n"})
    human.git("rm", "-q", "secret.txt")
    human.git("commit", "-q", "--amend", "--no-edit")
    human.gz("session", "sync", "s")
    human.gz("session", "rewind", "s", 1)
    assert human.changed("s") == {"new.txt": "added"}
    human.gz("session", "sync", "s")
    assert human.get("s", "--merge")["results"][0]["files"] == ["new.txt"]
    assert amended not in human.git("rev-list", "HEAD")


def test_sync_brings_in_a_conflict_with_a_base_that_moved_back(human):
    human.session("other").edit(5, "other")
    human.get("other")
    agent = human.session("s")
    agent.edit(6, "agent")
    human.gz("session", "undo", "other", "--yes")
    human.get("s", code=3)
    human.gz("session", "sync", "s", code=3)
    agent.git("checkout", "main", "app.txt")
    agent.edit(6, "agent")
    human.get("s")
    assert (human.line(5), human.line(6)) == ("line 5", "agent")


def test_the_hint_after_a_conflict_with_again_keeps_the_work(human, agent):
    agent.edit(5, "agent")
    agent.write("new.txt", "n\n")
    human.get("s")
    human.git("revert", "--no-edit", "HEAD")
    human.edit(5, "human")
    human.commit()
    hint = human.get("s", "--again", code=3)["error"]["hints"][-1]
    human.gz(*hint.partition("gz-ia ")[2].split(), code=3)
    assert "agent" in agent.read("app.txt") and (agent / "new.txt").exists()


def test_a_rewind_does_not_turn_an_ignored_file_into_work(human, agent):
    checkpoint(human)
    agent.write(".gitignore", "creds.json\n")
    agent.write("creds.json", "secret\n")
    human.gz("session", "rewind", "s", 1)
    assert human.changed("s") == {}
    human.gz("session", "rewind", "s", 2)
    assert agent.read("creds.json") == "secret\n"


def test_a_rewind_after_a_merge_does_not_revert_the_humans_commit(human, agent):
    agent.commit(files={"own.txt": "o\n"})
    human.commit(files={"mine.txt": "m\n"})
    human.gz("session", "sync", "s")
    human.get("s", "--merge")
    human.gz("session", "rewind", "s", 1)
    assert human.changed("s") == {"own.txt": "added"} and not human.get("s")["landed"]


def test_a_rewind_does_not_revive_a_commit_that_the_human_dropped(human, agent):
    agent.write("own.txt", "o\n")
    human.commit(files={"secret.txt": "s\n"})
    human.gz("session", "sync", "s")
    human.git("reset", "-q", "--hard", "HEAD^")
    human.gz("session", "sync", "s")
    human.gz("session", "rewind", "s", 2)
    assert (agent / "secret.txt").exists() and human.get("s")["results"][0]["files"] == ["own.txt"]
