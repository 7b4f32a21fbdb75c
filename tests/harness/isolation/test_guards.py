"""Guard rails: they stop accidents in this repository, and get in the way of nothing else."""

import pytest

from tests.support import make_repository

pytestmark = pytest.mark.slow

COMMIT = "echo work >> work.txt; git add work.txt; git commit -qm work"


def refs(checkout):
    return checkout.git("for-each-ref", "refs/heads", "refs/tags")


def test_other_branches_and_tags_cannot_be_moved_or_deleted(repo, begin, sandbox):
    repo.git("branch", "packed")
    repo.git("tag", "-a", "-m", "one", "v1")
    repo.git("pack-refs", "--all")
    repo.git("branch", "loose")
    run = begin(sandbox)
    run.sh(COMMIT)
    before = run.sh("git for-each-ref refs/heads refs/tags")
    for command in (
        "git update-ref refs/heads/main HEAD",
        "git branch -f loose HEAD",
        "git branch -D loose",
        "git branch -D packed",
        "git update-ref -d refs/heads/packed $(git rev-parse packed)",
        "git tag -f v1",
        "git tag -d v1",
        "git fetch . HEAD:packed",
        "git switch -c feature",
        "git branch -m renamed",
        "git update-ref refs/harness/one/base HEAD",
    ):
        assert "commit your work on harness/one" in run.refused(command), command
        assert run.sh("git for-each-ref refs/heads refs/tags") == before, command
    assert "git switch harness/one" in run.refused("git switch -q loose; git commit --allow-empty -m no")


def test_they_hold_in_the_humans_checkout_too(repo, begin, remote):
    repo.git("branch", "other")
    run = begin("off")
    assert "may not delete" in run.refused(f"git -C {repo.path} branch -D other")
    assert "may not move" in run.refused(f"git -C {repo.path} commit --allow-empty -m no")
    assert "may not push" in run.refused(f"git -C {repo.path} push origin other")


def test_no_spelling_of_push_gets_through(repo, begin, remote, sandbox):
    repo.git("remote", "add", "split", "/nowhere")
    repo.git("config", "remote.split.pushurl", f"file://{remote.path}")
    repo.git("remote", "add", "same", remote.path)
    repo.git("config", "remote.same.pushurl", remote.path)
    repo.git("remote", "add", "short", "short:remote.git")
    repo.git("config", "--global", f"url.{remote.path.parent}/.pushInsteadOf", "short:")
    before = refs(remote)
    run = begin(sandbox)
    run.sh(f"{COMMIT}; git fetch -q same")
    for target in ("origin", remote.path, "split", "same", "short"):
        for options in ("", "--no-verify --force"):
            assert "an agent may not push" in run.refused(f"git push {options} {target} HEAD:main")
    assert refs(remote) == before


def test_everyday_git_keeps_working(repo, begin, remote, sandbox):
    repo.git("branch", "other")
    run = begin(sandbox)
    upstream = repo.commit("Upstream", {"upstream.txt": "new\n"})
    repo.git("push", "-q", "origin", "main", "main:refs/tags/v2")
    repo.git("update-ref", "refs/remotes/origin/main", "main~")
    run.sh(f"""{COMMIT}
        git commit -q --amend -m amended
        git fetch -q origin
        git rebase -q origin/main
        echo more >> work.txt; git stash -q; git stash pop -q; git commit -qam more
        git reset -q --hard HEAD~
        git gc -q
        test "$(git rev-parse v2)" = {upstream}""")
    assert run.finish() == []
    assert repo.git("log", "--format=%s", "harness/one").split("\n") == ["amended", "Upstream", "Start"]
    assert run.worktree.status == ""
    repo.git("fsck", "--no-dangling")


