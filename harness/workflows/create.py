"""Make a session: its record, its branch and a worktree that is ready to use."""

import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError, InputError
from harness.core.files import is_cache, locked, release
from harness.core.secrets import mask
from harness.core.text import plural
from harness.git.refs import list_refs, set_refs
from harness.git.status import read_status
from harness.project.config import TEAM_FILE, Config, load_config
from harness.project.repository import LOCK_REASON, Repository
from harness.sessions import rules
from harness.sessions.env_files import register_env_files
from harness.sessions.ids import generate_id, validate_id
from harness.sessions.log import log_event
from harness.sessions.paths import (
    RefKind,
    all_ids,
    names_lock,
    record_path,
    ref_name,
    work_lock,
    worktree_path,
    worktrees_lock,
)
from harness.sessions.records import editing, load, save
from harness.sessions.schema import Provisioned, Record, now
from harness.workflows.detect import lacking
from harness.workflows.spares import replace_spares
from harness.workflows.starting_point import NewOptions, StartingPoint, find_starting_point
from harness.workflows.strict import lasting_sandbox
from harness.worktrees.checkout_code import checkout_code_warning
from harness.worktrees.folders import (
    is_shared,
    prepare_checkout,
    register_worktree,
    worktrees_folder,
)
from harness.worktrees.includes import INCLUDE_FILE, included_paths
from harness.worktrees.inherited import ancestors, inherited_refs
from harness.worktrees.lifecycle import roll_back_creation
from harness.worktrees.ports import free_port
from harness.worktrees.provision import make_ready
from harness.worktrees.provisioned_files import note_provisioned
from harness.worktrees.setup import run_setup
from harness.worktrees.shell import Progress, Wrapper, silent
from harness.worktrees.spares import date_back, fill_from_spare


@dataclass(frozen=True)
class Created:
    record: Record
    existed: bool = False
    notices: list[str] = field(default_factory=list)


def create_session(
    repo: Repository,
    *,
    name: str | None = None,
    point: StartingPoint | None = None,
    task: str | None = None,
    args: Sequence[str] = (),
    allow: Sequence[str] = (),
    progress: Progress = silent,
    fill: Callable[[Record, int], None] | None = None,
    **fields: Any,
) -> Created:
    """`fields` are the record's, such as `RunOptions.remembered`. The driver and the mode are required.

    `fill` may put work in the worktree before `setup` runs. It is given the work lock.
    """
    repo.require_human("create a session")
    if name is not None and (existing := _existing(repo, validate_id(name))):
        return existing
    config, point = load_config(repo), point or find_starting_point(repo, NewOptions())
    folder = worktrees_folder(repo)
    included = included_paths(repo, folder)
    register_env_files(repo.checkout, included)
    set_up = bool(config.setup) or any((repo.checkout / file).exists() for file in (TEAM_FILE, INCLUDE_FILE))

    # Not the session's work lock: taking that makes its folder, which a refused `new` must not leave behind.
    with locked(names_lock(repo)) as naming:
        session = name or generate_id(mask(task), taken_names(repo, config.branch_prefix, folder))
        if record_path(repo, session).exists() and load(repo, session).state != "removed":
            return Created(load(repo, session), existed=True)
        record = new_record(repo, config, folder, session, point, task=task, args=args, **fields)
        record.provisioned.setup_pending = not record.runs_nothing_here and bool(config.setup)
        require_free_branch_and_folder(repo, record)
        notices = [*point.notices, *free_name(repo, session)]
        if record.origin_link and folder.is_relative_to(repo.checkout):
            notices.append(
                "it is inside a linked worktree, and `git worktree remove` on that would delete it"
            )
        with locked(worktrees_lock(repo)):
            prepare_checkout(repo, folder)
        with locked(work_lock(repo, session)) as lock:
            record.port = free_port(repo)
            save(repo, record)
            release(naming)
            rules.keep(repo, session, allow)  # a strict `setup` may need a host
            with ThreadPoolExecutor(1) as pool:  # a large checkout's status takes a while too
                behind = pool.submit(_left_behind, repo, point, set_up or bool(record.host))
                notices += _make_worktree(repo, record, included, lock, progress) + behind.result()
            if fill:
                fill(load(repo, session), lock)
            _set_up(repo, load(repo, session), progress)
    record = load(repo, session)
    return Created(record, notices=notices + checkout_code_warning(repo, record))


