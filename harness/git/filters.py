"""Keep git from running filter scripts that an agent could have written."""

import os
from functools import lru_cache
from pathlib import Path

from harness.git.runner import Git


def with_trusted_filters(git: Git, checkout: Path, common_dir: Path) -> Git:
    """Run filters from the human's checkout, so that `./clean.sh` means the human's copy."""
    filters = _filters(checkout, os.stat(common_dir / "config").st_mtime_ns)
    moved = {
        key: f'cd "$GZ_IA_CHECKOUT" && {command}'
        for key, command in filters.items()
        if command and not command.startswith("git-lfs ")  # it is on PATH, and reads the work tree
    }
    return _override(git, moved).with_env(GZ_IA_CHECKOUT=str(checkout)) if moved else git


def foreign(path: Path) -> Git:
    """For looking into a repository whose configuration an agent controls, such as a submodule."""
    git = Git(path, path / ".git").with_env(GIT_ALLOW_PROTOCOL="none", GIT_NO_LAZY_FETCH="1")
    keys = _read_filters(git)
    required = {f"{key.rpartition('.')[0]}.required": "false" for key in keys}
    return _override(git, dict.fromkeys(keys, "") | required)


@lru_cache
def _filters(checkout: Path, config_version: int) -> dict[str, str]:
    return _read_filters(Git(checkout))


def _read_filters(git: Git) -> dict[str, str]:
    return dict(git.config(r"^filter\..*\.(clean|smudge|process)$"))


def _override(git: Git, values: dict[str, str]) -> Git:
    # Not `-c`, which cannot spell a filter whose name holds an equals sign.
    env = {"GIT_CONFIG_COUNT": str(len(values))}
    for number, (key, value) in enumerate(values.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return git.with_env(**env)
