"""A base that only a remote has."""

from harness.core.errors import HarnessError, InputError, listing
from harness.git.refs import resolve
from harness.git.remotes import fetch_ref, remote_names
from harness.git.runner import Git
from harness.sessions.schema import Base


def find_remote_base(git: Git, typed: str) -> Base:
    """`typed` is BRANCH or REMOTE/BRANCH, and names nothing here. It is fetched if it never was."""
    remotes = remote_names(git) if git.maybe("check-ref-format", f"refs/heads/{typed}") is not None else []
    named = {remote: typed.removeprefix(f"{remote}/") for remote in remotes if typed.startswith(f"{remote}/")}
    branches = named or dict.fromkeys(remotes, typed)
    problems = []
    if not (found := _known(git, branches)):
        for remote, branch in branches.items():
            try:  # with a time limit, since the name may be a mere typo, and the remote out of reach
                fetch_ref(
                    git, remote, f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}", patient=False
                )
            except HarnessError as error:
                problems.append(f"{remote}: " + error.message.partition("\n")[0])
        found = _known(git, branches)
    if not found:
        heading = f"{typed!r} names no commit here" + (", and no remote gave it:" if problems else "")
        hints = [
            "see the branches: git branch --all",
            *(["or fetch it first: git fetch"] if problems else []),
        ]
        raise InputError("unknown_base", listing(heading, problems), *hints)
    if len(found) == 1:
        return next(iter(found.values()))
    if preferred := found.get(git.maybe("config", "checkout.defaultRemote") or ""):  # as `git switch` does
        return preferred
    names = [str(base.ref) for base in found.values()]
    raise InputError("unknown_base", listing(f"several remotes have {typed}:", names), "name one of those")


def _known(git: Git, branches: dict[str, str]) -> dict[str, Base]:
    names = {remote: f"{remote}/{branch}" for remote, branch in branches.items()}
    return {
        remote: Base(ref=name, commit=commit, tracks=f"refs/remotes/{name}")
        for remote, name in names.items()
        if (commit := resolve(git, f"refs/remotes/{name}"))
    }
