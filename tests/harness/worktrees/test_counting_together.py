"""`list` takes shortcuts that `show` does not. Both must say the same."""

import subprocess

import pytest

from harness.git.runner import Git, GitError
from harness.project.repository import find_repository
from harness.sessions.records import editing
from harness.worktrees import early_status
from harness.worktrees.early_status import asking_early
from tests.support import eventually

pytestmark = pytest.mark.slow

PLAIN = {
    "edit": "echo more >> app.txt; mkdir -p 'a b/c'; echo n > 'a b/c/new'; : > empty; printf 'a\\0' > binary",
    "rename": "mv app.txt moved.txt; echo more >> moved.txt",
    "same-again": "mv app.txt moved.txt; echo more >> moved.txt",
    "staged": "echo 1 >> app.txt; echo n > new; git add .; echo 2 >> new; git rm -q --cached dir/f; rm dir/g",
    "file-for-folder": "rm -r dir app.txt; echo x > dir; mkdir app.txt; echo y > app.txt/in",
    "modes": "chmod +x app.txt; ln -s app.txt link; git add link; echo i > intent; git add -N intent",
    "committed": "echo 1 >> dir/f; git commit -qam one; echo 2 >> app.txt",
    "taken-back": "echo 1 >> app.txt; git add app.txt; git show HEAD:app.txt > app.txt",
}
SPECIAL = {
    "line-endings": "printf 'a\\r\\n' > new",
    "attribute": "echo 'new ident' > .gitattributes; echo '$Id: old $' > new",
    "executable": "echo x > new; chmod +x new",
    "link": "ln -s app.txt new",
    "odd-name": "echo x > '\"new'; echo x > 'git~1'",
    "nested": "git init -q r; git -C r commit -qm x --allow-empty; git add r; git commit -qm x; : > n",
    "large": "head -c 2000000 /dev/zero > new",
}


def shown(human, name):
    (human / f".git/harness/{name}.d/summary.json").unlink(missing_ok=True)
    return human.json("session", "show", name) | {"overlaps": []}


def assert_list_agrees_with_show(human):
    for session in human.json("session", "list")["sessions"]:
        assert session | {"overlaps": []} == shown(human, session["id"])


def make(human, scripts):
    human.commit(files={"dir/f": "f\n", "dir/g": "g\n"})
    for name, script in scripts.items():
        subprocess.run(["sh", "-ec", script], cwd=human.session(name).path, check=True, capture_output=True)


def test_plain_edits_are_counted_in_batches_and_leave_nothing(human, git_commands, monkeypatch):
    monkeypatch.setattr("harness.worktrees.counts._BATCH", 5)
    make(human, PLAIN)
    human.commit(files={"app.txt": "the base has moved\n"})
    before = human.git("for-each-ref"), human.git("count-objects", "-v")
    git_commands.clear()
    human.gz("session", "list")
    assert (git_commands.count("fast-import"), git_commands.count("update-index")) == (2, 0)
    assert (human.git("for-each-ref"), human.git("count-objects", "-v")) == before
    assert_list_agrees_with_show(human)


def test_whatever_git_would_not_store_as_it_is_takes_a_whole_snapshot(human, git_commands):
    human.git("config", "core.autocrlf", "input")
    make(human, SPECIAL)
    assert_list_agrees_with_show(human)
    assert "fast-import" not in git_commands


def test_copied_files_and_the_limit_on_size_hold(human):
    human.configure("max_file_mb = 0.001\n")
    human.commit(files={".gitignore": "local\n", ".worktreeinclude": "local\n"})
    human.write("local", "mine\n")
    make(human, {"copied": "git add -f local; echo 1 >> app.txt", "over": "head -c 2000 /dev/zero > new"})
    assert all(session["warnings"] for session in human.json("session", "list")["sessions"])
    assert_list_agrees_with_show(human)


def test_a_base_that_comes_to_hold_an_empty_folder(human):
    make(human, {"a": "echo 1 > new", "b": "echo 2 > new"})
    assert_list_agrees_with_show(human)
    script = """entry="040000 tree $(git mktree </dev/null)\tempty"
    git reset -q $(git commit-tree -p HEAD -m odd $( (git ls-tree HEAD; echo "$entry") | git mktree))"""
    subprocess.run(["sh", "-ec", script], cwd=human.path, check=True)
    subprocess.run(["git", "merge", "-q", human.head], cwd=human / ".harness/worktrees/a", check=True)
    assert_list_agrees_with_show(human)


def test_if_counting_together_fails_each_is_counted_alone(human, monkeypatch):
    make(human, {"a": "echo 1 > new", "b": "echo 2 > new"})
    run = Git.run

    def failing(git, *args, **options):
        if "fast-import" in args:
            raise GitError("fast-import", b"no")
        return run(git, *args, **options)

    monkeypatch.setattr(Git, "run", failing)
    assert [session["changes"]["added"] for session in human.json("session", "list")["sessions"]] == [1, 1]


@pytest.mark.parametrize("meanwhile", ["nothing", "index", "record"])
def test_an_early_status_serves_once_and_only_if_nothing_was_repaired(human, agent, monkeypatch, meanwhile):
    def files():
        return human.json("session", "list")["sessions"][0]["changes"]["files"]

    agent.write("early", "e\n")
    monkeypatch.chdir(human.path)
    monkeypatch.setattr("sys.setswitchinterval", lambda seconds: None)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    with asking_early():
        eventually(lambda: [answer for answer in early_status._answers.values() if answer.ready.is_set()])
        agent.write("late", "l\n")
        if meanwhile == "index":
            agent.git("add", "late")
        elif meanwhile == "record":
            with editing(find_repository(), "s") as record:
                record.activity = "repaired"
        assert files() == (1 if meanwhile == "nothing" else 2)
        assert files() == 2


def test_the_real_command_agrees_and_leaves_no_temporary_files(human, tmp_path):
    make(human, {"a": PLAIN["edit"], "b": SPECIAL["link"], "gone": "rm -r $PWD"})
    (temporary := tmp_path / "temporary").mkdir()
    listed = human.as_process().json("list", env={"TMPDIR": str(temporary)})
    assert listed == human.json("list") and not any(temporary.iterdir())
