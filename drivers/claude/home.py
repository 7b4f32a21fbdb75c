"""What Claude Code keeps on disk. We only ever read it."""

from pathlib import Path

from drivers.interface import Intent
from drivers.native import Json, amount, parse_file

_STATUS = "sessions"


def user_settings(intent: Intent) -> Json:
    return parse_file(config_folder(intent) / "settings.json")


def worktree_settings_files(intent: Intent) -> list[Path]:
    own = dict.fromkeys((intent.worktree, intent.cwd))
    return [folder / ".claude" / name for name in ("settings.json", "settings.local.json") for folder in own]


def project_settings(intent: Intent) -> list[Json]:
    files = worktree_settings_files(intent)
    intent.refuse_links_out(*files)
    local = [intent.checkout / ".claude/settings.local.json"] if intent.checkout else []
    return [parse_file(path) for path in (*files, *local)]


def status_folders(intent: Intent) -> dict[str, Path]:
    """For `Launch.private_folders`. Claude Code names its status file by its process id."""
    folder = Path(intent.env.get("HOME", ""), ".claude") if intent.strict else config_folder(intent)
    return {_STATUS: folder / _STATUS}


def live_status(intent: Intent, conversation: str) -> Json:
    """What a running Claude Code publishes about itself: `status`, and `statusUpdatedAt` in milliseconds."""
    parent = intent.private_dir if intent.sandboxed else config_folder(intent)
    found = map(parse_file, parent.glob(f"{_STATUS}/*.json"))
    ours = (status for status in found if status.get("sessionId") == conversation)
    return max(ours, key=lambda status: amount(status, "statusUpdatedAt"), default={})  # a crash leaves one


def config_folder(intent: Intent) -> Path:
    return Path(intent.env.get("CLAUDE_CONFIG_DIR") or Path(intent.env.get("HOME", ""), ".claude"))
