"""What lands is what was reviewed."""

import pytest


@pytest.fixture
def changed_after_review(human, agent):
    agent.write("seen.txt", "seen\n")
    human.gz("session", "diff", "s")
    agent.write("unseen.txt", "unseen\n")


def test_get_refuses_and_offers_three_ways_on(human, changed_after_review):
    error = human.get("s", code=1)["error"]
    assert [hint.split()[-1] for hint in error["hints"]] == ["--since-review", "--reviewed", "--latest"]
    assert human.status == "" and not (human / "seen.txt").exists()


def test_since_review_shows_what_is_new_and_completes_the_review(human, changed_after_review):
    patch = human.gz("session", "diff", "s", "--since-review").stdout
    assert "+unseen" in patch and "+seen" not in patch
    assert human.get("s")["results"][0]["files"] == ["seen.txt", "unseen.txt"]


def test_reviewed_lands_the_old_snapshot_even_after_gc(human, changed_after_review):
    human.git("gc", "-q", "--prune=now")
    assert human.get("s", "--reviewed")["results"][0]["files"] == ["seen.txt"]
    assert human.get("s", "--latest")["results"][0]["files"] == ["unseen.txt"]


@pytest.mark.parametrize(
    "look", ["diff s --stat", "diff s --name-only", "diff s -- unseen.txt", "read s", "list"]
)
def test_a_partial_look_is_no_review(human, changed_after_review, look):
    human.gz("session", *look.split())
    assert human.get("s", code=1)["error"]["kind"] == "changed_since_review"


def test_an_agents_own_diff_is_no_review(human, agent, changed_after_review):
    assert "+unseen" in agent.gz("session", "diff", "s", env={"GZ_IA_SESSION": "s"}).stdout
    assert human.get("s", code=1)["error"]["kind"] == "changed_since_review"


def test_committing_or_a_clean_sync_does_not_void_a_review(human, agent):
    agent.edit(1, "agent")
    human.gz("session", "diff", "s")
    agent.commit()
    human.edit(20, "human")
    human.commit()
    human.gz("session", "sync", "s")
    assert human.changed("s", "--since-review") == {}
    assert human.get("s")["landed"]


def test_with_no_review_everything_is_new(human, agent):
    agent.write("new.txt", "first\n")
    assert human.get("s", "--reviewed", code=1)["error"]["kind"] == "not_reviewed"
    shown = human.gz("session", "diff", "s", "--since-review")
    assert "+first" in shown.stdout and "all of the work" in shown.stderr
    again = human.json("session", "diff", "s", "--since-review")
    assert (again["since_review"], again["files"]) == (True, [])


def test_a_path_that_exists_nowhere_is_an_error_unless_it_follows_the_dashes(human, agent):
    human.session("other")
    assert "diff other" in human.error("session", "diff", "s", "other", code=2)["hints"][0]
    for words in (["typo"], ["app.txt", "typo"], ["typo", "--", "app.txt"]):
        assert human.error("session", "diff", "s", *words, code=2)["kind"] == "unknown_path"
    assert human.changed("s", "app.txt", "--", "typo", "other") == {}


def test_a_path_may_exist_on_either_side_only(human, agent):
    for side in (human, agent):
        side.git("rm", "-q", "README.md")
    agent.write("folder/new.txt", "n\n")
    human.write("mine.txt", "m\n")
    found = human.changed("s", "README.md", "folder", "mine.txt")
    assert found == {"README.md": "deleted", "folder/new.txt": "added"}


def test_read_reports_the_task_commits_and_files(human):
    agent = human.session("s", "-p", "Fix it")
    sha = agent.commit("Fix", {"a.txt": "1\n2\n"})
    agent.write("image.bin", b"\0\xff")
    reading = human.json("session", "read", "s")
    assert (reading["task"], reading["commits"]) == ("Fix it", [{"sha": sha, "subject": "Fix"}])
    assert [(file["path"], file["added"]) for file in reading["files"]] == [("a.txt", 2), ("image.bin", None)]
    assert human.gz("session", "read", "s", "a.txt").stdout == "1\n2\n"
    assert human.json("session", "read", "s", "image.bin")["content"] == "AP8="


def test_read_serves_nothing_ignored_or_outside(human, agent, home):
    agent.write(".env", "secret")
    (agent / "out").symlink_to(home)
    for path in (".env", "out/.gitconfig", "../x", "/etc/hostname", ".git", "."):
        assert human.error("session", "read", "s", path, code=2)["hints"]
    assert human.gz("session", "read", "s", "out").stdout == str(home)


def test_a_partial_get_reviews_only_what_it_brought(human, agent, changed_after_review):
    agent.write("seen.txt", "newer\n")
    human.get("s", "--latest", "--path", "seen.txt")
    assert human.changed("s", "--since-review") == {"unseen.txt": "added"}
    assert not human.get("s", "--reviewed")["landed"]


def test_a_review_of_conflict_markers_cannot_land(human, agent):
    for side in (agent, human):
        side.commit(files={"README.md": str(side.path)})
    agent.git("merge", "main", check=False)
    human.gz("session", "diff", "s")
    assert human.get("s", "--reviewed", code=3)["error"]["files"] == ["README.md"]


def test_paths_are_never_empty_or_magic(human, agent):
    agent.write(":(odd)", "x\n")
    assert human.changed("s", "--", ":(odd)") == human.changed("s", "--", ".") == {":(odd)": "added"}
    assert human.get("s", "--path", "", code=2)["error"]["kind"] == "usage"


def test_a_diff_that_hides_whitespace_is_no_review(human, agent):
    human.commit(files={"old name.txt": "a\nb\nc\nd\n", "run.sh": "a\n"})
    human.gz("sync", "s")
    agent.write("README.md", "#  demo \r\n")
    agent.edit(1, "line  1")
    agent.edit(20, "twenty")
    agent.git("mv", "old name.txt", "new\tname.txt")
    agent.write("run.sh", " a\n").chmod(0o755)
    agent.write("logo.bin", b"\0")
    found = human.json("diff", "s", "-w")
    counts = {file["path"]: file["added"] for file in found["files"]}
    assert counts == {"app.txt": 1, "logo.bin": None, "new\tname.txt": 0, "run.sh": 0}
    assert found["patch"].count("diff --git") == 4 and "line  1" not in found["patch"]
    assert "whitespace aside" in human.gz("diff", "s", "-w", "README.md").stderr
    assert human.get("s", "--reviewed", code=1)["error"]["kind"] == "not_reviewed"


def test_a_failed_check_prints_its_output_once(human, agent):
    human.configure('check = ["echo $((40 + 2)) wrong; false"]')
    agent.edit(1, "agent")
    for command in (["get", "s", "--yes"], ["get", "s", "--yes"], ["check", "s"]):  # the second is remembered
        assert human.gz(*command, code=1).stderr.count("42 wrong") == 1
    assert "42 wrong" in human.error("check", "s")["message"]


@pytest.mark.slow
def test_read_says_why_the_run_failed(repo):
    repo.gz("new", "--name", "s", "--driver", "shell", "--", "sh", "-c", "exit 7", code=4)
    assert repo.json("read", "s")["reason"] == "the agent exited with code 7"
    assert repo.gz("read", "s").stdout.startswith("s  failed: the agent exited with code 7\n")
