"""Refs and history."""

import re
from collections.abc import Mapping

from harness.git.runner import Git, GitError


def resolve(git: Git, revision: str) -> str | None:
    """The commit that `revision` names, if any."""
    return git.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def current_branch(git: Git) -> str | None:
    """The short name of the checked-out branch; None on a detached HEAD."""
    ref = git.maybe("symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def branch_and_commit(git: Git) -> tuple[str, str] | None:
    """What is checked out, if that is a branch with a commit."""
    commit, _, ref = (git.maybe("rev-parse", "HEAD", "--symbolic-full-name", "HEAD") or "").partition("\n")
    return (ref.removeprefix("refs/heads/"), commit) if ref.startswith("refs/heads/") else None


def special_refs(git: Git, *names: str) -> dict[str, str]:
    """Those that exist of refs such as CHERRY_PICK_HEAD, which are not files in a reftable repository."""
    answers = git.text("cat-file", "--batch-check=%(objectname)", stdin="\n".join([*names, ""]).encode())
    found = {name: oid for name, oid in zip(names, answers.split("\n"), strict=True) if " " not in oid}
    # git answers for a branch or a tag of that name as well.
    return {
        name: oid
        for name, oid in found.items()
        if not git.text("rev-parse", "--symbolic-full-name", name).startswith("refs/")
    }


def list_refs(git: Git, *prefixes: str) -> dict[str, str]:
    lines = git.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).split("\n")
    return {name: oid for name, _, oid in (line.partition(" ") for line in lines) if name}


def set_refs(git: Git, refs: Mapping[str, str | None]) -> None:
    """Set all of the refs or none. None deletes a ref."""
    lines = (f"update {ref} {oid}\n" if oid else f"delete {ref}\n" for ref, oid in refs.items())
    patient = git.with_settings("core.packedRefsTimeout=10000", "core.filesRefLockTimeout=2000")
    patient.run("update-ref", "--stdin", stdin="".join(lines).encode())


def is_ancestor(git: Git, ancestor: str, descendant: str) -> bool:
    if ancestor == descendant:
        return True
    result = git.run("merge-base", "--is-ancestor", ancestor, descendant, check=False)
    if result.returncode > 1:
        raise GitError("merge-base", result.stderr)
    return result.returncode == 0


def merge_bases(git: Git, commit: str, *others: str) -> list[str]:
    """The best common ancestors of `commit` and an imagined merge of the others."""
    result = git.run("merge-base", "--all", commit, *others, check=False)
    if result.returncode > 1:
        raise GitError("merge-base", result.stderr)
    return result.stdout.decode().split()


def renamed_to(git: Git, ref: str, since: float = 0) -> str | None:
    """What the branch `ref` is called now, if it was renamed after that time. Its reflog went with it."""
    search = ("--walk-reflogs", "--no-show-signature", "--fixed-strings", "--grep-reflog=Branch: ")
    log = git.maybe("log", *search, "--date=unix", "--format=%gD %gs", "--branches", "--") or ""
    copies = set()
    for branch, time, verb, old in re.findall(r"^([^ ]+)@\{(\d+)\} Branch: (\w+) ([^ ]+) to ", log, re.M):
        if verb == "copied":  # a copy gets the earlier entries too
            copies.add(branch)
        elif old == ref and int(time) >= int(since) and branch not in copies:
            return f"refs/heads/{branch.removeprefix('refs/heads/')}"
    return None
