"""What decides the bytes and modes that a checkout writes, besides the files' blobs and their filters."""

import hashlib
import os
from pathlib import Path

from harness.core.files import user_config_dir
from harness.git.runner import Git

# `git worktree add` drops the first two, and the third moves from one worktree to the next.
_NO_MATTER = ("core.bare", "core.worktree", "core.hookspath")


def checkout_settings(git: Git, common_dir: Path) -> str:
    """A digest of the configuration, and of the attributes that no commit holds."""
    settings = dict(git.config(r"^(core|index|feature|attr)\."))
    own = settings.get("core.attributesfile") or user_config_dir().with_name("git") / "attributes"
    files = (common_dir / "info/attributes", git.cwd / os.path.expanduser(own), Path("/etc/gitattributes"))
    source = os.environ.get("GIT_ATTR_SOURCE") or settings.get("attr.tree")
    facts = (
        sorted(item for item in settings.items() if item[0] not in _NO_MATTER),
        [file.read_bytes() if os.access(file, os.R_OK) and file.is_file() else b"" for file in files],
        source and git.maybe("rev-parse", "--verify", "--end-of-options", source),
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def same_attributes(git: Git, commit: str, other: str) -> bool:
    """Whether two commits have the same `.gitattributes` files. False if either is gone."""
    compare = ("diff-tree", "-r", "--quiet", commit, other, "--", ":(glob,icase)**/.gitattributes")
    return commit == other or git.maybe(*compare) is not None
