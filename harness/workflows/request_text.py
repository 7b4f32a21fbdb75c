"""A request's input as lines to decide on. An edit is a diff."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

from harness.core.secrets import mask
from harness.sessions.approvals import Approval

Kind = Literal["label", "text", "added", "removed"]
Line = tuple[str, Kind]

# What each agent's file tool calls the text that goes, and the text that comes.
_PAIRS = {
    "old_string": "new_string",
    "old_str": "new_str",
    "oldString": "newString",
    "oldText": "newText",
    "old_text": "new_text",
    "old": "new",
}
_SIDES: dict[str, Kind] = {
    **dict.fromkeys(_PAIRS, "removed"),
    **dict.fromkeys((*_PAIRS.values(), "content", "file_text", "new_source"), "added"),
}
_MARKS: dict[Kind, str] = {"added": "+", "removed": "-", "text": "|"}
_PATCH_MARKS: dict[str, Kind] = {"+": "added", "-": "removed", " ": "text"}
_CONTEXT = 3
_MOST_COMPARED = 3000  # lines; comparing takes quadratic time
_LARGEST_FILE = 1 << 20


def input_lines(approval: Approval, worktree: Path | None) -> list[Line]:
    """The `worktree` is needed only for a request that has a `call`."""
    call, lines = approval.call or {}, []
    for key, value in _paired(approval.input):
        if not isinstance(value, str) or not call.get("edits") or not worktree:
            lines += _lines(key, value, _SIDES.get(key))
        elif key == "content" and (old := _present_text(call, worktree)) is not None:
            lines += [("changes to the file as it is now:", "label"), *_diff(old, value, whole=False)]
        elif value.lstrip().startswith("*** Begin Patch"):
            lines += [(f"{_one_line(key)}:", "label"), *map(_patch_line, value.rstrip("\n").split("\n"))]
        else:
            lines += _lines(key, value, _SIDES.get(key))
    folder = call.get("command") and call.get("folder")
    if folder and worktree and os.path.realpath(folder) != os.path.realpath(worktree):
        lines += _lines("runs in", folder, None)  # the input may not say so
    return lines


def _paired(fields: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The fields, with an edit's old and new text as one tuple. JSON itself has no tuples."""
    pairs = {
        old: new
        for old, new in _PAIRS.items()
        if isinstance(fields.get(old), str) and isinstance(fields.get(new), str)
    }
    for key, value in fields.items():
        if key in pairs:
            yield "change", (value, fields[pairs[key]])
        elif key not in pairs.values():
            yield key, value


def _lines(label: str, value: Any, side: Kind | None, depth: int = 0) -> list[Line]:
    label = _one_line(label)
    if isinstance(value, tuple):
        return [(f"{label}:", "label"), *_diff(*value, whole=True)]
    if isinstance(value, str):
        if "\n" not in value and not side:
            return [(f"{label}: {value}", "text")]
        return [(f"{label}:", "label"), *_marked(value.split("\n"), side or "text")]
    parts = value if isinstance(value, dict) else {}
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        parts = {str(number): item for number, item in enumerate(value, 1)}
    if not parts or depth > 4:
        return [(f"{label}: {json.dumps(value, ensure_ascii=False)}", "text")]
    return [
        line
        for key, item in _paired(parts)
        for line in _lines(f"{label}.{key}", item, _SIDES.get(key), depth + 1)
    ]


def _diff(old: str, new: str, *, whole: bool) -> list[Line]:
    """Unless `whole`, unchanged lines that are far from any change are only counted."""
    if old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    before, after = old.split("\n") if old else [], new.split("\n") if new else []
    if max(len(before), len(after)) > _MOST_COMPARED:
        return _marked(before, "removed") + _marked(after, "added")
    lines: list[Line] = []
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if change != "equal":
            lines += _marked(before[start:end], "removed") + _marked(after[new_start:new_end], "added")
            continue
        same = _marked(before[start:end], "text")
        head = _CONTEXT if lines else 0
        tail = 0 if (end, new_end) == (len(before), len(after)) else _CONTEXT
        if not whole and (skipped := len(same) - head - tail) > 1:
            same[head : head + skipped] = [(f"… {skipped} unchanged lines", "label")]
        lines += same
    return lines


def _present_text(call: dict[str, Any], worktree: Path) -> str | None:
    """What a write would replace. The agent chose the path, so only a file of its worktree is read."""
    with suppress(OSError, ValueError):
        (name,) = call["edits"]
        path = Path(os.path.realpath(Path(call.get("folder") or worktree, name)))
        if path.is_relative_to(worktree.resolve()) and path.is_file() and path.stat().st_size < _LARGEST_FILE:
            return mask(path.read_bytes().decode())
    return None


def _patch_line(line: str) -> Line:
    kind = _PATCH_MARKS.get(line[:1])
    return _marked([line[1:]], kind)[0] if kind else (f"| {line}", "label")


def _marked(lines: list[str], kind: Kind) -> list[Line]:
    """Each line is marked, so that none can pass for a field, or for another request."""
    return [(f"{_MARKS[kind]} {line}", kind) for line in lines]


def _one_line(label: str) -> str:
    return label.replace("\n", "\\n")
