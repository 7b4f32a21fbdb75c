"""Choose the checkout's ignored files that a worktree gets: from `.worktreeinclude`, and git's hooks."""

import os
import posixpath
import tempfile
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from harness.core.files import is_cache
from harness.core.text import decode
from harness.git.status import read_status
from harness.git.trees import is_under
from harness.project.repository import Repository
from harness.worktrees.copying import is_repository
from harness.worktrees.folders import HOME

INCLUDE_FILE = ".worktreeinclude"

# Folders that a tool fills, besides those that `is_cache` knows.
_GENERATED = (
    *("vendor", "bower_components", "Pods", "deps", ".yarn", ".pnpm-store", ".terraform", ".cache"),
    *("target", "build", "_build", ".build", "dist", "out", ".next", ".nuxt", ".output", ".svelte-kit"),
    *(".tox", ".nox", ".gradle"),
)


def included_paths(repo: Repository, worktrees: Path) -> list[str]:
    """The checkout's ignored files and folders that `.worktreeinclude` names."""
    file = repo.checkout / INCLUDE_FILE
    if not file.is_file():
        return []
    return ignored_matches(repo, worktrees, decode(file.read_bytes(), str(file)).split("\n"))


def ignored_matches(repo: Repository, worktrees: Path, patterns: list[str]) -> list[str]:
    ours = {HOME, os.path.relpath(worktrees, repo.checkout)}
    ignored = {path.rstrip("/") for path in read_status(repo.git, "--ignored=matching").ignored}
    wanted = {path for path in _matching(repo, patterns, ours) if is_under(path, ignored)}
    wanted = _without_stubs(repo, patterns, wanted, ignored, ours)
    return _whole_folders(repo.checkout, wanted, ignored)


def ignored_hooks(repo: Repository, folder: str) -> list[str]:
    """What git ignores in a hooks folder of the checkout."""
    if posixpath.basename(folder) == "_":  # Husky's hooks call the scripts in the folder above
        folder = posixpath.dirname(folder) or folder
    options = ("-z", "--others", "--ignored", "--exclude-standard")
    listed = repo.git.fields("--literal-pathspecs", "ls-files", *options, "--", folder)
    return _whole_folders(repo.checkout, {path.rstrip("/") for path in listed}, {folder})


def _matching(repo: Repository, patterns: list[str], ours: set[str]) -> set[str]:
    """git does not even look into our own folders, where each spare has as many files as the checkout."""
    skipped = [f":(exclude,literal){folder}" for folder in ours if folder.partition("/")[0] != ".."]
    with tempfile.NamedTemporaryFile() as rules:
        Path(rules.name).write_bytes(os.fsencode("\n".join(patterns)))
        options = ("-z", "--others", "--ignored", f"--exclude-from={rules.name}")
        listed = repo.git.fields("ls-files", *options, "--", *skipped)
    return {path.rstrip("/") for path in listed}


def _without_stubs(
    repo: Repository, patterns: list[str], wanted: set[str], ignored: set[str], ours: set[str]
) -> set[str]:
    """`.env` must not match `node_modules/pkg/.env`: a folder with only that in it would hide the package.

    A pattern reaches into a generated folder only if it matches the whole folder, or spells its name.
    """
    generated = {
        folder
        for folder in _parents(wanted)
        if (posixpath.basename(folder) in _GENERATED and folder in ignored)
        or is_cache(repo.checkout / folder)
    }
    if not generated:
        return wanted
    names = {posixpath.basename(folder) for folder in generated}
    positive = [line for line in patterns if not line.startswith("!")]
    # git ignores a negation beneath a folder that matches as a whole.
    closed = ["!/" + "".join(c if c == "/" else f"\\{c}" for c in folder) + "/**" for folder in generated]
    return wanted & _matching(repo, [*positive, *closed, *(p for p in positive if _spells(p, names))], ours)


def _spells(pattern: str, names: Collection[str]) -> bool:
    folders = [part for part in pattern.strip().rstrip("/").split("/")[:-1] if part.strip("*")]
    return any(fnmatchcase(name, part) for part in folders for name in names)


def _parents(paths: Collection[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


def _whole_folders(root: Path, files: set[str], ignored: set[str]) -> list[str]:
    """Name an ignored folder once when all of it is wanted, so that it is copied in one step.

    A repository is always named by itself, so that the copy can pass over it.
    """
    parents = _parents(files)

    def collect(path: str) -> list[str] | None:
        """What is wanted at or beneath `path`; None if all of it is."""
        if path in files:
            return [path] if is_repository(root / path) else None
        if (root / path).is_symlink() or not (root / path).is_dir():
            return []
        if path not in parents:
            return None if _is_empty(root / path) else []
        if is_repository(root / path):
            return [path]
        inside = {f"{path}/{name}": collect(f"{path}/{name}") for name in os.listdir(root / path)}
        if all(found is None for found in inside.values()):
            return None
        matched = {child: found for child, found in inside.items() if child in files or child in parents}
        return [item for child, found in matched.items() for item in ([child] if found is None else found)]

    roots = {path: collect(path) for path in ignored if path in files or path in parents}
    return sorted(item for path, found in roots.items() for item in ([path] if found is None else found))


def _is_empty(folder: Path) -> bool:
    """Whether it holds only folders, which git does not list."""
    return not any(
        names or any(os.path.islink(f"{parent}/{name}") for name in folders)
        for parent, folders, names in os.walk(folder)
    )