def new_record(
    repo: Repository,
    config: Config,
    folder: Path,
    session: str,
    point: StartingPoint,
    *,
    task: str | None,
    args: Sequence[str],
    **fields: Any,
) -> Record:
    fields["sandbox"] = lasting_sandbox(repo, config, fields.get("sandbox"), point.parent)
    return Record(
        id=session,
        created=now(),
        state="creating",
        origin=stored_checkout(repo),
        origin_link=repo.git_dir.name if repo.git_dir != repo.common_dir else None,
        worktree=stored_worktree(repo, folder / session),
        branch=point.branch or config.branch_prefix + session,
        port=0,
        task=mask(task),
        args=list(args) if mask(list(args)) == list(args) else [],
        **_fields_from(point, session),
        **fields,
    )


def _fields_from(point: StartingPoint, session: str) -> dict[str, Any]:
    return {
        "base": point.base.model_copy(update={"tracks": ref_name(session, "pull")} if point.pull else {}),
        "dir": point.dir,
        "human_edits": point.human_edits,
        "parent": point.parent,
        "inherited": point.inherited,
        "pull": point.pull,
    }


def create_queued(repo: Repository, session: str, progress: Progress = silent) -> list[str]:
    """Make the worktree of a session that was queued, unless it has one. Returns notices."""
    if not (record := load(repo, session)).queue or record.queue.made:
        return []
    config, folder = load_config(repo), worktrees_folder(repo)
    included = included_paths(repo, folder)
    register_env_files(repo.checkout, included)
    point = _from_parent(repo, record.parent, record.dir) if record.parent else None
    with locked(names_lock(repo)) as naming, locked(work_lock(repo, session)) as lock:
        if (record := load(repo, session)).has_worktree or record.state == "removed":
            return []
        require_free_branch_and_folder(repo, record)
        with locked(worktrees_lock(repo)):
            prepare_checkout(repo, folder)
        port = free_port(repo)
        with editing(repo, session) as record:
            assert record.queue
            for name, value in (_fields_from(point, session) if point else {}).items():
                setattr(record, name, value)
            record.state, record.queue.made, record.port = "creating", True, port
            record.provisioned = Provisioned(
                setup_pending=not record.runs_nothing_here and bool(config.setup)
            )
        release(naming)
        notices = _make_worktree(repo, record, included, lock, progress)
        _set_up(repo, load(repo, session), progress)
    return [*(point.notices if point else ()), *notices, *checkout_code_warning(repo, load(repo, session))]


def _from_parent(repo: Repository, session: str, folder: str | None) -> StartingPoint:
    """The parent's work as it is now. If it has landed and gone meanwhile, its base has that work."""
    parent = load(repo, session)
    if parent.removal and parent.removal.all_got:
        if parent.parent and not parent.landings:  # it had no work of its own
            return _from_parent(repo, parent.parent, folder)
        return find_starting_point(repo, NewOptions(base=parent.base.ref, dir=folder))
    return find_starting_point(repo, NewOptions(from_=session, dir=folder))


def finish_setup(repo: Repository, session: str, progress: Progress = silent) -> None:
    """Run `setup` again if it failed or was interrupted."""
    if load(repo, session).provisioned.setup_pending:
        with locked(work_lock(repo, session)):
            _set_up(repo, load(repo, session), progress)


def _set_up(repo: Repository, record: Record, progress: Progress) -> None:
    if record.provisioned.setup_pending:
        run_setup(repo, record, progress, _stack_wrapper(repo, record))


def _stack_wrapper(repo: Repository, record: Record) -> Wrapper | None:
    """A child's files are an agent's, so what prepares them gets the strictest sandbox of the stack.

    A strict session has its sandbox from the start.
    """
    if record.host or not (record.parent or record.is_strict):
        return None
    from harness.isolation.commands import command_wrapper, sandbox_of

    sandbox = sandbox_of(repo, [record, *ancestors(repo, record)])
    return command_wrapper(repo, worktree_path(repo, record), sandbox, "the session's setup")


def _existing(repo: Repository, session: str) -> Created | None:
    if not record_path(repo, session).exists():
        return None
    from harness.workflows.recovery import recover

    if load(repo, session).state == "creating":
        with locked(work_lock(repo, session)):
            pass  # wait for whoever is making it
    notices = recover(repo, [session])
    if record_path(repo, session).exists() and (record := load(repo, session)).state != "removed":
        return Created(record, existed=True, notices=notices)
    return None


def taken_names(repo: Repository, branch_prefix: str, folder: Path) -> set[str]:
    """A session that `prune` has forgotten may have left a branch, here or on a remote."""
    branches = list_refs(repo.git, f"refs/heads/{branch_prefix}*", f"refs/remotes/*/{branch_prefix}*")
    start = rf"^refs/(heads|remotes/[^/]+)/{re.escape(branch_prefix)}"
    folders = os.listdir(folder) if folder.is_dir() else []
    return {*all_ids(repo), *folders, *(re.sub(start, "", ref) for ref in branches)}


