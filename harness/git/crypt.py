"""git-crypt looks for its keys in a worktree's own git directory, where `git worktree add` puts none."""

import os
from pathlib import Path

_KEYS = "git-crypt/keys"


def link_keys(source: Path, git_dir: Path, *, seen_at: Path | None = None) -> None:
    """Give `git_dir` the keys of `source`. `seen_at` is where `source` is mounted in a sandbox."""
    # A link for each key: locking the checkout then leaves no copy, and locking a worktree takes only a link.
    for key in (source / _KEYS).glob("*"):
        if not os.path.lexists(link := git_dir / _KEYS / key.name):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(seen_at / _KEYS / key.name if seen_at else os.path.relpath(key, link.parent))
