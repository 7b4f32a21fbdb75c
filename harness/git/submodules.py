"""Submodules in a session's worktree."""

from pathlib import Path

from harness.git.filters import foreign
from harness.git.runner import Git, GitError
from harness.git.status import read_status
from harness.git.trees import GITLINK, entry_at


def submodules(git: Git) -> dict[str, str]:
    """Each submodule's name, by its path."""
    if not (git.cwd / ".gitmodules").is_file():
        return {}
    query = ("--file", ".gitmodules", "--no-includes", "--get-regexp", r"^submodule\..*\.path$")
    pairs = (item.partition("\n") for item in (git.maybe("config", "-z", *query) or "").split("\0")[:-1])
    return {
        path: key.removeprefix("submodule.").removesuffix(".path")
        for key, _, path in pairs
        if (git.cwd / path).resolve().is_relative_to(git.cwd.resolve())
    }


def clone_submodules(git: Git, source: Path) -> list[str]:
    """Check out the submodules that `source` has, from its copies. Returns why any stayed empty.

    This needs no network and, unlike `--init`, leaves the shared configuration alone.
    """
    problems = []
    for path, name in submodules(git).items():
        if not (source / path / ".git").exists():
            problems.append(f"submodule {path} is empty, because your checkout has not initialised it")
            continue
        local = git.with_settings(
            f"submodule.{name}.url={source / path}",
            f"submodule.{name}.active=true",
            "protocol.file.allow=always",
        )
        try:
            local.run("submodule", "update", "--checkout", "--quiet", "--", path, patient=True)
        except GitError as error:
            problems.append(f"submodule {path} is not checked out: {error.stderr}")
            continue
        inner = Git(git.cwd / path, git.cwd / path / ".git")
        if url := Git(source / path).maybe("config", "remote.origin.url"):
            inner.run("config", "remote.origin.url", url)
        problems += clone_submodules(inner, source / path)
    return problems


def submodule_work(git: Git, base: str, prefix: str = "") -> dict[str, str]:
    """The submodules that hold work which exists nowhere else, and what it is."""
    found = {}
    for path in submodules(git):
        folder = git.cwd / path
        if not folder.is_dir() or not any(folder.iterdir()):
            continue
        if not (folder / ".git").exists():
            found[prefix + path] = "files inside a submodule that is not initialised"
            continue
        inner = foreign(folder)
        entry = entry_at(git, base, path)
        known = [entry.oid] if entry and entry.mode == GITLINK else []
        try:
            if inner.text(
                "rev-list", "-1", "--ignore-missing", "--all", "--not", "--remotes", "--tags", *known
            ):
                found[prefix + path] = "a submodule's own commits"
            elif read_status(inner).paths:
                found[prefix + path] = "uncommitted changes inside a submodule"
            else:
                found |= submodule_work(inner, "HEAD", f"{prefix}{path}/")
        except GitError:
            found[prefix + path] = "a submodule that git cannot read"
    return found
