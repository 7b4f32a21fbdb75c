"""Each thing that the dashboard can do: the command line that does it, beside the use case that both call."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from harness.core.errors import HarnessError
from harness.core.model import Mode
from harness.project.repository import Repository
from harness.review import check, diff, discard, numbering, overlap, past, rewind, sync, undo
from harness.review import get as landing
from harness.review.numbering import ChosenHunks
from harness.review.plan import GetOptions, GetPlan
from harness.runs.spec import RunOptions
from harness.sessions.records import load, load_present
from harness.sessions.schema import LIVE_STATES
from harness.workflows import always, approve, control, editor, remove, resolve, restore, start
from harness.workflows import mode as modes
from harness.workflows import send as sending
from harness.workflows.consent import agreed, cannot_ask
from harness.workflows.lookup import every_session, find_session
from harness.workflows.rules import Proposal
from harness.workflows.start import Prepared
from harness.workflows.starting_point import NewOptions
from harness.worktrees.shell import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Operation(Generic[T]):
    words: Sequence[str]
    """What follows `gz-ia`, when it is typed at the root of the checkout."""
    run: Callable[[Progress], T]
    """Blocks, so call it in a thread."""

    @property
    def line(self) -> str:
        return shlex.join(["gz-ia", *self.words])


def on_session(
    repo: Repository, command: str, session: str, flags: Sequence[str], run: Callable[[Progress], T]
) -> Operation[T]:
    """`command` is a verb of `session`, or another group's name and a verb."""

    def repair_and_run(progress: Progress) -> T:
        find_session(repo, session, progress, exact=True)
        return run(progress)

    return Operation([*["session", *command.split()][-2:], session, *flags], repair_and_run)


def flags_for(**values: object) -> list[str]:
    named = {f"--{name.strip('_').replace('_', '-')}": value for name, value in values.items() if value}
    return [
        word for flag, value in named.items() for word in ([flag] if value is True else [flag, str(value)])
    ]


def run_flags(options: RunOptions) -> list[str]:
    """The flags that give these options. A field is named as its flag is, so a new one needs nothing here."""
    special = ("allow", "toolkits", "detach", "prompt", "args")
    plain = {name: value for name, value in vars(options).items() if name not in special}
    plain |= {name: "none" for name, value in plain.items() if name.startswith("max_") and value == 0}
    plain["no_until_check"] = options.until_check is False
    return [
        *flags_for(**plain, headless=not options.interactive, detach=options.detach),
        *(word for rule in options.allow for word in ("--allow", rule)),
        *(word for name in options.toolkits for word in ("-T", name)),
        *(["-p", options.prompt] if options.prompt else []),
        *(["--", *options.args] if options.args else []),
    ]


def new_session(
    repo: Repository,
    options: RunOptions,
    name: str | None,
    new: NewOptions,
    *,
    group: str | None = None,
    yes: bool = False,
) -> Operation[Prepared]:
    """Unless it is detached, the agent is left for the caller to start, on the terminal."""

    def run(progress: Progress) -> Prepared:
        consent = agreed if yes else cannot_ask
        prepared = start.prepare_new(
            repo,
            options,
            name=name,
            new=new,
            group=group,
            start=options.detach,
            consent=consent,
            progress=progress,
        )
        return _detached(repo, prepared, progress)

    return Operation(
        ["session", "new", *flags_for(name=name, **vars(new), group=group, yes=yes), *run_flags(options)], run
    )


def resume_session(
    repo: Repository, session: str, options: RunOptions, *, yes: bool = False
) -> Operation[Prepared]:
    def run(progress: Progress) -> Prepared:
        prepared = start.prepare_resume(
            repo, session, options, consent=agreed if yes else cannot_ask, progress=progress
        )
        return _detached(repo, prepared, progress) if options.detach else prepared

    return on_session(repo, "resume", session, [*flags_for(yes=yes), *run_flags(options)], run)


