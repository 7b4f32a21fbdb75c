"""Where in a worktree the agent and `exec` start."""

from pathlib import Path

from harness.sessions.schema import Record


def start_folder(worktree: Path, record: Record) -> Path:
    """The root, if the session's folder is gone or the agent has put a link in its way."""
    folder = worktree / (record.dir or "")
    return (
        folder
        if folder.is_dir() and folder.resolve() == worktree.resolve() / (record.dir or "")
        else worktree
    )


def lost_folder_warning(worktree: Path, record: Record) -> list[str]:
    if not record.dir or start_folder(worktree, record) != worktree:
        return []
    return [f"its folder {record.dir} is gone, so commands start at the root of the worktree"]
