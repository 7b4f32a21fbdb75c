"""What Claude Code keeps on disk. We only ever read it."""

from pathlib import Path

from drivers.interface import Intent
from drivers.native import Json, amount, parse_file


def user_settings(intent: Intent) -> Json:
    return parse_file(_folder(intent) / "settings.json")


def project_settings(intent: Intent) -> list[Json]:
    folders = filter(None, (intent.worktree, intent.checkout))
    local = [folder / ".claude/settings.local.json" for folder in folders]
    return [parse_file(path) for path in (intent.worktree / ".claude/settings.json", *local)]


def live_status(intent: Intent, conversation: str) -> Json:
    """What a running Claude Code publishes about itself: `status`, and `statusUpdatedAt` in milliseconds."""
    found = map(parse_file, _folder(intent).glob("sessions/*.json"))
    ours = (status for status in found if status.get("sessionId") == conversation)
    return max(ours, key=lambda status: amount(status, "statusUpdatedAt"), default={})  # a crash leaves one


def _folder(intent: Intent) -> Path:
    return Path(intent.env.get("CLAUDE_CONFIG_DIR") or Path(intent.env.get("HOME", ""), ".claude"))
