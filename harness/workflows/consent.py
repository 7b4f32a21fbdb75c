"""A pull request is a stranger's code. Nothing is copied into it or run on it until the human agrees."""

import time
from collections.abc import Callable

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.core.model import Model
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import work_lock
from harness.sessions.records import editing, load, load_present
from harness.sessions.schema import PullOrigin
from harness.worktrees.folders import worktrees_folder
from harness.worktrees.locate import open_worktree
from harness.worktrees.provision import included_paths, make_ready
from harness.worktrees.provisioned_files import note_provisioned
from harness.worktrees.setup import run_setup
from harness.worktrees.shell import Progress, silent

# Shows the human what is at stake. True if they agree, False if they decline, None if nobody can be asked.
Consent = Callable[[str], bool | None]


def cannot_ask(stakes: str) -> None:
    return None


def agreed(stakes: str) -> bool:
    return True


class Trusted(Model):
    session: str
    changed: bool
    """False if there was nothing to agree to."""
    warnings: list[str] = []


def describe_stakes(pull: PullOrigin) -> str:
    return (
        f"Pull request #{pull.number} of {pull.repository}, by {pull.author}: {pull.title}\n"
        "Trusting it copies your .worktreeinclude files into it, and lets hooks, setup, check and the agent "
        "run its code with your rights."
    )


def refusal(pull: PullOrigin, answer: bool | None, *hints: str) -> HarnessError:
    if answer is None:
        message = f"this needs your consent, so nothing was changed\n{describe_stakes(pull)}"
        return HarnessError("confirmation_required", message, "to trust it, repeat with --yes", *hints)
    return HarnessError("declined", "you declined; nothing was changed", *hints)


def trust_session(repo: Repository, session: str, consent: Consent, progress: Progress = silent) -> Trusted:
    """Ask, then make the worktree ready as `new` would have."""
    repo.require_human("trust a pull request")
    seen = load_present(repo, session)
    if not seen.pull or seen.pull.trusted:
        return Trusted(session=session, changed=False)
    has_setup = bool(load_config(repo).setup)
    if not (answer := consent(describe_stakes(seen.pull))):
        raise refusal(seen.pull, answer, f'to read it first: cd "$(gz-ia session path {session})"')
    with locked(work_lock(repo, session)):
        record = load_present(repo, session)
        if not record.pull or record.base != seen.base:
            raise HarnessError("head_moved", "the session was synced meanwhile", "repeat the command")
        record.pull.trusted = True
        included = included_paths(repo, worktrees_folder(repo))
        ready = make_ready(repo, record, open_worktree(repo, record), included, setup=(), progress=progress)
        note_provisioned(repo, record, ready.copied)
        with editing(repo, session) as stored:
            stored.pull = record.pull
            stored.provisioned.copied = sorted({*stored.provisioned.copied, *ready.copied})
            stored.provisioned.finished_at = time.time()
            stored.provisioned.setup_pending = has_setup
        run_setup(repo, load(repo, session), progress)
    return Trusted(session=session, changed=True, warnings=ready.warnings)
