"""Keep the ignored files that a session made. They are copied, so that no secret enters git's objects."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.files import delete_folder, is_cache, private_dir
from harness.git.workfiles import files_below
from harness.worktrees.provisioned_files import Sizes


@dataclass
class Ignored:
    keep: list[str] = field(default_factory=list)
    not_kept: dict[str, str] = field(default_factory=dict)
    caches: list[str] = field(default_factory=list)
    """Large folders that a tool can make again. They are named, but block no removal."""


def sort_ignored(root: Path, own: Mapping[str, Sizes | None], budget: int) -> Ignored:
    """Of the session's own ignored files, keep the smallest that fit the budget."""
    result = Ignored()
    candidates: list[tuple[bool, int, str, list[str]]] = []
    for entry, sizes in own.items():
        if sizes is None:
            result.not_kept[entry] = "ignored, and not readable"
        elif is_cache(root / entry):
            candidates.append((True, sum(sizes.values()), f"{entry}/", list(sizes)))
        else:
            for path, size in sizes.items():
                repository, nested, _ = path.partition("/.git/")
                if nested:
                    result.not_kept[f"{repository}/"] = "a nested git repository"
                else:
                    candidates.append((False, size, path, [path]))
    for cache, size, name, paths in sorted(candidates):
        if size <= budget:
            budget -= size
            result.keep += paths
        elif cache:
            result.caches.append(name)
        else:
            result.not_kept[name] = f"ignored, and too large to keep: {size / 2**20:.1f} MB"
    return result


def save_ignored(root: Path, paths: list[str], store: Path, *, add: bool = False) -> None:
    if not add:
        delete_folder(store)
    private_dir(store)
    _copy_files(root, paths, store)


def restore_ignored(store: Path, root: Path, *, only_missing: bool = False) -> list[str]:
    paths = [path.removeprefix("./") for path in files_below(store, ".")] if store.is_dir() else []
    if only_missing:
        paths = [path for path in paths if not os.path.lexists(root / path)]
    _copy_files(store, paths, root)
    return paths


def _copy_files(source: Path, paths: list[str], target: Path) -> None:
    for path in paths:
        # Provisioning may have put a link where the session had a folder, and we never write through one.
        for parent in reversed(Path(path).parents[:-1]):
            if (target / parent).is_symlink() or (target / parent).is_file():
                (target / parent).unlink()
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        if (target / path).is_dir():
            delete_folder(target / path)
        (target / path).unlink(missing_ok=True)
        shutil.copy2(source / path, target / path, follow_symlinks=False)
