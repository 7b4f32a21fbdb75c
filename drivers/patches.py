"""The patch format of OpenAI's models, which Codex and opencode both apply."""

import re

# As lenient as either agent, since the approval rules must see every file.
_FILE = re.compile(r"^(?:[^\S\n]|\ufeff)*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$", re.MULTILINE)


def patched_files(patch: str) -> list[str]:
    return [path.strip() for path in _FILE.findall(patch)]
