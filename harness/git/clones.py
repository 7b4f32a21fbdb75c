"""Clone a toolkit's repository with GitPython, and move a clone to another commit.

GitPython passes on our whole environment, so these functions change it while they run: use no threads.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.core.errors import HarnessError, InputError
from harness.git.history import gitpython  # type: ignore[attr-defined]  # it guards the import
from harness.git.runner import clean_environment

_NO_HOOKS = {"GIT_CONFIG_PARAMETERS": "'core.hooksPath=/dev/null' 'core.fsmonitor=false'"}


@contextmanager
def _guarded(action: str, *hints: str) -> Iterator[None]:
    """With no hooks, and none of the variables that would aim git at another repository."""
    before, clean = dict(os.environ), clean_environment()
    os.environ.clear()
    os.environ.update(clean | _NO_HOOKS)
    try:
        yield
    except gitpython.UnsafeProtocolError as error:
        raise InputError(
            "invalid_input", "that address would run a program", "give a URL or a path"
        ) from error
    except gitpython.GitError as error:
        said = str(getattr(error, "stderr", error)).strip().removeprefix("stderr: ").strip("'\n")
        reason = " ".join(line for line in said.splitlines() if not line.startswith("Cloning into"))
        raise HarnessError("remote", f"cannot {action}: {reason}", *hints) from error
    finally:
        os.environ.clear()
        os.environ.update(before)


def clone(url: str, ref: str | None, folder: Path) -> str:
    """Check out a branch, a tag or a commit, or else the default branch. Returns the commit."""
    with (
        _guarded("clone it", "check the address, and that git clone can read it"),
        gitpython.Repo.clone_from(url, folder, no_checkout=True, origin="origin") as repo,
    ):
        for name in (f"origin/{ref}", ref) if ref else ("HEAD",):
            asked = ("--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
            if commit := str(repo.git.rev_parse(*asked, with_exceptions=False)):
                repo.git.checkout("--quiet", "--detach", commit)
                return commit
    lacking = f"no branch, tag or commit {ref!r}" if ref else "no commit on its default branch"
    raise InputError("unknown_base", f"the repository has {lacking}", "name one that it has with --ref")


def changes(folder: Path, newer: Path) -> str:
    """A patch from one clone's commit to another's. Attributes cannot hide a file from it as binary."""
    with _guarded(f"read {folder}", "remove the toolkit, and add it again"), gitpython.Repo(folder) as repo:
        repo.git.fetch("--quiet", "--no-tags", "--no-recurse-submodules", str(newer), "HEAD")
        options = ("--no-color", "--no-ext-diff", "--no-textconv", "--text")
        return str(repo.git.diff(*options, "HEAD", "FETCH_HEAD"))


def move_to(folder: Path, commit: str) -> None:
    """Edits made in the clone stay. If one is in the way, nothing changes."""
    hint = f"undo your edits in {folder}, or copy them to a toolkit of your own"
    with _guarded("update it", hint), gitpython.Repo(folder) as repo:
        repo.git.checkout("--quiet", "--detach", "--no-overwrite-ignore", commit)
