"""Ignored hooks and git-crypt's keys serve the agent, under the guard rails and in the sandbox."""

import shutil

import pytest

from tests.support import InProcess

pytestmark = pytest.mark.slow

SECRET = "long enough for git-crypt to show a diff of it\n"


def test_hooks_in_an_ignored_folder_run(repo, begin, sandbox):
    repo.write(".husky/_/.gitignore", "*\n")
    repo.write(".husky/_/h", 'exec sh "$(dirname "$0")/../$(basename "$0")"\n')
    repo.script(".husky/_/pre-commit", '. "$(dirname "$0")/h"')
    repo.commit(files={".husky/pre-commit": "test ! -e bad || { echo no bad files; exit 1; }\n"})
    repo.git("config", "core.hooksPath", ".husky/_")
    run = begin(sandbox)
    run.sh("touch good; git add -A; git commit -m good")
    assert "no bad files" in run.refused("touch bad; git add -A; git commit -m bad")
    assert run.finish() == []
    assert repo.changed("one") == {"good": "added", "bad": "added"}


def test_hooks_that_a_worktree_cannot_have_are_mentioned(human):
    human.script("../hooks/pre-commit", "false")
    human.git("config", "core.hooksPath", "../hooks")
    assert "hooks will not run" in human.gz("session", "new", "--driver", "shell", "--no-start").stderr


def test_an_unlocked_git_crypt_repository(repo, begin, sandbox):
    if not shutil.which("git-crypt"):
        pytest.skip("needs git-crypt: install it with your package manager")
    human = InProcess(repo.path)
    repo.git("crypt", "init")
    repo.git("crypt", "init", "--key-name", "ops")
    rules = "*.secret filter=git-crypt diff=git-crypt\n*.ops filter=git-crypt-ops diff=git-crypt-ops\n"
    repo.commit(files={".gitattributes": rules, "a.secret": SECRET, "b.ops": "ops\n"})
    human.configure('check = ["grep -x three a.secret"]')
    run = begin(sandbox)
    assert run.sh("cat a.secret b.ops; touch a.secret b.ops; git status --short") == SECRET + "ops"
    assert "+two" in run.sh("echo two >> a.secret; git commit -qam two; git show; echo three >> a.secret")
    assert run.finish() == []
    assert human.changed("one") == {"a.secret": "modified"}
    human.gz("session", "rm", "--force", "one")
    human.gz("session", "restore", "one")
    assert run.worktree.read("a.secret") == SECRET + "two\nthree\n"
    human.get("one", "--rm")
    assert repo.read("a.secret") == SECRET + "two\nthree\n"
    assert repo.git("grep", "--no-textconv", "-lae", "GITCRYPT", "HEAD", "--", "a.secret") == "HEAD:a.secret"
