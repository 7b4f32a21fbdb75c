"""Keep the Git LFS content of a session's snapshots, which `git lfs prune` takes for unused.

Each object gets a second hard link in the session's folder, from which the shared store is refilled.
"""

import os
import re
import shutil
from pathlib import Path

from harness.core.files import private_dir, sha256
from harness.git.runner import Git
from harness.git.trees import changes
from harness.project.repository import Repository
from harness.sessions.paths import kept_lfs_objects
from harness.sessions.schema import Snapshot

_POINTER = rb"version \S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n"
_POINTER_BYTES = 1024


def keep_lfs_objects(repo: Repository, session: str, snapshot: Snapshot, commit: str) -> None:
    """Keep the objects that the commit `holder` and its history add to the session's base."""
    store = _store(repo)
    if not store.parent.is_dir():
        return
    for oid in _pointers(repo.git, commit, f"^{snapshot.fork}").values():
        if (source := _place(store, oid)).exists() and not (kept_lfs_objects(repo, session) / oid).exists():
            _link(source, private_dir(kept_lfs_objects(repo, session)) / oid)


def store_staged_objects(repo: Repository, worktree: Path, snapshot: Snapshot) -> None:
    """A prune also takes the object of a file that is only staged, and git does not read that file again."""
    store = _store(repo)
    if not store.parent.is_dir():
        return
    pointers = _pointers(repo.git, snapshot.raw, f"^{snapshot.parents[0]}^{{tree}}")
    for path, _, new in changes(repo.git, snapshot.parents[0], snapshot.raw) if pointers else ():
        oid = pointers.get(new.oid) if new else None
        file = worktree / path
        if oid and not (target := _place(store, oid)).exists() and file.is_file() and sha256(file) == oid:
            target.parent.mkdir(parents=True, exist_ok=True)
            _copy(file, target)


def return_lfs_objects(repo: Repository, session: str) -> None:
    """Put back whatever a prune has taken."""
    if (kept := kept_lfs_objects(repo, session)).is_dir():
        store = _store(repo)
        for source in kept.glob("?" * 64):
            if not (target := _place(store, source.name)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                _link(source, target)


def has_lfs_objects(repo: Repository, *revisions: str) -> bool:
    return _store(repo).parent.is_dir() and bool(_pointers(repo.git, *revisions))


def tolerating_missing_objects(git: Git) -> Git:
    """git writes the pointer for an object that cannot be had, and goes on."""
    return git.with_env(GIT_LFS_SKIP_DOWNLOAD_ERRORS="1")


def left_as_pointers(git: Git, tree: str) -> list[str]:
    """The files of `tree` that hold an LFS pointer where the content should be."""
    listed = ("ls-files", "-z", f"--with-tree={tree}", "--", ":(attr:filter=lfs)")
    return sorted({path for path in git.fields(*listed) if _is_pointer(git.cwd / path)})


def _is_pointer(path: Path) -> bool:
    small = path.is_file() and path.stat().st_size < _POINTER_BYTES
    return small and re.fullmatch(_POINTER, path.read_bytes()) is not None


def _pointers(git: Git, *revisions: str) -> dict[str, str]:
    """The LFS object that each pointer names, by the pointer's blob."""
    small_blobs = (
        f"--filter=combine:object:type=blob+blob:limit={_POINTER_BYTES}",
        "--filter-provided-objects",
    )
    blobs = git.run("rev-list", "--objects", "--no-object-names", *small_blobs, *revisions).stdout
    found = re.findall(
        rb"(?m)^(\w+) blob \d+\n" + _POINTER, git.run("cat-file", "--batch", stdin=blobs).stdout
    )
    return {blob.decode(): oid.decode() for blob, oid in found}


def _store(repo: Repository) -> Path:
    return repo.common_dir / (repo.git.maybe("config", "lfs.storage") or "lfs") / "objects"


def _place(store: Path, oid: str) -> Path:
    return store / oid[:2] / oid[2:4] / oid


def _link(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # another file system, or one without hard links
        _copy(source, target)


def _copy(source: Path, target: Path) -> None:
    partial = target.with_suffix(f".{os.urandom(4).hex()}.tmp")
    try:
        shutil.copyfile(source, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
