"""Read and push the remote branch of a pull request, with git."""

from harness.core.errors import HarnessError
from harness.core.secrets import WRITE_TOKEN, mask, without_credentials
from harness.git.refs import is_ancestor, resolve
from harness.git.runner import Git, GitError
from harness.project.repository import Repository
from harness.sessions.paths import ref_name
from harness.sessions.schema import Snapshot
from harness.worktrees.lfs import has_lfs_objects, return_lfs_objects


def git_for_remote(repo: Repository) -> Git:
    """In the human's checkout and with their own git credentials. Like all of ours, it runs no hook."""
    return repo.git.with_env(**{WRITE_TOKEN: ""})


def remote_heads(git: Git, url: str) -> dict[str, str]:
    listed = _over_network(git, "ls-remote", "--heads", "--", url)
    lines = (line.partition("\t") for line in listed.split("\n") if line)  # a name may hold wide spaces
    return {ref.removeprefix("refs/heads/"): oid for oid, _, ref in lines}


def known_tip(
    git: Git, session: str, snapshot: Snapshot, remote: str, branch: str, heads: dict[str, str]
) -> str | None:
    """The remote branch's tip. Our commit replaces the whole tree, so refuse a tip that the session lacks."""
    if not (tip := heads.get(branch)):
        return None
    ours = filter(None, (resolve(git, ref_name(session, "pushed")), snapshot.parents[0]))
    if resolve(git, tip) and any(is_ancestor(git, tip, commit) for commit in ours):
        return tip
    raise HarnessError(
        "diverged",
        f"{branch} on {remote} holds commits that session {session} does not; nothing was sent",
        f"commit its work, then: gz-ia session exec {session} -- git pull --no-rebase {remote} {branch}",
        f"or push under another name: gz-ia session pr {session} --branch NAME",
    )


def unpublished_commits(git: Git, commit: str, remote: str, heads: dict[str, str]) -> list[str]:
    published = "".join(f"^{oid}\n" for oid in heads.values()).encode()
    options = ("--ignore-missing", "--stdin", "--no-commit-header", "--format=%h %s")
    listed = git.text("rev-list", *options, commit, "--not", f"--remotes={remote}", stdin=published)
    return listed.split("\n") if listed else []


def push_lfs_objects(repo: Repository, session: str, remote: str, commit: str) -> None:
    """Git LFS does this in a pre-push hook, and we run no hook."""
    if has_lfs_objects(repo, commit, "--not", f"--remotes={remote}"):
        return_lfs_objects(repo, session)
        _over_network(git_for_remote(repo), "lfs", "push", "--", remote, commit)


def push_commit(git: Git, remote: str, commit: str, branch: str) -> None:
    options = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
    _over_network(git, "push", *options, "--", remote, f"{commit}:refs/heads/{branch}")


def _over_network(git: Git, *args: str) -> str:
    try:
        return git.run(*args, patient=True).stdout.decode(errors="replace")
    except GitError as error:
        raise HarnessError(
            "remote",
            mask(without_credentials(error.message)),
            "check that git itself can push there: it uses your git credentials, not the write token",
        ) from error
