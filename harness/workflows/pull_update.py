"""Where `session pr` pushes for a session that began from a pull request."""

from harness.core.errors import HarnessError
from harness.git.refs import is_ancestor, merge_bases, resolve
from harness.git.runner import Git
from harness.github.client import blocking
from harness.github.names import parse_repository
from harness.github.pulls import PullDetails, PullSide, read_pull
from harness.sessions.paths import ref_name
from harness.sessions.schema import PullOrigin, Snapshot


def read_open_pull(api_url: str, session: str, pull: PullOrigin) -> tuple[PullDetails, PullSide]:
    """The pull request as it is now, and its branch."""
    name = parse_repository(pull.repository, "")
    found = blocking(read_pull(api_url, name, pull.number, write=True))
    elsewhere = f"to open another, with its commits too: gz-ia session pr {session} --branch NAME"
    if not found.open:
        raise HarnessError(
            "merged",
            f"{found.url} is no longer open, so nothing was sent",
            f"if it was merged, pull that, then: gz-ia session sync {session} --onto {found.target.branch}",
            elsewhere,
        )
    if not found.source:
        raise HarnessError("not_found", f"the fork behind {found.url} is gone; nothing was sent", elsewhere)
    return found, found.source


def require_current(git: Git, session: str, pull: PullOrigin, snapshot: Snapshot, tip: str | None) -> str:
    """Our commit replaces the whole tree, so it must neither undo the author's commits nor revive any."""
    ours = list(snapshot.parents)
    if pull.pushed_from == snapshot.fork:
        ours += filter(None, [resolve(git, ref_name(session, "pushed"))])
    has_fork = tip and resolve(git, tip) and is_ancestor(git, snapshot.fork, tip)
    if tip and has_fork and any(is_ancestor(git, tip, commit) for commit in ours):
        return tip
    raise HarnessError(
        "diverged",
        f"pull request #{pull.number} has changed since session {session} took it; nothing was sent",
        f"bring that in, then repeat the command: gz-ia session sync {session}",
    )


def merged_from_target(git: Git, snapshot: Snapshot, tip: str, branch: str) -> list[str]:
    """The commits of the target branch that the agent merged in. As parents, they keep that a merge."""
    names = git.text("for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{branch}").split()
    merged = merge_bases(git, snapshot.parents[0], *names) if names else []
    return [commit for commit in merged if not is_ancestor(git, commit, tip)]
