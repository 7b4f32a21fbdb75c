"""Report a session's task, last message, commits and files, with warnings about files that run code."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

from harness.core.errors import InputError
from harness.core.model import Model
from harness.git.trees import GITLINK, Entry, FileChange, entry_at, read_blob
from harness.project.repository import Repository
from harness.review.baseline import review_start
from harness.review.left import left_files
from harness.review.rewind import find_checkpoint
from harness.sessions.records import load_present
from harness.sessions.refused_hosts import refused_host_warnings
from harness.sessions.schema import CommandResult, Snapshot, State
from harness.toolkits.memory import Memory, proposed
from harness.worktrees.readable import readable_files
from harness.worktrees.snapshots import capture, scratch_objects

# A pattern matches at any depth, and a folder matches all that is in it.
_RUNS_LATER = {
    "CI": (
        *(".github/workflows", ".github/actions", ".gitlab-ci.yml", ".circleci", ".buildkite", ".ci"),
        *("Jenkinsfile", ".travis.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml"),
    ),
    "git hooks": (".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.y*ml", ".lefthook*"),
    "git filters and submodules": (".gitattributes", ".gitmodules"),
    "agent settings": (
        *(".claude", ".codex", ".opencode", "opencode.json*", ".pi", ".agents", ".gemini", ".cursor"),
        ".mcp.json",
    ),
    "shell and editor settings": (".envrc", ".vscode/tasks.json", ".vscode/settings.json", ".devcontainer"),
    "gz-ia's settings": (".harness/config.toml", ".worktreeinclude"),
    "toolkits and memory": (
        *(".harness/toolkits", ".harness/memory.md", ".gz-ia/toolkits"),
        *(f"toolkits/*/{part}" for part in ("AGENTS.md", "rules", "skills", "tools", "tool*.json")),
    ),
}


class AgentCommit(Model):
    sha: str
    subject: str


class SessionReport(Model):
    id: str
    state: State
    reason: str | None = None
    """Why it failed, stopped or was lost."""
    task: str | None
    last_message: str | None
    commits: list[AgentCommit]
    files: list[FileChange]
    left: list[FileChange] | None = None
    """What is still to get, if the session has partly landed."""
    failed_check: CommandResult | None = None
    """How the latest check failed, if the work has not changed since."""
    memories: list[Memory] = []
    """The notes that its agent proposed, and that wait for the human."""
    warnings: list[str]


def read_session(repo: Repository, session: str) -> SessionReport:
    record = load_present(repo, session)
    with scratch_objects(repo) as repo:
        captured = capture(repo, record)
        snapshot = captured.snapshot
        files = readable_files(repo, review_start(repo, record, snapshot), snapshot.tree)
        commits = commits_since(repo, snapshot, snapshot.fork)
        left = left_files(repo, record, snapshot)
    warnings = [
        *record.offline_warnings,
        *record.warnings,
        *captured.warnings,
        *code_execution_warnings(files),
        *refused_host_warnings(repo, record),
    ]
    checked = record.checked
    return SessionReport(
        id=session,
        state=record.shown_state,
        reason=record.reason,
        task=record.task,
        last_message=record.last_message,
        commits=commits,
        files=files,
        left=left,
        failed_check=checked.failed if checked and checked.snapshot == snapshot.tree else None,
        memories=proposed(repo, session),
        warnings=[warning for warning in warnings if warning not in record.dismissed],
    )


def commits_since(repo: Repository, snapshot: Snapshot, *known: str) -> list[AgentCommit]:
    """The agent's commits, oldest first."""
    options = ("--reverse", "--no-merges", "--no-commit-header", "--format=%H %s")
    lines = repo.git.text("rev-list", *options, snapshot.parents[0], "--not", *known).split("\n")
    return [
        AgentCommit(sha=sha, subject=subject) for sha, _, subject in (x.partition(" ") for x in lines if x)
    ]


def read_file(repo: Repository, session: str, path: str, checkpoint: int | None = None) -> bytes:
    """One file as it is now, or was at a checkpoint, as the human's checkout would hold it.

    An ignored file is not in a snapshot, and a symlink is only its target's name.
    """
    record = load_present(repo, session)
    name = posixpath.normpath(path)
    if "\0" in name or name.startswith("/") or name.partition("/")[0] == "..":
        raise InputError(
            "invalid_input",
            f"{path} is outside the session's worktree",
            "give a path from the repository's root",
        )
    if checkpoint is not None:
        from harness.git.history import open_history

        with open_history(repo.git) as history:
            entry = history.entry(find_checkpoint(record, checkpoint).snapshot.tree, name)
        return _content(repo, name, entry, session, checkpoint)
    with scratch_objects(repo) as repo:
        captured = capture(repo, record)
        if name in captured.refused:
            captured.whole(session)
        return _content(repo, name, entry_at(repo.git, captured.snapshot.tree, name), session, None)


def _content(repo: Repository, path: str, entry: Entry | None, session: str, checkpoint: int | None) -> bytes:
    if entry is None or entry.mode in (GITLINK, "040000"):
        problem = "is a folder" if entry else "does not exist or is ignored"
        when, flag = (
            (f" at checkpoint {checkpoint}", f" --checkpoint {checkpoint}") if checkpoint else ("", "")
        )
        raise InputError(
            "not_found",
            f"{path} {problem} in session {session}{when}",
            f"see what changed: gz-ia session diff {session}{flag} --name-only",
        )
    if entry.is_regular:
        return repo.git.run("cat-file", "--filters", f"--path={path}", entry.oid).stdout
    return read_blob(repo.git, entry.oid)


def code_execution_warnings(files: Iterable[FileChange]) -> list[str]:
    """One warning for each kind of changed file that runs code after it has landed."""
    paths = [path for file in files for path in file.paths]
    warnings = []
    for kind, patterns in _RUNS_LATER.items():
        if found := [
            p for p in paths if any(fnmatchcase(f"/{p}/", f"*/{pattern}/*") for pattern in patterns)
        ]:
            more = f" and {len(found) - 5} more" if len(found) > 5 else ""
            warnings.append(f"changes files that run code later ({kind}): {', '.join(found[:5])}{more}")
    return warnings
