"""Write the tables of docs/reference/errors.md from the list of kinds. A test fails if they are stale."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/reference/errors.md"
MARKER = "<!-- The rest is generated: python scripts/document_errors.py -->\n"


def render() -> str:
    source = (ROOT / "harness/core/error_kinds.py").read_text()
    parts = [
        f"| `{kind}` | {comment} |\n" if kind else f"\n### {comment}\n\n| Kind | Means |\n|---|---|\n"
        for kind, comment in re.findall(r'(?m)^    (?:"(\w+)",  )?# (.+)$', source)
    ]
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render())