def _detached(repo: Repository, prepared: Prepared, progress: Progress) -> Prepared:
    try:
        if not prepared.spec or start.start_detached(repo, prepared.spec, progress):
            return prepared
        run = load(repo, prepared.session).run
        reason = run and run.reason
    except HarnessError as error:
        if error.kind != "internal":
            raise
        reason = error.with_hints
    raise HarnessError(
        "run_failed",
        f"the agent of session {prepared.session} failed to start: {reason}",
        f"try again: gz-ia session resume {prepared.session}",
    )


def attach(repo: Repository, session: str) -> Operation[list[str]]:
    def run(_: Progress) -> list[str]:
        argv = control.attach_argv(repo, session)
        _require_reach(repo, session)
        return argv

    return on_session(repo, "attach", session, [], run)


def open_shell(repo: Repository, session: str, host: str | None) -> Operation[None]:
    """It only looks whether a shell can start. The caller runs the command, on the terminal."""
    shell = ["sh", "-c", 'exec "${SHELL:-sh}"'] if host else [os.environ.get("SHELL") or "sh"]
    return on_session(repo, "exec", session, ["--", *shell], lambda _: _require_reach(repo, session))


def _require_reach(repo: Repository, session: str) -> None:
    """Before the terminal is handed over, since the dashboard stands still from then on."""
    record = load_present(repo, session)
    # A container that rests may have to be started or made first.
    if (there := record.placement) and (record.state in LIVE_STATES or there.place == there.project):
        from harness.hosts.placing import reached

        with reached(repo, record):
            pass


def open_in_editor(repo: Repository, session: str) -> Operation[editor.Opening]:
    return on_session(repo, "open", session, [], lambda _: editor.prepare_opening(repo, session))


def send(repo: Repository, session: str, text: str) -> Operation[sending.Sent]:
    words = ["--", text] if text.startswith("-") else [text]
    return on_session(repo, "send", session, words, lambda _: sending.send_message(repo, session, text))


def stop(repo: Repository, session: str) -> Operation[list[str]]:
    return on_session(repo, "stop", session, [], lambda _: control.stop(repo, [session]))


def switch_mode(repo: Repository, session: str, mode: Mode) -> Operation[modes.Switched]:
    return on_session(repo, "mode", session, [mode], lambda _: modes.switch_mode(repo, session, mode))


def allow(repo: Repository, id: str) -> Operation[approve.Decided]:
    return Operation(["approval", "allow", id], lambda progress: approve.allow(repo, id, progress))


def deny(repo: Repository, id: str, reason: str = "") -> Operation[approve.Decided]:
    return Operation(
        ["approval", "deny", id, *flags_for(reason=reason)], lambda _: approve.deny(repo, id, reason)
    )


def answer_always(repo: Repository, id: str, proposal: Proposal) -> Operation[always.Kept]:
    words = ["approval", proposal.effect, id, "--always", proposal.scope]
    return Operation(words, lambda _: always.answer_always(repo, id, proposal))


def review(repo: Repository, session: str, *, since_review: bool, hunks: bool) -> Operation[diff.Diff]:
    """The only call that records a review."""

    def run(_: Progress) -> diff.Diff:
        read = numbering.diff_hunks if hunks else diff.diff_session
        return read(repo, session, diff.DiffFormat(), since_review=since_review, remember=True)

    return on_session(repo, "diff", session, flags_for(since_review=since_review, hunks=hunks), run)


def diff_past(repo: Repository, session: str, kind: str, name: str) -> Operation[diff.Diff]:
    """`kind` is commit or checkpoint."""

    def run(_: Progress) -> diff.Diff:
        if kind == "commit":
            return past.diff_commit(repo, session, name, diff.DiffFormat())
        return past.diff_checkpoint(repo, session, int(name), diff.DiffFormat())

    return on_session(repo, "diff", session, [f"--{kind}", name], run)


def more_context(
    repo: Repository, session: str, shown: diff.Diff, flags: Sequence[str], path: str, context: int
) -> Operation[Sequence[str]]:
    """The command widens every hunk of the file. The dashboard reads the file, and widens only one."""
    words = ["session", "diff", session, *flags, "-U", str(context), "--", path]
    return Operation(words, lambda _: past.lines_after(repo, shown, path))


