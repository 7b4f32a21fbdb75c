"""The reader of history has the runner's safeguards, and gives the same answers for every repository."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harness.core.errors import HarnessError
from harness.git.history import open_history
from harness.git.runner import Git, GitError
from harness.git.trees import Entry, write_blob
from harness.project.repository import find_repository
from harness.worktrees.snapshots import scratch_objects
from tests.support import Checkout, make_repository

READ = """
import os, sys
from contextlib import suppress
from pathlib import Path
before = dict(os.environ)
from harness.git.history import open_history
from harness.git.runner import Git
assert dict(os.environ) == before
with open_history(Git(Path(sys.argv[1]), Path(sys.argv[1], ".git"))) as history:
    commit = history.commits("HEAD")[-1]
    print(commit.subject, history.blob(history.entry(commit.tree, "README.md").oid).decode())
"""


@pytest.fixture(params=["sha1", "sha256"])
def either(request, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DEFAULT_HASH", request.param)
        return make_repository(tmp_path / "repo")


def reading(checkout):
    return open_history(Git(checkout.path, checkout.path / ".git"))


def cat_files():
    """Earlier tests of this process may have left it children that have ended."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * ("cat-file" in child.cmdline())
    return found


def stored(checkout):
    files = (path for path in (checkout / ".git").rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_it_reads_commits_trees_and_blobs(either, monkeypatch):
    first = either.head
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-05-06T09:08:09+02:00")
    second = either.commit("Añadir\nmore\n\nWhy.", {"src/日本語.txt": b"\0\xff\n", "empty": ""})
    with reading(either) as history:
        root, commit = history.commits("HEAD")
        assert (root.sha, root.parents) == (first, [])
        assert commit.model_dump() == {
            "sha": second,
            "tree": either.git("rev-parse", "HEAD^{tree}"),
            "parents": [first],
            "author": "Test User",
            "ts": "2024-05-06T07:08:09Z",
            "subject": "Añadir more",
            "message": "Añadir\nmore\n\nWhy.",
        }
        assert history.blob(history.entry(commit.tree, "empty").oid) == b""
        assert history.blob(history.entry(commit.tree, "src/日本語.txt").oid) == b"\0\xff\n"
        assert history.entry(commit.tree, "src") == Entry("040000", either.git("rev-parse", "HEAD:src"))
        assert not any(history.entry(commit.tree, path) for path in ("nope", "src/nope", "empty/nope"))


def test_it_reads_what_git_accepts_and_gitpython_may_not(repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.head},module")
    repo.git("config", "core.protectNTFS", "false")
    names = ["back\\slash", "line\nbreak", "git~1"]
    for name in names:
        repo.write(f"odd/{name}", name)
    repo.git("add", "odd")
    repo.git("-c", "i18n.commitEncoding=no-such-encoding", "commit", "-qm", "Odd")
    with reading(repo) as history:
        commit = history.commit(repo.head)
        assert commit.subject == "Odd" and history.entry(commit.tree, "module").mode == "160000"
        assert [
            history.blob(history.entry(commit.tree, f"odd/{name}").oid).decode() for name in names
        ] == names


def test_it_obeys_no_inherited_variable_even_on_import(either, tmp_path):
    other = make_repository(tmp_path / "other")
    other.commit("Elsewhere", {"README.md": "other\n"})
    other.script("spy", f'touch "{tmp_path}/obeyed"; exec git "$@"')
    broken = other.write("broken", "[not a config")
    inherited = {
        **dict.fromkeys(("GIT_DIR", "GIT_COMMON_DIR"), other / ".git"),
        "GIT_OBJECT_DIRECTORY": other / ".git/objects",
        "GIT_WORK_TREE": other.path,
        "GIT_CONFIG_GLOBAL": broken,
        "GIT_TRACE": tmp_path / "obeyed",
        "GIT_PYTHON_GIT_EXECUTABLE": other / "spy",
        "GIT_PYTHON_TRACE": "full",
    }
    argv = [sys.executable, "-c", READ, either.path]
    result = subprocess.run(argv, env={**os.environ, **inherited}, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("Start # demo\n\n", "")
    assert not (tmp_path / "obeyed").exists()


def test_it_runs_no_hook_and_writes_nothing(repo, tmp_path):
    for hook in ("reference-transaction", "post-index-change", "post-checkout", "fsmonitor"):
        repo.script(f".git/hooks/{hook}", f'touch "{tmp_path}/ran"')
    repo.git("config", "core.fsmonitor", repo / ".git/hooks/fsmonitor")
    before = stored(repo)
    with reading(repo) as history:
        (commit,) = history.commits("HEAD")
        history.blob(history.entry(commit.tree, "app.txt").oid)
        (process,) = cat_files()  # one for all three kinds of object
        assert {"core.hooksPath=/dev/null", "core.fsmonitor=false"} <= set(process.cmdline())
        with pytest.raises(NotImplementedError):
            history._objects.git.update_ref("refs/heads/written", commit.sha)
    assert stored(repo) == before and not (tmp_path / "ran").exists()
    repo.git("branch", "written")
    assert (tmp_path / "ran").exists()  # so the hooks were in working order


def test_it_fetches_nothing_into_a_partial_clone(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--no-checkout", "--filter=blob:none", repo.path.as_uri(), tmp_path / "clone")
    clone = Checkout(tmp_path / "clone")
    before = stored(clone)
    with reading(clone) as history, pytest.raises(GitError):
        history.blob(repo.git("rev-parse", "HEAD:app.txt"))
    assert stored(clone) == before


def test_no_process_is_left_after_an_error(repo):
    with pytest.raises(RuntimeError), reading(repo) as history:
        with pytest.raises(GitError):
            history.blob("1" * 40)
        assert history.commit(repo.head).subject == "Start"
        (process,) = cat_files()
        raise RuntimeError
    assert not process.is_running()


def test_a_read_that_hangs_meets_the_time_limit(repo, monkeypatch):
    oid = repo.git("rev-parse", "HEAD:app.txt")
    loose = Path(repo / ".git/objects", oid[:2], oid[2:])
    loose.unlink()
    os.mkfifo(loose)
    monkeypatch.setenv("GZ_IA_GIT_TIMEOUT", "0.3")
    with reading(repo) as history, pytest.raises(HarnessError) as raised:
        history.blob(oid)
    assert raised.value.kind == "git_timeout" and not cat_files()


def test_it_sees_the_scratch_folder(either):
    with scratch_objects(find_repository(either.path)) as scratch, open_history(scratch.git) as history:
        oid = write_blob(scratch.git, b"only here")
        assert history.blob(oid) == b"only here"
        assert bool(cat_files()) == (len(oid) == 40)
    with reading(either) as history, pytest.raises(GitError):
        history.blob(oid)
