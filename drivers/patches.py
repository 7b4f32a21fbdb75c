"""The patch format of OpenAI's models, which Codex and opencode both apply."""

import re

_FILE = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


def patched_files(patch: str) -> list[str]:
    return [path.strip() for path in _FILE.findall(patch)]
