"""Let `list` ask git about the worktrees while Python is still loading the command, which uses one core.

Nothing here may import typer or pydantic. It only saves time: whatever it misses or fails at is asked again.
"""

import os
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.git.filters import with_trusted_filters
from harness.git.index_copy import identity, status_with_index
from harness.git.runner import Git
from harness.git.status import Status
from harness.project.repository import Repository, find_repository, intact_worktree
from harness.sessions.paths import all_ids, index_cache, record_path, rewrite_journal


@dataclass
class _Answer:
    git: Git
    index: Path
    witnesses: dict[Path, str]
    """Files that change if the session is repaired before its status is used."""
    status: Status | None = None
    ready: threading.Event = field(default_factory=threading.Event)


_answers: dict[Path, _Answer] = {}
_waiting: deque[str] = deque()
_starting = threading.Lock()


@contextmanager
def asking_early() -> Iterator[None]:
    """git runs from the start of the block, until the first status is taken or the block ends."""
    with ExitStack() as ending:
        ending.callback(_answers.clear)
        with suppress(Exception):
            repo = find_repository()
            folder = Path(ending.enter_context(tempfile.TemporaryDirectory(prefix="gz-ia-")))
            _waiting.extend(all_ids(repo))
            sys.setswitchinterval(0.0002)  # or a thread waits 5 ms for the imports after each system call
            for _ in range(min(len(_waiting), (os.cpu_count() or 1) - 1, 16)):  # one core is for the imports
                (thread := threading.Thread(target=_ask_each, args=(repo, folder))).start()
                ending.callback(thread.join)
        ending.callback(_waiting.clear)
        yield


def take_early_status(git: Git, index: Path) -> Status | None:
    """The worktree's status, if it was asked for already. Its copy of the index then moves to `index`."""
    with _starting:
        _waiting.clear()
        answer = _answers.pop(git.cwd, None)
    if not answer:
        return None
    answer.ready.wait()
    unchanged = all(identity(path) == before for path, before in answer.witnesses.items())
    if not (answer.status and unchanged and answer.git == git):
        return None
    answer.index.replace(index)
    return answer.status


def _ask_each(repo: Repository, folder: Path) -> None:
    with suppress(Exception):
        while True:
            with _starting:
                session = _waiting.popleft()
                if not (path := intact_worktree(repo, session)) or path.is_symlink():
                    continue
                admin = repo.common_dir / "worktrees" / session
                git = replace(repo.git, cwd=path, git_dir=admin)
                git = with_trusted_filters(git, repo.checkout, repo.common_dir)
                files = (record_path(repo, session), rewrite_journal(repo, session), admin / "index")
                answer = _Answer(git, folder / session, {file: identity(file) for file in files})
                _answers[path] = answer
            try:
                one_core = git.with_settings("core.preloadIndex=false")
                answer.status = status_with_index(one_core, answer.index, index_cache(repo, session))
            finally:
                answer.ready.set()
