"""Build the sandbox's own git directory. It borrows the shared objects, and copies everything else.

It is mounted at the shared one's path and has the same shape, because agents follow a worktree's `.git`
to learn which project they are in, and so whether the user trusts it.
"""

import os
import shutil
import stat
from pathlib import Path

from harness.core.files import delete_folder, private_dir
from harness.git import config as gitconfig
from harness.git.crypt import link_keys
from harness.git.refs import special_refs
from harness.git.runner import Git, alternates
from harness.isolation.guards import guard_config
from harness.isolation.private_git.export import GitState, link_worktrees
from harness.isolation.strict.without_keys import git_settings
from harness.project.repository import LOCK_REASON, Repository, stored_paths
from harness.sessions.paths import sandbox_git_dir, shared_view
from harness.worktrees.locate import admin_dirs, linked_admin_dir

_NAMESPACES = ("refs/heads/", "refs/tags/", "refs/remotes/", "refs/notes/", "refs/replace/")
# These describe the shared directory's layout, not the project.
_NOT_COPIED = (
    "core.worktree",
    *("extensions.worktreeconfig", "extensions.refstorage", "extensions.relativeworktrees"),
)
# Or `git gc` would fail, trying to tidy the other checkouts.
_NO_EXPIRY = [
    (f"gc.{key}", "never") for key in ("reflogExpire", "reflogExpireUnreachable", "worktreePruneExpire")
]


def build_git_dir(repo: Repository, session: str, git: Git, state: GitState, *, strict: bool) -> set[str]:
    """`git` is the worktree's. Returns the commits that the directory needs from the shared objects."""
    assert git.git_dir
    target, shared = sandbox_git_dir(repo, session), shared_view(repo, session)
    admin = target / "worktrees" / git.git_dir.name
    empty_git_dir(private_dir(target))
    (shared / "objects").mkdir(parents=True, exist_ok=True)
    for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info", admin / "info"):
        (target / folder).mkdir(parents=True)

    for name in ("shallow", "info/exclude", "info/attributes", "info/grafts"):
        _copy(repo.common_dir, target, name)
    for name in (*_index_files(git.git_dir), "info/sparse-checkout"):
        _copy(git.git_dir, admin, name)
    link_keys(git.git_dir, admin, seen_at=shared / "worktrees" / admin.name)
    heads = {_show_checkout(git_dir, repo, session) for git_dir in _checkouts(repo, session)}
    link_worktrees(target, repo.common_dir, shared)
    if (repo.common_dir / "hooks").is_symlink():  # a folder is mounted
        (target / "hooks").symlink_to((repo.common_dir / "hooks").readlink())

    config = gitconfig.in_force(git, "local", "worktree")
    config = git_settings(config) if strict else config
    config = [(key, value) for key, value in config if not (key in _NOT_COPIED or gitconfig.is_include(key))]
    # Included here as well, so that the guard rails hold for a tool that clears its environment.
    guards = ("include.path", str(guard_config(repo, session)))
    (target / "config").write_bytes(gitconfig.render([*config, *_NO_EXPIRY, guards]))

    own = {
        "HEAD": _head(state.head, state.commit),
        "commondir": "../..\n",
        "gitdir": f"{git.cwd / '.git'}\n",
        "locked": f"{LOCK_REASON}{session}\n",
        **{name: f"{oid}\n" for name, oid in special_refs(git, "ORIG_HEAD").items()},
        **state.files,
    }
    files = {
        # The first path is valid in the agent's sandbox, and the second everywhere else.
        "objects/info/alternates": alternates(shared / "objects", repo.common_dir / "objects"),
        **{f"worktrees/{admin.name}/{name}": text for name, text in own.items()},
        **_stash_files(state.stash),
    }
    packed, borrowed = [], set(filter(None, heads))
    listed = git.text(
        "for-each-ref", "--format=%(refname) %(objectname) %(objecttype) %(symref)", *_NAMESPACES
    )
    for ref, oid, kind, points_to in (line.split(" ") for line in listed.split("\n") if line):
        if points_to:
            files[ref] = f"ref: {points_to}\n"
        else:
            packed.append(f"{oid} {ref}\n")
        if kind == "commit":
            borrowed.add(oid)
    for name, text in {**files, "packed-refs": "".join(packed)}.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(os.fsencode(text))
    return borrowed | state.commits()


def empty_git_dir(target: Path) -> None:
    """Delete what the agent left there, following no link."""
    target.chmod(0o700)
    for path in target.iterdir():
        if stat.S_ISDIR(path.lstat().st_mode):
            delete_folder(path)
        else:
            path.unlink()


def _checkouts(repo: Repository, session: str) -> set[Path]:
    """The git directories of the main checkout, and of the one that the session was made from."""
    paths = stored_paths(repo.common_dir, session)
    origin = linked_admin_dir(paths[0]) if paths else None
    return {repo.common_dir, *(admin for admin in admin_dirs(repo) if admin == origin)}


def _show_checkout(git_dir: Path, repo: Repository, session: str) -> str | None:
    """Let git read a checkout of the human's, but not stage there. Returns its HEAD, if detached."""
    place = git_dir.relative_to(repo.common_dir)
    copy, git = sandbox_git_dir(repo, session) / place, Git(git_dir, git_dir)
    copy.mkdir(exist_ok=True)
    for name in ("commondir", "gitdir"):
        _copy(git_dir, copy, name)
    for name in _index_files(git_dir):
        (copy / name).symlink_to(shared_view(repo, session) / place / name)
    link_keys(git_dir, copy, seen_at=shared_view(repo, session) / place)
    branch = git.maybe("symbolic-ref", "--quiet", "HEAD")
    detached = None if branch else git.text("rev-parse", "HEAD")
    (copy / "HEAD").write_bytes(os.fsencode(_head(branch, detached)))
    return detached


def _head(branch: str | None, commit: str | None) -> str:
    return f"ref: {branch}\n" if branch else f"{commit}\n"


def _index_files(git_dir: Path) -> list[str]:
    return ["index", *(path.name for path in git_dir.glob("sharedindex.*"))]


def _copy(source: Path, target: Path, name: str) -> None:
    # Keep the mtime: git compares an index's with each file's to tell whether an entry may be stale.
    if (source / name).is_file():
        shutil.copy2(source / name, target / name)


def _stash_files(stash: list[str]) -> dict[str, str]:
    if not stash:
        return {}
    entries = [line.partition(" ") for line in reversed(stash)]
    log = [f"{'0' * len(oid)} {oid} gz-ia <gz-ia@localhost> 1 +0000\t{text}\n" for oid, _, text in entries]
    return {"refs/stash": f"{entries[-1][0]}\n", "logs/refs/stash": "".join(log)}
