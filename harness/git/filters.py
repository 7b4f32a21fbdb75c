"""The programs that git runs on a file's content. None may be one that an agent could have written."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from harness.git.runner import Git, join_nul

_FILTER = r"filter\..*\.(clean|smudge|process)"


def with_trusted_filters(git: Git, checkout: Path, common_dir: Path) -> Git:
    """Run filters from the human's checkout, so that `./clean.sh` means the human's copy."""
    moved = {
        key: f'cd "$GZ_IA_CHECKOUT" && {command}'
        for key, command in _programs(checkout, common_dir).items()
        # git-lfs is on PATH, and reads the work tree.
        if key.startswith("filter.") and command and not command.startswith("git-lfs ")
    }
    return _override(git, moved).with_env(GZ_IA_CHECKOUT=str(checkout)) if moved else git


def untrusted_git(path: Path) -> Git:
    """For looking into a repository whose configuration an agent controls, such as a submodule."""
    return without_filters(
        Git(path, path / ".git").with_env(GIT_ALLOW_PROTOCOL="none", GIT_NO_LAZY_FETCH="1")
    )


def without_filters(git: Git) -> Git:
    keys = dict(git.config(f"^{_FILTER}$"))
    required = {f"{key.rpartition('.')[0]}.required": "false" for key in keys}
    return _override(git, dict.fromkeys(keys, "") | required)


def textconv_drivers(checkout: Path, common_dir: Path) -> set[str]:
    """The values of the `diff` attribute for which the human has a program that makes text."""
    keys = (key for key, command in _programs(checkout, common_dir).items() if command)
    return {key.removeprefix("diff.").removesuffix(".textconv") for key in keys if key.startswith("diff.")}


def attributes(git: Git, paths: Sequence[str], *names: str) -> dict[str, dict[str, str]]:
    """For each path, those of the attributes that are specified: as "set", "unset" or their value."""
    found: dict[str, dict[str, str]] = {path: {} for path in paths}
    fields = git.fields("check-attr", "-z", "--stdin", *names, stdin=join_nul(paths)) if paths else []
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if value != "unspecified":
            found[path][name] = value
    return found


def _programs(checkout: Path, common_dir: Path) -> dict[str, str]:
    return _read_programs(checkout, os.stat(common_dir / "config").st_mtime_ns)


@lru_cache
def _read_programs(checkout: Path, config_version: int) -> dict[str, str]:
    return dict(Git(checkout).config(rf"^({_FILTER}|diff\..*\.textconv)$"))


def _override(git: Git, values: dict[str, str]) -> Git:
    # Not `-c`, which cannot spell a filter whose name holds an equals sign.
    env = {"GIT_CONFIG_COUNT": str(len(values))}
    for number, (key, value) in enumerate(values.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return git.with_env(**env)
