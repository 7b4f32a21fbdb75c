"""One toolkit's folder, and how its files are read."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from harness.core.errors import InputError
from harness.core.text import decode

MANIFEST = "toolkit.json"

Owner = Literal["team", "user", "cloned"]

# Editors allow these two in JSON. Each pattern matches strings too, so as to pass over them.
_STRING = r'"(?:\\.|[^"\\\n])*"'
_COMMENT_AND_LAST_COMMA = (rf"({_STRING})|//[^\n]*|/\*[\s\S]*?\*/", rf"({_STRING})|,(?=\s*[]}}])")


@dataclass(frozen=True)
class Toolkit:
    name: str
    folder: Path
    owner: Owner
    """`team` is in the checkout, `user` was written by the human, and `cloned` came by `toolkit add`."""
    manifest: dict[str, Any] = field(default_factory=dict)
    """Its `toolkit.json`."""

    @property
    def description(self) -> str:
        return " ".join((self.manifest.get("description") or "").split())

    @property
    def includes(self) -> list[str]:
        return self.manifest.get("toolkits") or []

    def holds(self, path: Path) -> bool:
        """Whether the path is still inside once links are followed."""
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.folder))

    def read_text(self, name: str | Path) -> str | None:
        """None if there is no such file. Only the human's own links may lead out of the toolkit."""
        path = self.folder / name
        if not os.path.lexists(path):
            return None
        if self.owner != "user" and not self.holds(path):
            raise InputError("toolkit", f"{path} is a link out of its toolkit", "put the file itself there")
        if not path.is_file():
            raise InputError("toolkit", f"{path} is not a file, or is a broken link", "fix or remove it")
        try:
            return decode(path.read_bytes(), str(path))
        except OSError as error:
            raise InputError(
                "toolkit", f"cannot read {path}: {error.strerror}", "fix or remove it"
            ) from error

    def read_json(self, name: str) -> Any:
        """None if there is no such file, or it is blank."""
        text = self.read_text(name) or ""
        for pattern in _COMMENT_AND_LAST_COMMA:
            text = re.sub(pattern, lambda match: match[1] or re.sub(".", " ", match[0]), text).rstrip()

        def each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            found: dict[str, Any] = {}
            for key, value in pairs:
                if key in found and found[key] != value and not key.startswith(("//", "_comment")):
                    raise self.error(name, [key, key], f"{key} is there twice", "remove or rename one")
                found[key] = value
            return found

        try:
            return json.loads(text, object_pairs_hook=each_key_once) if text else None
        except json.JSONDecodeError as error:
            line = text.split("\n")[error.lineno - 1].strip()[:200]
            hint = "JSON needs straight double quotes, a comma between items, and \\\\ for a backslash"
            message = f"{self.folder / name}, line {error.lineno}: {error.msg}\n  {line}"
            raise InputError("toolkit", message, hint) from error

    def error(self, name: str, key: str | Sequence[str], problem: str, *hints: str) -> InputError:
        """About a key of a JSON file. `json` keeps no positions, so this looks for each part in turn."""
        text, position = self.read_text(name) or "", 0
        for part in filter(None, [key] if isinstance(key, str) else key):
            quoted = f'"{re.escape(part)}"'
            if match := re.search(rf"{quoted}\s*:", text[position:]) or re.search(quoted, text[position:]):
                position += match.start() + 1
        number = text.count("\n", 0, position) + 1
        return InputError(
            "toolkit", f"{self.folder / name}, line {number}: {problem}", *hints or ["correct it"]
        )


def open_toolkit(found: Toolkit) -> Toolkit:
    """The same toolkit, with its manifest read and checked."""
    manifest = found.read_json(MANIFEST)
    if not isinstance(manifest := {} if manifest is None else manifest, dict):
        raise found.error(MANIFEST, "", "it should be an object", 'such as: {"description": "…"}')
    if not isinstance(manifest.get("description") or "", str):
        raise found.error(MANIFEST, "description", "description should be text")
    names = manifest.get("toolkits") or []
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise found.error(
            MANIFEST, "toolkits", "toolkits should be a list of names", 'such as: ["house-style"]'
        )
    return Toolkit(found.name, found.folder, found.owner, manifest)
