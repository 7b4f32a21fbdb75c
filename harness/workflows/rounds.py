"""The check that a run with `--until-check` is given."""

from collections.abc import Callable

from harness.project.config import load_config, pinned_config
from harness.project.repository import Repository
from harness.review.check import check_work
from harness.runs.processes import MARKER
from harness.runs.spec import RunSpec
from harness.runs.supervisor.rounds import CheckRound, RoundResult
from harness.sessions.records import load
from harness.worktrees.shell import Progress
from harness.worktrees.snapshots import add_checkpoint, take_snapshot


def round_check(repo: Repository, spec: RunSpec) -> CheckRound:
    config = load_config(repo)  # now, since the human may switch branches or rebase while the run lasts

    def check(progress: Progress, marker: str, cancelled: Callable[[], bool]) -> RoundResult:
        with pinned_config(config):
            snapshot = take_snapshot(repo, load(repo, spec.session))
            add_checkpoint(repo, spec.session, "round", snapshot)
            record = load(repo, spec.session)
            result = check_work(
                repo, record, progress, snapshot=snapshot, env={MARKER: marker}, cancelled=cancelled
            )
        if result.checkout_code:
            raise result.error()
        return RoundResult(snapshot.tree, record.checkpoints[-1].n, result.failed)

    return check
