"""What is known of the remotes, without asking them."""

from harness.git.runner import Git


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
        for remote in named or filter(None, git.text("remote").split("\n"))
    )


def _is_tracked(git: Git, branch: str, direction: str) -> bool:
    tracking = git.text("for-each-ref", f"--format=%({direction})", f"refs/heads/{branch}")
    return tracking.startswith("refs/remotes/")