def _part_flags(paths: Sequence[str], hunks: ChosenHunks | None) -> list[str]:
    pairs = [
        *(("--path", path) for path in paths),
        *(("--hunk", str(n)) for n in (hunks.numbers if hunks else ())),
    ]
    return [word for pair in pairs for word in pair]


def _get_flags(options: GetOptions) -> list[str]:
    return [
        *flags_for(merge=options.kind == "merge", no_commit=options.kind == "staged"),
        *_part_flags(options.paths, options.hunks),
        *flags_for(reviewed=options.version == "reviewed", latest=options.version == "latest"),
        *flags_for(no_check=not options.check, no_verify=not options.verify, message=options.message),
    ]


def preview_get(repo: Repository, session: str, options: GetOptions) -> Operation[GetPlan]:
    flags = [*_get_flags(options), "--dry-run"]
    return on_session(repo, "get", session, flags, lambda _: landing.preview_get(repo, [session], options))


def get(repo: Repository, session: str, plan: GetPlan) -> Operation[landing.GetResult]:
    return on_session(
        repo, "get", session, _get_flags(plan.options), lambda tell: landing.get(repo, plan, tell)
    )


def preview_discard(
    repo: Repository, session: str, paths: Sequence[str], hunks: ChosenHunks | None
) -> Operation[discard.DiscardPlan]:
    flags = _part_flags(paths, hunks)
    return on_session(
        repo, "discard", session, flags, lambda _: discard.preview_discard(repo, session, paths, hunks)
    )


def discard_work(repo: Repository, plan: discard.DiscardPlan) -> Operation[discard.DiscardResult]:
    flags = _part_flags(plan.paths, plan.hunks)
    return on_session(repo, "discard", plan.session, flags, lambda _: discard.discard(repo, plan))


def preview_undo(repo: Repository, session: str) -> Operation[undo.UndoPlan | None]:
    return on_session(repo, "undo", session, [], lambda _: undo.preview_undo(repo, session))


def undo_get(repo: Repository, plan: undo.UndoPlan) -> Operation[undo.UndoResult]:
    return on_session(repo, "undo", plan.session, [], lambda _: undo.undo(repo, plan))


def sync_session(repo: Repository, session: str) -> Operation[sync.SyncResult]:
    return on_session(repo, "sync", session, [], lambda _: sync.sync_session(repo, session))


def resolve_session(repo: Repository, session: str) -> Operation[resolve.Resolving]:
    options = RunOptions(detach=True)

    def run(progress: Progress) -> resolve.Resolving:
        found = resolve.prepare_resolve(repo, session, options, progress=progress)
        _detached(repo, found.prepared, progress)
        return found

    return on_session(repo, "resolve", session, run_flags(options), run)


def check_session(repo: Repository, session: str) -> Operation[check.CheckResult]:
    return on_session(
        repo, "check", session, [], lambda tell: check.check_sessions(repo, [session], progress=tell)
    )


def find_overlap(repo: Repository) -> Operation[overlap.Overlap]:
    return Operation(
        ["session", "overlap"], lambda tell: overlap.find_overlap(repo, every_session(repo, tell))
    )


def checkpoints(repo: Repository, session: str) -> Operation[rewind.Checkpoints]:
    return on_session(repo, "checkpoints", session, [], lambda _: rewind.list_checkpoints(repo, session))


def rewind_session(repo: Repository, session: str, n: int) -> Operation[rewind.RewindResult]:
    return on_session(repo, "rewind", session, [str(n)], lambda _: rewind.rewind_session(repo, session, n))


def remove_session(repo: Repository, session: str, *, force: bool) -> Operation[list[remove.Removed]]:
    def run(progress: Progress) -> list[remove.Removed]:
        return remove.remove_sessions(
            repo, [session], force=force, progress=progress, teardown_output=progress
        )

    return on_session(repo, "rm", session, flags_for(force=force), run)


def restore_session(repo: Repository, session: str) -> Operation[restore.Restored]:
    return on_session(repo, "restore", session, [], lambda tell: restore.restore_session(repo, session, tell))