def test_the_repository_and_the_human_are_left_alone(repo, begin, remote, sandbox):
    def settings():
        return repo.read(".git/config"), sorted((repo / ".git/hooks").iterdir())

    before = settings()
    run = begin(sandbox)
    run.sh(COMMIT)
    assert settings() == before
    repo.git("branch", "mine")
    run.worktree.git("push", "-q", "origin", "mine")
    run.worktree.git("branch", "-D", "mine")
    assert "refs/heads/mine" in refs(remote)


def test_other_repositories_behave_as_usual(begin, sandbox, tmp_path):
    library = make_repository(tmp_path / "library")
    run = begin(sandbox)
    run.sh(f"""
        git submodule -q add {library.path} library
        git -C library switch -qc topic
        for folder in build/fixture "$TMPDIR/fixture"; do (
            git init -q --bare "$folder.git"; git init -q "$folder"; cd "$folder"
            printf '#!/bin/sh\\ntouch hooked\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
            git commit -q --allow-empty -m one; test -e hooked
            git branch topic; git branch -qD topic
            git push -q ../fixture.git main
        ) done""")


@pytest.mark.parametrize("where", ["default", "relative", "absolute"])
def test_the_projects_hooks_still_run(repo, begin, sandbox, script, home, where):
    folder = {"default": repo / ".git/hooks", "relative": repo / "hooks", "absolute": home / "my hooks"}[
        where
    ]
    log = home / "log"
    script(folder / "helper.sh", f'say() {{ echo "$*" >> {log}; }}')
    for name in ("post-commit", "post-index-change", "p4-pre-submit"):
        script(folder / name, f'. "$(git rev-parse --git-path hooks)/helper.sh"; say {name}')
    script(folder / "reference-transaction", f'sed "s/.* /$1 /" >> {log}')
    script(folder / "commit-msg", '! grep -q wip "$1" || { echo no wip >&2; exit 1; }')
    if where == "relative":
        repo.commit("Add hooks")
    if where != "default":
        repo.git("config", "core.hooksPath", "hooks" if where == "relative" else "~/my hooks")
    run = begin(sandbox)
    log.write_text("")
    assert "no wip" in run.refused("git commit --allow-empty -m wip")
    run.sh(f"{COMMIT}; git hook run p4-pre-submit")
    expected = {"post-commit", "post-index-change", "p4-pre-submit", "committed refs/heads/harness/one"}
    assert expected <= set(log.read_text().splitlines())
    assert "may not move" in run.refused("git update-ref refs/heads/main HEAD")


def test_hooks_installed_during_the_run_run_too(begin, sandbox, script):
    run = begin(sandbox)
    script(run.worktree / ".husky/pre-commit", "echo lint failed >&2; exit 1")
    assert "lint failed" in run.refused(f"git config core.hooksPath .husky; {COMMIT}")
    assert "may not create" in run.refused("git branch new")


def test_the_users_own_config_variables_keep_working(begin, sandbox, script, home, monkeypatch):
    script(home / "hooks/post-commit", f"touch {home}/hooked")
    for n, (key, value) in enumerate(
        {"user.name": "From Variable", "core.hooksPath": home / "hooks"}.items()
    ):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{n}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{n}", str(value))
    monkeypatch.setenv("GIT_CONFIG_COUNT", "2")
    run = begin(sandbox)
    assert run.sh(f"{COMMIT}; git log -1 --format=%an") == "From Variable"
    assert (home / "hooked").exists()
    assert "may not move" in run.refused("git update-ref refs/heads/main HEAD")


@pytest.mark.linux
def test_in_the_sandbox_they_outlast_a_cleared_environment(begin):
    assert "may not create" in begin().refused('env -i PATH="$PATH" git branch new')


def test_a_path_full_of_special_characters(begin, sandbox, tmp_path):
    odd = make_repository(tmp_path / 'it\'s [a] "r*po" $x é')
    run = begin(sandbox, checkout=odd)
    run.sh(COMMIT)
    assert "may not move" in run.refused("git update-ref refs/heads/main HEAD")
    assert run.finish() == []
    assert odd.git("log", "-1", "--format=%s", "harness/one") == "work"
