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
from harness.sessions.schema import PullOrigin, Record
from harness.worktrees.checkout_code import checkout_code_warning
from harness.worktrees.folders import worktrees_folder
from harness.worktrees.includes import included_paths
from harness.worktrees.locate import open_worktree
from harness.worktrees.provision import make_ready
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


def consent_warning(record: Record) -> list[str]:
    waiting = "nothing is copied into this pull request or run on it until you agree"
    return [f"{waiting}: gz-ia session trust {record.id}"] if record.awaits_consent else []


def refusal(pull: PullOrigin, answer: bool | None, agree: str, look: str) -> HarnessError:
    """`agree` and `look` are hints: how to consent, and how to read the code first."""
    if answer is None:
        stakes = describe_stakes(pull)
        message = f"this needs your consent, so nothing was changed\n{stakes}"
        return HarnessError("confirmation_required", message, agree, look, stakes=stakes)
    return HarnessError("declined", "you declined; nothing was changed", look)


def trust_session(repo: Repository, session: str, consent: Consent, progress: Progress = silent) -> Trusted:
    """Ask, then make the worktree ready as `new` would have."""
    from harness.isolation.commands import strict_wrapper

    repo.require_human("trust a pull request")
    seen = load_present(repo, session)
    if not seen.pull or seen.pull.trusted:
        return Trusted(session=session, changed=False)
    has_setup = bool(load_config(repo).setup) and not seen.host
    if not (answer := consent(describe_stakes(seen.pull))):
        look = f"to read it first: gz-ia session exec {session} -- git log --patch"
        raise refusal(seen.pull, answer, f"to trust it: gz-ia session trust {session} --yes", look)
    with locked(work_lock(repo, session)):
        record = load_present(repo, session)
        if not record.pull or record.base != seen.base:
            raise HarnessError("head_moved", "the session was synced meanwhile", "repeat the command")
        record.pull.trusted = True
        included = included_paths(repo, worktrees_folder(repo))
        wrap = strict_wrapper(repo, record, "setup")
        ready = make_ready(repo, record, open_worktree(repo, record), included, (), progress, wrap)
        note_provisioned(repo, record, [*ready.copied, *ready.changed])
        with editing(repo, session) as stored:
            stored.pull = record.pull
            stored.provisioned.copied = sorted({*stored.provisioned.copied, *ready.copied})
            stored.provisioned.finished_at = time.time()
            stored.provisioned.setup_pending = has_setup
        run_setup(repo, load(repo, session), progress, wrap)
    warnings = ready.warnings + checkout_code_warning(repo, load(repo, session))
    return Trusted(session=session, changed=True, warnings=warnings)
