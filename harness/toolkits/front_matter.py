"""The YAML between two `---` lines at the top of a skill or a rule."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.core.errors import InputError

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
_UNQUOTED = re.compile(r"^([\w-]+:)[ \t]+([^\s\"'|>].*?)[ \t]*$", re.MULTILINE)


def split_front_matter(text: str, path: Path) -> tuple[dict[str, Any], str]:
    """Its keys, whose values are text or lists, and the rest of the file."""
    opening = _OPENING.match(text)
    if not opening or not (closing := _CLOSING.search(text, opening.end())):
        return {}, text
    import yaml

    block, body = text[opening.end() : closing.start()], text[closing.end() :]
    block = block.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    try:
        values = yaml.load(block, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # Agents accept `description: Use when: …` and `globs: *.py`, so people write them.
        quoted = _UNQUOTED.sub(lambda line: f"{line[1]} {json.dumps(line[2], ensure_ascii=False)}", block)
        with suppress(yaml.YAMLError, RecursionError):
            if isinstance(values := yaml.load(quoted, yaml.BaseLoader), dict):
                return values, body
        mark = getattr(error, "problem_mark", None)
        line = opening[0].count("\n") + 1 + (mark.line if mark else 0)
        problem = getattr(error, "problem", "it holds a control character, or nests too deeply")
        raise InputError(
            "toolkit", f"{path}, line {line}: the front matter is not YAML: {problem}", "correct it"
        ) from error
    return (values or {}, body) if isinstance(values, dict | None) else ({}, text)
