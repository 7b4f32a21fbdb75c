"""Read commits, trees and blobs. This is the only module that uses GitPython.

GitPython keeps one `git cat-file` running for any number of reads, and parses what it returns. Importing it
takes longer than some commands do, so import this module inside the function that needs it.
"""

import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO
from typing import Any, TypeVar

from harness.core.model import Model
from harness.git import trees
from harness.git.runner import Git, time_limit
from harness.git.trees import Entry

# On import, GitPython obeys GIT_PYTHON_* and runs `git version` in our environment. Since this changes
# os.environ for a moment, a program with threads should import the module before they start any process.
_hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("GIT_")}
try:
    import git as gitpython
finally:
    os.environ.update(_hidden)

_SHA1_LENGTH = 40

T = TypeVar("T")


class CommitDetails(Model):
    sha: str
    tree: str
    parents: list[str]
    author: str
    ts: str
    """When it was committed."""
    subject: str
    message: str


class _CatFile(gitpython.Git):
    """GitPython's way of running git, replaced by ours. It can start `cat-file` and nothing else."""

    def __init__(self, runner: Git) -> None:
        super().__init__()
        self._runner = runner

    def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
        if command[1:] != ["cat-file", "--batch"]:
            raise NotImplementedError(f"history only reads objects, so it does not run {command}")
        argv, env = self._runner.command_line(*command[1:])
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(argv, cwd=self._runner.cwd, env=env, stderr=subprocess.DEVNULL, **pipes)
        return self.AutoInterrupt(process, argv)

    def stream_object_data(self, ref: Any) -> Any:
        """Adds the time limit. If git dies half-way, GitPython alone would return half an object."""
        process = self._get_persistent_cmd("cat_file_all", "cat_file", batch=True)
        timer = threading.Timer(time_limit(), process.kill)
        timer.daemon = True
        timer.start()
        try:
            oid, kind, size, stream = super().stream_object_data(ref)
            content = stream.read()
        finally:
            timer.cancel()
        if len(content) != size:
            raise ValueError(f"object {oid} was cut short")
        return oid, kind, size, BytesIO(content)


class _Objects(gitpython.Repo):
    """A `Repo` with only an object database. Its usual constructor obeys GIT_DIR and the like."""

    def __init__(self, runner: Git) -> None:
        self.git = _CatFile(runner)
        self.odb = gitpython.GitCmdObjectDB(os.devnull, self.git)


class History:
    """Get one from `open_history`, and use it from one thread. Objects are named by their full ids."""

    def __init__(self, runner: Git) -> None:
        self._runner, self._objects = runner, _Objects(runner)

    def close(self) -> None:
        self._objects.git.clear_cache()

    def commits(self, *revisions: str) -> list[CommitDetails]:
        """The commits that `git rev-list` selects with these arguments, oldest first."""
        listed = self._runner.text("rev-list", "--reverse", "--topo-order", *revisions, "--")
        return [self.commit(oid) for oid in listed.split()]

    def commit(self, oid: str) -> CommitDetails:
        def with_gitpython(binary_id: bytes) -> CommitDetails:
            found = gitpython.Commit(self._objects, binary_id)
            parents, author = [parent.hexsha for parent in found.parents], found.author.name or ""
            return _details(oid, found.tree.hexsha, parents, author, found.committed_date, str(found.message))

        def with_runner() -> CommitDetails:
            options = ("-1", "--no-commit-header", "--encoding=UTF-8", "--format=%T%n%P%n%an%n%ct%n%B")
            text = self._runner.run("rev-list", *options, oid, "--").stdout.decode(errors="replace")
            tree, parents, author, seconds, message = text.split("\n", 4)
            return _details(oid, tree, parents.split(), author, int(seconds or 0), message)

        return self._read(oid, with_gitpython, with_runner)

    def entry(self, tree: str, path: str) -> Entry | None:
        """What a tree holds at `path`, if anything."""

        def with_gitpython(binary_id: bytes) -> Entry | None:
            try:
                found = gitpython.Tree(self._objects, binary_id, path="") / path
            except KeyError:
                return None
            return Entry(f"{found.mode:06o}", found.hexsha)

        return self._read(tree, with_gitpython, lambda: trees.entry_at(self._runner, tree, path))

    def blob(self, oid: str) -> bytes:
        """The bytes as stored: no filter runs."""

        def with_gitpython(binary_id: bytes) -> bytes:
            return bytes(gitpython.Blob(self._objects, binary_id).data_stream.read())

        return self._read(oid, with_gitpython, lambda: trees.read_blob(self._runner, oid))

    def _read(self, oid: str, with_gitpython: Callable[[bytes], T], with_runner: Callable[[], T]) -> T:
        """GitPython cannot read SHA-256 repositories, and rejects some names and encodings that git accepts.

        The runner answers for those. If the object is really missing, its error gives git's own reason.
        """
        if len(oid) == _SHA1_LENGTH:
            try:
                return with_gitpython(bytes.fromhex(oid))
            except (ValueError, LookupError, OSError):
                self.close()  # it may be in the middle of an answer; the next read starts another
        return with_runner()


@contextmanager
def open_history(git: Git) -> Iterator[History]:
    """Reads the objects that `git` sees, those of its scratch folder too. No process outlives the block."""
    # In a partial clone, git would fetch a missing object, and that writes to the repository.
    offline = git.with_env(GIT_ALLOW_PROTOCOL="none", GIT_NO_LAZY_FETCH="1")
    history = History(replace(offline, inherits_git_variables=False))
    try:
        yield history
    finally:
        history.close()


def _details(sha: str, tree: str, parents: list[str], author: str, seconds: int, text: str) -> CommitDetails:
    try:
        when = datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):  # git accepts any number as a date
        when = datetime.fromtimestamp(0, UTC)
    message = text.strip("\n")
    return CommitDetails(
        sha=sha,
        tree=tree,
        parents=parents,
        author=author,
        ts=when.isoformat().replace("+00:00", "Z"),
        subject=" ".join(message.partition("\n\n")[0].split("\n")),
        message=message,
    )
