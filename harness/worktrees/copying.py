"""Copy ignored files into a worktree, so that no edit of a copy can reach the original."""

import os
import re
import shutil
import stat
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.core import platforms
from harness.core.errors import listing
from harness.core.files import is_cache
from harness.project.repository import Repository
from harness.worktrees.shell import Progress

_SMALL, _LARGE = 2**20, 50 * 2**20
_REPORT_SECONDS = 3.0


@dataclass
class Copies:
    originals: dict[Path, Path]
    """For the checkout, and for what a link brought in from elsewhere: its place in the worktree."""
    entries: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Every regular file that was copied, by its absolute path."""
    changed: list[Path] = field(default_factory=list)
    """The copies that differ from what the checkout has under the same name."""
    warnings: list[str] = field(default_factory=list)


def is_repository(path: Path) -> bool:
    """A clone, a worktree or a bare repository."""
    bare = all(os.path.exists(f"{path}/{name}") for name in ("HEAD", "objects", "refs"))
    return (bare or os.path.lexists(f"{path}/.git")) and not path.is_symlink()


def copy_entries(repo: Repository, worktree: Path, entries: Sequence[str], progress: Progress) -> Copies:
    copies, links, skipped = Copies({repo.checkout: worktree}), [], []
    for path in entries:
        source, target = repo.checkout / path, worktree / path
        # The base may track this path, or hold a symlink on the way to it.
        if os.path.lexists(target) or target.parent.resolve() != worktree.resolve() / Path(path).parent:
            continue
        if is_repository(source):
            skipped.append(path)
            continue
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            _copy(source, target, path, progress)
        except OSError as error:
            copies.warnings.append(f"could not copy all of {path}: {error}")
        copies.entries.append(path)
        links += _list_copy(source, target, copies)
    if skipped:
        copies.warnings.append(listing("not copied, being other worktrees or repositories:", skipped))
    _settle_links(repo, worktree, links, copies, progress)
    copies.entries = [path for path in copies.entries if os.path.lexists(worktree / path)]
    return copies


def _copy(source: Path, target: Path, name: str, progress: Progress) -> None:
    """A real copy, sharing blocks where the file system can. A link would let the agent edit the original."""
    found = source.lstat()
    if not stat.S_ISDIR(found.st_mode) and found.st_size < _SMALL:  # not worth starting a program
        shutil.copy2(source, target, follow_symlinks=False)
        return
    if stat.S_ISDIR(found.st_mode) or found.st_size > _LARGE:
        progress(f"copying {name}")
    started, quiet = time.monotonic(), subprocess.DEVNULL
    with subprocess.Popen([*platforms.cloning_cp(), source, target], stdout=quiet, stderr=quiet) as cp:
        try:
            while cp.poll() is None:
                try:
                    cp.wait(_REPORT_SECONDS)
                except subprocess.TimeoutExpired:
                    seconds = time.monotonic() - started
                    progress(f"copying {name}: {_size(target) / 2**20:.0f} MB after {seconds:.0f} s")
        finally:
            cp.kill()
    if cp.returncode and stat.S_ISDIR(found.st_mode):
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    elif cp.returncode:
        shutil.copy2(source, target, follow_symlinks=False)


def _walk(path: str) -> Iterator[tuple[str, bool]]:
    """Each link and regular file at or below `path`, and whether it is a link."""
    if os.path.islink(path) or os.path.isfile(path):
        yield path, os.path.islink(path)
        return
    folders = [path]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_symlink() or entry.is_file():
                    yield entry.path, entry.is_symlink()
                elif entry.is_dir():
                    folders.append(entry.path)


def _size(path: Path) -> int:
    total = 0
    for file, _ in _walk(str(path)):
        with suppress(OSError):
            total += os.lstat(file).st_size
    return total


def _list_copy(source: Path, target: Path, copies: Copies) -> list[tuple[Path, Path]]:
    """Note the files of a copy. Returns its links, each after its original."""
    links = []
    for path, is_link in _walk(str(target)):
        if is_link:
            links.append((source / Path(path).relative_to(target), Path(path)))
        else:
            copies.files.append(path)
    return links


def _settle_links(
    repo: Repository, worktree: Path, links: list[tuple[Path, Path]], copies: Copies, progress: Progress
) -> None:
    """Make each link lead to the worktree's own file, or replace it with a copy, or else drop it."""
    dropped = []
    for source, link in links:  # the list grows, with the links in the folders that are brought in
        if _stays_inside(link, worktree):
            continue
        real, name = Path(os.path.realpath(source)), str(link.relative_to(worktree))
        own = counterpart(real, copies.originals)
        copies.changed.append(link)
        try:
            link.unlink()
            if own and own.exists() and own.resolve().is_relative_to(worktree):
                link.symlink_to(os.path.relpath(own, link.parent))
            elif real.exists() and _must_stay_a_link(link, real):
                link.symlink_to(os.readlink(source) if os.path.isabs(os.readlink(source)) else real)
            elif reason := _reason_to_drop(repo, worktree, link, real):
                dropped.append(f"{name} ({reason})")
            else:
                _copy(real, link, name, progress)
                _remove_repositories(link)
                copies.originals[real] = link
                links += _list_copy(real, link, copies)
        except OSError as error:
            copies.warnings.append(f"could not copy what the link {name} leads to: {error}")
    if dropped:
        copies.warnings.append(listing("these links were not copied:", dropped))


def _stays_inside(link: Path, worktree: Path) -> bool:
    """Each step must: a link that comes back by way of the checkout would follow the human's changes."""
    first = os.path.normpath(link.parent / link.readlink())
    inside = all(Path(step).is_relative_to(worktree) for step in (first, os.path.realpath(link)))
    return inside and os.path.exists(link)


def counterpart(path: Path, originals: dict[Path, Path]) -> Path | None:
    """Where the worktree has, or would have, its own version of `path`."""
    root = next((root for root in (path, *path.parents) if root in originals), None)
    return originals[root] / path.relative_to(root) if root else None


def _must_stay_a_link(link: Path, real: Path) -> bool:
    """A Python finds its library through the link. A device, or another user's read-only file, is no risk."""
    if re.fullmatch(r"(python|pypy)[\d.]*t?", link.name) and (link.parents[1] / "pyvenv.cfg").exists():
        return True
    read_only = real.stat().st_uid != os.getuid() and not os.access(real, os.W_OK)
    return not (real.is_file() or real.is_dir()) or read_only


def _reason_to_drop(repo: Repository, worktree: Path, link: Path, real: Path) -> str | None:
    if not real.exists():
        return "it leads nowhere"
    if is_repository(real) or worktree.is_relative_to(real) or repo.checkout.is_relative_to(real):
        return "it leads to another repository"
    if not real.is_relative_to(repo.checkout):
        return None
    # A copy would let the tests pass on code that the session does not have.
    inner = real.relative_to(repo.checkout)
    is_package = "node_modules" in link.relative_to(worktree).parts[:-1]
    is_own_package = is_package and not any(is_cache(repo.checkout / parent) for parent in inner.parents)
    if is_own_package or repo.git.maybe("--literal-pathspecs", "ls-files", "--", str(inner)):
        return f"this worktree has no {inner}"
    return None


def _remove_repositories(copy: Path) -> None:
    for parent, folders, _ in os.walk(copy):
        for name in [name for name in folders if is_repository(Path(parent, name))]:
            folders.remove(name)
            shutil.rmtree(Path(parent, name))
