"""The leak report names what a run should not have done, and is silent on what is normal."""

import pytest

from harness.isolation.run import finish_isolation
from harness.sessions.records import editing

pytestmark = pytest.mark.slow


def kinds(leaks):
    return [leak.kind for leak in leaks]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("echo x >> app.txt", "app.txt"),
        ("echo x > new.txt", "new.txt"),
        ("rm README.md", "README.md"),
        ("echo x > .env", ".env"),
        ("git commit -q --allow-empty -m x", "HEAD"),
        ("git rm -q --cached app.txt", "the index"),
        ("rm app.txt; mkfifo app.txt", "app.txt"),
    ],
)
def test_a_readonly_run_that_changes_its_worktree_fails(begin, command, named):
    run = begin("off", "readonly")
    run.sh(command)
    [leak] = run.finish()
    assert (leak.kind, leak.fails_run) == ("readonly_changed", True)
    assert named in leak.message


def test_a_readonly_run_is_not_blamed_for_earlier_work_or_its_clis_own_edits(begin):
    first = begin("off")
    first.sh("echo x >> app.txt; echo y > .env; echo '{}' > agent.json")
    first.finish()
    run = begin("off", "readonly")
    with editing(run.repo, "one") as record:
        record.provisioned.insertions = [("agent.json", '"$schema": 1')]
    run.sh("""git status; touch README.md; echo '{"$schema": 1}' > agent.json
        mkdir .shell; echo '*' > .shell/.gitignore""")
    assert run.finish() == []


def test_a_file_tool_that_writes_outside_is_reported_once(repo, begin, home):
    run = begin("off")
    (run.worktree / "link").symlink_to(repo.path)
    check = run.isolation.check_writes
    assert check(["app.txt", "new/deep.txt", str(run.worktree / "x"), "../one/y", "bad\0name"]) == []
    [leak] = check(["../../../a", "link/b", "~/c", f"{run.worktree.path}-twin/d"])
    assert leak.paths == (str(repo / "a"), str(repo / "b"), str(home / "c"), f"{run.worktree.path}-twin/d")
    assert (leak.kind, leak.fails_run) == ("outside_write", False)
    assert check([str(repo / "a")]) == []


def test_changed_hooks_are_reported(repo, begin, script, home):
    hooks = repo / ".git/hooks"
    for name in ("edited", "removed", "untouched"):
        script(hooks / name, "true")
    (hooks / "enabled").write_text("true")
    repo.git("config", "core.hooksPath", home / "hooks")
    run = begin("off")
    run.sh(f"""cd {hooks}; echo x >> edited; rm removed; chmod +x enabled; ln -s ../../app.txt linked
        mkdir ~/hooks; cp untouched ~/hooks/pre-commit""")
    [leak] = run.finish()
    changed = {str(hooks / name) for name in ("edited", "removed", "enabled", "linked")}
    assert (leak.kind, set(leak.paths)) == ("hooks_changed", {*changed, str(home / "hooks/pre-commit")})


@pytest.mark.parametrize(
    ("command", "key"),
    [
        ("git config core.fsmonitor 'true s3cret'", "core.fsmonitor"),
        ("git config filter.x.clean 'cat s3cret'", "filter.x.clean"),
        ("git config --global alias.st '!echo s3cret'", "alias.st"),
        ("git config -f ~/more core.sshCommand s3cret; git config include.path ~/more", "core.sshcommand"),
        ("git config -f ~/x core.pager s3cret; git config includeIf.onbranch:later.path ~/x", "core.pager"),
    ],
)
def test_config_that_runs_commands_is_reported_without_its_value(begin, command, key):
    run = begin("off")
    run.sh(command)
    [leak] = run.finish()
    assert leak.kind == "config_changed"
    assert key in leak.message
    assert "s3cret" not in leak.message


@pytest.mark.parametrize("mode", ["readonly", "autonomous"])
def test_the_human_and_other_sessions_raise_nothing(repo, begin, remote, script, sandbox, mode):
    script(repo / "tools/lint", 'date >> "$(git rev-parse --git-common-dir)/hooks/log"')
    repo.commit("Add a hook")
    (repo / ".git/hooks/post-commit").symlink_to("../../tools/lint")
    repo.git("config", "-f", ".git/topic", "core.editor", "ed")
    repo.git("config", "includeIf.onbranch:topic.path", "topic")
    run = begin(sandbox, mode)

    repo.git("switch", "-qc", "topic")
    repo.commit("Mine", {"app.txt": "mine\n", "tools/lint": repo.read("tools/lint") + "# edited\n"})
    repo.git("push", "-qu", "origin", "topic")
    repo.git("remote", "add", "fork", remote.path)
    repo.git("config", "--global", "alias.co", "checkout")
    repo.write("README.md", "unsaved\n")
    other = begin("off", name="two")
    other.sh("echo x > two.txt; git add -A; git commit -qm two")
    assert other.finish() == []
    assert run.finish() == []


def test_a_crashed_run_is_reported_on_once(begin):
    run = begin("off", "readonly")
    run.sh("echo x > new.txt; git config core.editor ed")
    assert kinds(finish_isolation(run.repo, run.record)) == ["config_changed", "readonly_changed"]
    assert finish_isolation(run.repo, run.record) == []
