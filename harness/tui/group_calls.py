"""As `calls`, for the queue, races and groups."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from harness.core.errors import InputError
from harness.core.text import decode, plural
from harness.project.repository import Repository
from harness.review import against
from harness.review.diff import Diff, DiffFormat
from harness.runs.spec import RunOptions
from harness.tui import calls
from harness.tui.calls import Operation, flags_for, on_session, run_flags
from harness.tui.dialogs.run_form import FormValues
from harness.workflows import compare as comparing
from harness.workflows import queue, race, task_file
from harness.workflows.consent import agreed, cannot_ask
from harness.workflows.selection import Selection, select
from harness.workflows.start import Prepared
from harness.worktrees.shell import Progress


@dataclass(frozen=True, kw_only=True)
class Started(Prepared):
    """Nothing is left for the caller to start. `session` is the row to select."""

    summary: str


def submit(repo: Repository, form: FormValues, *, yes: bool = False) -> Operation[Prepared]:
    """Whatever the form for a new session holds."""
    more, consent = form.submission, agreed if yes else cannot_ask
    if more.batch:
        return _batch(repo, form, more.batch)
    single = calls.new_session(repo, form.options, form.name, form.new, group=more.group, yes=yes)
    task = queue.Task(
        options=replace(form.options, detach=True), new=form.new, name=form.name, after=more.after
    )

    def run(tell: Progress) -> Prepared:
        if more.count or "," in (form.options.driver or ""):
            found = race.start_race(
                repo,
                task,
                count=more.count,
                group=more.group,
                queue=more.queue,
                consent=consent,
                progress=tell,
            )
            summary = f"started a race of {plural(len(found.added), 'session')}; C compares them"
            if not found.added:
                raise InputError("name_taken", f"the race {found.group} exists", "give this one another name")
            return Started(f"{found.group}/", None, notices=found.notices, summary=summary)
        if not (more.queue or race.must_wait(repo, task)):
            return single.run(tell)
        done = queue.queue_sessions(repo, [task], group=more.group, consent=consent, progress=tell)
        return Started(
            done.sessions[0], None, not done.added, done.notices, summary=f"queued {done.sessions[0]}"
        )

    after = [word for session in more.after for word in ("--after", session)]
    return Operation(
        [*single.words[:2], *flags_for(queue=more.queue, count=more.count), *after, *single.words[2:]], run
    )


def _batch(repo: Repository, form: FormValues, file: str) -> Operation[Prepared]:
    more, options = form.submission, replace(form.options, detach=True)
    file = os.path.expanduser(file)

    def run(tell: Progress) -> Prepared:
        try:
            text = decode(Path(repo.checkout, file).read_bytes(), file)
        except OSError as error:
            hint = "give a path from the root of your checkout"
            raise InputError("invalid_input", f"cannot read {file}: {error.strerror}", hint) from error
        notices: list[str] = []
        tasks = task_file.read_tasks(text, file, options, notices.append)
        group = more.group or task_file.group_for(file)
        done = queue.queue_sessions(repo, tasks, group=group, jobs=more.jobs, progress=tell)
        summary = f"queued {len(done.added)} of {plural(len(tasks), 'task')} in the group {group}"
        return Started(f"{group}/", None, notices=[*notices, *done.notices], summary=summary)

    flags = [*flags_for(group=more.group, jobs=more.jobs), *run_flags(options)]
    return Operation(["session", "batch", f"./{file}" if file.startswith("-") else file, *flags], run)


def resume_group(repo: Repository, group: str) -> Operation[list[str]]:
    def run(tell: Progress) -> list[str]:
        records = select(repo, Selection(group=group), report=tell)
        done = queue.requeue(repo, [r.id for r in records if r.state != "finished"], RunOptions(detach=True))
        for notice in done.notices:
            tell(notice)
        return done.added

    return Operation(["session", "resume", "--group", group], run)


def compare(repo: Repository, names: list[str]) -> Operation[comparing.Comparison]:
    def run(tell: Progress) -> comparing.Comparison:
        return comparing.compare_sessions(repo, comparing.find_rivals(repo, names, tell), tell)

    return Operation(["session", "compare", *names], run)


def diff_against(repo: Repository, session: str, other: str) -> Operation[Diff]:
    flags = ["--against", other]
    return on_session(
        repo, "diff", session, flags, lambda _: against.diff_against(repo, session, other, DiffFormat())
    )


def keep(repo: Repository, plan: comparing.KeepPlan) -> Operation[comparing.Kept]:
    return on_session(repo, "keep", plan.session, [], lambda tell: comparing.keep(repo, plan, tell))
