"""Spares: tracked files that are checked out ahead of time, and that a new worktree takes by a rename.

git does not know a spare. It is a plain folder beside the worktrees, with an index and a record in our state,
so all that git keeps of a worktree is made afresh at the claim. Two checks make it equal to a fresh checkout:
the record's `seal` covers its folders, its index and git's settings, and the index covers each file.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.core.files import delete_path, write_atomically
from harness.core.model import Model
from harness.git.checkout_settings import checkout_settings, same_attributes
from harness.git.filters import without_filters
from harness.git.index_copy import THOROUGH, copy_index
from harness.git.runner import Git
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import spare_records
from harness.worktrees.folders import HOME, fill_worktree

_PREFIX = ".spare-"


class Spare(Model):
    name: str
    parent: str
    """The folder that it is in. Relative to the shared git directory, if the two move together."""
    commit: str
    began_ns: int
    folders: list[str] = []
    bytes: int = 0
    seal: str | None = None
    """None until it is whole."""


def spare_path(repo: Repository, spare: Spare) -> Path:
    return Path(os.path.normpath(repo.common_dir / spare.parent)) / f"{_PREFIX}{spare.name}"


def load_spares(repo: Repository) -> list[Spare]:
    found = []
    for file in sorted(spare_records(repo).glob("*.json")):
        with suppress(OSError, ValueError):
            if (spare := Spare.model_validate(json.loads(file.read_bytes()))).name == file.stem:
                found.append(spare)
    return found


def fill_from_spare(repo: Repository, git: Git, commit: str, lock: int) -> Spare | None:
    """Write the files of a worktree that has just been registered. Returns the spare that it took, if any."""
    offered = load_spares(repo) if load_config(repo).spare else []
    spare = next(
        (each for each in offered if is_fit(repo, each, git, commit) and _claim(repo, each, git)), None
    )
    # This also writes what differs in `commit`, the filtered files, and any file that was touched.
    fill_worktree(git.with_settings(*THOROUGH) if spare else git, lock=lock)
    return spare


def _claim(repo: Repository, spare: Spare, git: Git) -> bool:
    """Only one process can rename the folder. A lock would make `new` wait for one of low priority."""
    assert git.git_dir
    path, link, index = spare_path(repo, spare), git.cwd / ".git", git.git_dir / "index"
    text, taken = link.read_bytes(), False
    link.unlink()  # a folder can be renamed only over an empty one
    with suppress(OSError):  # it has just been taken, or the worktrees have moved to another file system
        if _access(path) == _access(git.cwd) and copy_index(_index(repo, spare), index):
            path.rename(git.cwd)
            taken = True
    link.write_bytes(text)
    _index(repo, spare).unlink(missing_ok=True)  # one that would not do is now unfit, and gets replaced
    (_record(repo, spare) if taken else index).unlink(missing_ok=True)
    return taken


def is_fit(repo: Repository, spare: Spare, git: Git, commit: str) -> bool:
    """Whether it can become a worktree of `commit`, with the settings that `git` has."""
    sealed = bool(spare.seal) and spare.seal == _seal(repo, spare, checkout_settings(git, repo.common_dir))
    return sealed and same_attributes(git, spare.commit, commit)


def make_spare(repo: Repository, folder: Path, commit: str, lock: int) -> Spare:
    """The caller holds the spares lock, whose descriptor is `lock`."""
    parent = os.path.relpath(folder, repo.common_dir) if folder.is_relative_to(repo.checkout) else str(folder)
    spare = Spare(name=os.urandom(4).hex(), parent=parent, commit=commit, began_ns=time.time_ns())
    _save(repo, spare)  # first, so that a kill leaves nothing unowned
    try:
        (path := spare_path(repo, spare)).mkdir(parents=True)
        settings = checkout_settings(repo.git, repo.common_dir)
        git = replace(without_filters(repo.git), cwd=path, lock=lock).with_index(_index(repo, spare))
        git = git.with_settings(*THOROUGH)
        git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", commit, patient=True)
        entries = list(_walk(path))
        spare.folders = [os.path.relpath(entry.path, path) for entry in entries if _is_folder(entry)]
        spare.bytes = 512 * sum(entry.stat(follow_symlinks=False).st_blocks for entry in entries)
        stamps = _folder_stamps(repo, spare)
        _finish_index(git)
        if stamps == _folder_stamps(repo, spare):
            spare.seal = _seal(repo, spare, settings)
        _save(repo, spare)
    except BaseException:
        delete_spare(repo, spare)
        raise
    return spare


def _finish_index(git: Git) -> None:
    # git compares times in whole seconds, so it can vouch for a file only once that second is over.
    time.sleep(1.02 - time.time() % 1)
    git.run("update-index", "-q", "--refresh", patient=True)
    # What a filter writes may depend on anything, such as a key or a server. So the claim writes these again.
    for name in git.fields("ls-files", "-z", "--", ":(exclude,attr:!filter)"):
        if (file := git.cwd / name).is_file() and not file.is_symlink():
            os.utime(file, (0, 0))


def delete_spare(repo: Repository, spare: Spare) -> bool:
    """Returns False if its folder had gone, as to a session. The caller holds the spares lock."""
    path, found = spare_path(repo, spare), False
    delete_path(trash := path.with_name(f"{path.name}.removing"))
    with suppress(FileNotFoundError):
        path.rename(trash)  # so that no session takes half of it
        found = True
    for each in (trash, *spare_records(repo).glob(f"{spare.name}.*")):
        delete_path(each)
    return found


def leftovers(repo: Repository) -> list[Path]:
    """What remains of spares whose record is damaged or gone."""
    known = {spare.name for spare in load_spares(repo)}
    # Only in our own folder: one that the user chose may be another repository's too.
    found = (*repo.checkout.glob(f"{HOME}/worktrees/{_PREFIX}*"), *spare_records(repo).glob("*"))
    return [path for path in found if path.name.removeprefix(_PREFIX).partition(".")[0] not in known]


def date_back(spare: Spare, worktree: Path, copied: Sequence[str]) -> None:
    """Make the copies older than the tracked files, as they are in a fresh worktree.

    Otherwise a build tool would take what it built from the human's later edits for up to date.
    """
    before = spare.began_ns - 10**9
    for top in (worktree / entry for entry in copied):
        below = () if top.is_symlink() or not top.is_dir() else (entry.path for entry in _walk(top))
        for path in (top, *below):
            if (found := os.lstat(path)).st_mtime_ns > before:
                os.utime(path, ns=(found.st_atime_ns, before), follow_symlinks=False)


def _access(folder: Path) -> tuple[int, int, int]:
    """Shows the umask and the user that made it, which its files share."""
    found = folder.stat()
    return found.st_mode, found.st_uid, found.st_gid


def _seal(repo: Repository, spare: Spare, settings: str) -> str:
    facts = (settings, spare.commit, _stamp(_index(repo, spare)), _folder_stamps(repo, spare))
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _folder_stamps(repo: Repository, spare: Spare) -> list[str]:
    """Whatever is added to a folder or taken from it changes its stamp, even if git would ignore it."""
    path = spare_path(repo, spare)
    return [_stamp(path), *(_stamp(f"{path}/{folder}") for folder in spare.folders)]


def _stamp(path: Path | str) -> str:
    """No program can set the time of the last change to an inode."""
    try:
        found = os.lstat(path)
    except OSError:
        return "gone"
    return f"{found.st_ino} {found.st_size} {found.st_ctime_ns}"


def _walk(top: Path | str) -> Iterator[os.DirEntry[str]]:
    for entry in list(os.scandir(top)):
        yield entry
        if _is_folder(entry):
            yield from _walk(entry.path)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _save(repo: Repository, spare: Spare) -> None:
    text = json.dumps(dict(spare))  # pydantic cannot write a name that is not UTF-8
    write_atomically(_record(repo, spare), text, durable=False)


def _record(repo: Repository, spare: Spare) -> Path:
    return spare_records(repo) / f"{spare.name}.json"


def _index(repo: Repository, spare: Spare) -> Path:
    return spare_records(repo) / f"{spare.name}.index"