def free_name(repo: Repository, session: str) -> list[str]:
    if not record_path(repo, session).exists():
        return []
    from harness.worktrees.lifecycle import rename_removed

    return [f"the removed session {session} is now called {rename_removed(repo, session)}"]


def stored_checkout(repo: Repository) -> str:
    """Relative where the two move together, so that moving the repository breaks nothing."""
    together = repo.git_dir == repo.common_dir
    return os.path.relpath(repo.checkout, repo.common_dir) if together else str(repo.checkout)


def stored_worktree(repo: Repository, path: Path) -> str:
    return str(path.relative_to(repo.checkout) if path.is_relative_to(repo.checkout) else path)


def require_free_branch_and_folder(repo: Repository, record: Record) -> None:
    """Refuse unless the session's branch and folder are both free."""
    ref = f"refs/heads/{record.branch}"
    other_name = 'or set another prefix in .harness/config.toml: branch_prefix = "agents/"'
    if record.branch != load_config(repo).branch_prefix + record.id:
        other_name = "or give --branch another name; to start from a branch that exists, use --base"
    if record.branch.startswith("-") or repo.git.maybe("check-ref-format", ref) is None:
        raise InputError("config", f"{record.branch!r} is not a valid branch name", "correct branch_prefix")
    for taken in list_refs(repo.git, f"refs/heads/{record.branch.partition('/')[0]}"):
        if f"{ref}/".startswith(f"{taken}/") or taken.startswith(f"{ref}/"):
            branch = taken.removeprefix("refs/heads/")
            raise HarnessError(
                "branch_in_the_way",
                f"the branch {branch} exists, so git cannot make {record.branch}",
                f"rename it: git branch -m {branch} {branch.replace('/', '-')}-old",
                other_name,
            )
    path = worktree_path(repo, record)
    if os.path.lexists(path) and (path.is_symlink() or not path.is_dir() or any(path.iterdir())):
        raise HarnessError(
            "in_the_way",
            f"{path} already exists",
            "if it is left over from a session: gz-ia session prune",
            "otherwise move it away, or choose another --name",
        )


def _left_behind(repo: Repository, point: StartingPoint, set_up: bool) -> list[str]:
    """Uncommitted changes, and in a project that was never set up, the ignored files that it needs."""
    if set_up and not point.leaves_edits:
        return []
    status, notices = read_status(repo.git, "--ignored=no" if set_up else "--ignored=matching"), []
    # Our own files take effect from the checkout, committed or not.
    if point.leaves_edits and (
        paths := {path for path in status.paths if not is_shared(path)} - {INCLUDE_FILE}
    ):
        count = plural(len(paths), "uncommitted change")
        notices.append(f"left behind in your checkout: {count} (--with-changes takes them along)")
    if names := lacking(repo.checkout, status.ignored):
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        notices.append(f"the worktree lacks {', '.join(names[:3])}{more}; to set the project up: gz-ia init")
    return notices


def _make_worktree(
    repo: Repository, record: Record, included: list[str], lock: int, progress: Progress
) -> list[str]:
    commit, reason = record.base.commit, LOCK_REASON + record.id
    progress(f"making {record.branch} from {record.parent or record.base.ref or 'HEAD'} at {commit[:8]}")
    try:
        kinds: list[RefKind] = ["base", "pull"] if record.pull else ["base"]
        refs = {ref_name(record.id, kind): commit for kind in kinds}
        set_refs(repo.git, refs | inherited_refs(record.id, record.inherited))
        path = worktree_path(repo, record)
        git = register_worktree(repo, path, reason, "--no-track", "-b", record.branch, commit, lock=lock)
        spare = fill_from_spare(repo, git, commit, lock)
        # `setup` runs after this, because a session whose setup fails is kept.
        ready = make_ready(repo, record, git, included, (), progress, _stack_wrapper(repo, record))
        if spare:
            date_back(spare, path, ready.copied)
        # A cache can be huge and never blocks a removal, so `new` does not wait to list it.
        small = [entry for entry in ready.copied if not is_cache(path / entry)]
        note_provisioned(repo, record, [*small, *ready.changed])
        log_event(repo, record.id, "session.created", **record.model_dump(include=_CREATED_FIELDS))
        with editing(repo, record.id) as stored:
            stored.provisioned.copied = ready.copied
            stored.provisioned.finished_at = time.time()
            stored.state = "creating" if stored.provisioned.setup_pending else stored.state_once_made
    except BaseException:
        roll_back_creation(repo, record)
        raise
    replace_spares(repo)
    return ready.warnings


_CREATED_FIELDS = {
    "driver",
    "sandbox",
    "mode",
    "branch",
    "base",
    "issue",
    "issue_repository",
    "dir",
    "pull",
    "human_edits",
    "parent",
    "inherited",
    "host",
}
