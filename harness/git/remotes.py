"""What is known of the remotes, and fetching from them."""

from harness.core.errors import HarnessError
from harness.core.secrets import mask, without_credentials
from harness.git.runner import Git, GitError


def remote_names(git: Git) -> list[str]:
    return [name for name in git.text("remote").split("\n") if name]


def fetch_ref(git: Git, remote: str, source: str, target: str, *, patient: bool = True) -> None:
    """Set `target` to the remote's `source`, with the user's own git credentials. No other ref moves."""
    only = ("--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
    try:
        git.with_env(GZ_IA_GITHUB_WRITE_TOKEN="").run(
            "fetch", "--quiet", *only, "--", remote, f"+{source}:{target}", patient=patient
        )
    except GitError as error:
        hint = "check that git itself can fetch from there: it uses your git credentials"
        raise HarnessError("remote", mask(without_credentials(error.message)), hint) from error


def may_be_pushed(git: Git, branch: str, commit: str) -> bool:
    """Whether a remote branch or a tag has the commit, or a push of it could have left no trace here.

    A shallow, single-branch or bare clone keeps no remote-tracking ref for most branches.
    """
    if git.text("for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes", "refs/tags"):
        return True
    keys = (f"branch.{branch}.remote", f"branch.{branch}.pushRemote", "remote.pushDefault")
    upstream, *pushes = (git.maybe("config", "--get", key) for key in keys)
    if upstream not in (None, ".") and not _is_tracked(git, branch, "upstream"):
        return True
    named = {remote for remote in (upstream, *pushes) if remote not in (None, ".")}
    return not all(
        _is_tracked(git.with_settings(f"remote.pushDefault={remote}", "push.default=current"), branch, "push")
        for remote in named or remote_names(git)
    )


def _is_tracked(git: Git, branch: str, direction: str) -> bool:
    tracking = git.text("for-each-ref", f"--format=%({direction})", f"refs/heads/{branch}")
    return tracking.startswith("refs/remotes/")
