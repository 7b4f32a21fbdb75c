"""Bring the Git LFS objects that the agent made to the shared store, where its commits expect them."""

import os
import re
import shutil
from pathlib import Path

from harness.core.files import sha256
from harness.project.repository import Repository


def import_lfs_objects(repo: Repository, git_dir: Path) -> None:
    """Only once the agent is dead. No link is followed, and a file is taken only if its name is its hash."""
    source = git_dir / "lfs"
    if source.is_symlink():
        return
    for folder, _, names in os.walk(source):
        for name in filter(re.compile("[0-9a-f]{64}").fullmatch, names):
            path, target = Path(folder, name), repo.common_dir / "lfs/objects" / name[:2] / name[2:4] / name
            if not (target.exists() or path.is_symlink()) and path.is_file() and sha256(path) == name:
                target.parent.mkdir(parents=True, exist_ok=True)
                # A copy, since the agent may have linked the file to somewhere that it can write later.
                partial = target.with_suffix(".tmp")
                shutil.copyfile(path, partial)
                partial.replace(target)
