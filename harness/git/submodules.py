"""Submodules in a session's worktree. `source` is the human's checkout, which has its own copies."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness.git.filters import untrusted_git
from harness.git.runner import Git, GitError
from harness.git.status import read_status
from harness.git.trees import GITLINK, Change

OWN_COMMITS = "a submodule's own commits"


def submodules(git: Git) -> dict[str, str]:
    """Each submodule's name, by its path."""
    if not (git.cwd / ".gitmodules").is_file():
        return {}
    return {
        path: key.removeprefix("submodule.").removesuffix(".path")
        for key, path in git.config(r"^submodule\..*\.path$", "--file", ".gitmodules", "--no-includes")
        if git.cwd.resolve() in (git.cwd / path).resolve().parents
    }


def is_repository(folder: Path) -> bool:
    return not folder.is_symlink() and (folder / ".git").exists()


def clone_submodules(git: Git, source: Path) -> list[str]:
    """Check out the submodules that `source` has, from its copies. Returns why any stayed empty.

    This needs no network and, unlike `--init`, leaves the shared configuration alone.
    """
    problems = []
    for path, name in submodules(git).items():
        if not is_repository(source / path):
            problems.append(f"submodule {path} is empty, because your checkout has not initialised it")
            continue
        inner = Git(git.cwd / path, git.cwd / path / ".git")
        if any(inner.cwd.glob("*")):  # git would overwrite the files, or leave their commit
            if is_repository(inner.cwd):
                problems += clone_submodules(inner, source / path)
            else:
                problems.append(f"submodule {path} is not checked out, because its folder holds other files")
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
        if url := Git(source / path).maybe("config", "remote.origin.url"):
            inner.run("config", "remote.origin.url", url)
        problems += clone_submodules(inner, source / path)
    return problems


def follow_submodules(worktree: Path, source: Path, moved: Sequence[Change]) -> None:
    """Check out the commits that the submodules now point at, where git can do so without loss."""
    for path, old, new in moved:
        if not (old and new and old.mode == new.mode == GITLINK and is_repository(worktree / path)):
            continue
        inner = untrusted_git(worktree / path)
        # A pack, because a fetch would obey whatever the agent put in the submodule's configuration.
        with suppress(GitError):
            if is_repository(source / path) and inner.maybe("cat-file", "-e", new.oid) is None:
                theirs = untrusted_git(source / path)
                have = f"^{old.oid}\n" if theirs.maybe("cat-file", "-e", old.oid) is not None else ""
                pack = theirs.run("pack-objects", "--revs", "--stdout", stdin=f"{new.oid}\n{have}".encode())
                inner.run("index-pack", "--stdin", stdin=pack.stdout)
            inner.run("checkout", "--detach", "--no-overwrite-ignore", "--no-recurse-submodules", new.oid)


def is_stale(git: Git, path: str) -> bool:
    """True if the submodule is not at or after the commit in the index, as happens after a merge."""
    if not is_repository(git.cwd / path) or path not in submodules(git):
        return False
    recorded = git.maybe("rev-parse", f":0:{path}")
    return (
        bool(recorded)
        and untrusted_git(git.cwd / path).maybe("merge-base", "--is-ancestor", str(recorded), "HEAD") is None
    )


def submodule_work(git: Git, source: Path) -> dict[str, str]:
    """The submodules that hold work which exists nowhere else, and what it is."""
    found = {}
    for path in submodules(git):
        folder = git.cwd / path
        if not folder.is_dir() or not any(folder.iterdir()):
            continue
        if not is_repository(folder):
            found[path] = "files inside a submodule that is not initialised"
            continue
        inner = untrusted_git(folder)
        try:
            if _has_own_commits(inner, source / path):
                found[path] = OWN_COMMITS
            elif read_status(inner).paths:
                found[path] = "uncommitted changes inside a submodule"
            else:
                found |= {f"{path}/{p}": what for p, what in submodule_work(inner, source / path).items()}
        except GitError:
            found[path] = "a submodule that git cannot read"
    return found


def _has_own_commits(git: Git, copy: Path) -> bool:
    unpublished = git.run("rev-list", "--all", "--not", "--remotes").stdout
    if not unpublished or not is_repository(copy):
        return bool(unpublished)
    return b" missing\n" in untrusted_git(copy).run("cat-file", "--batch-check", stdin=unpublished).stdout


def ignored_in_submodules(git: Git) -> Iterator[str]:
    for path in submodules(git):
        if is_repository(git.cwd / path):
            inner = untrusted_git(git.cwd / path)
            with suppress(GitError):  # `submodule_work` reports that
                ignored = read_status(inner, "--ignored=matching").ignored
                yield from (f"{path}/{name}" for name in (*ignored, *ignored_in_submodules(inner)))
