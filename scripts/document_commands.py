"""Write docs/reference/commands.md from the commands' own help. A test fails if it is out of date."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from harness.cli.main import build

PAGE = Path(__file__).parents[1] / "docs/reference/commands.md"
MARKER = "<!-- The rest is generated: python scripts/document_commands.py -->\n"


def leaves(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    if hasattr(command, "commands"):
        for word, child in command.commands.items():
            yield from leaves(child, f"{name} {word}")
    elif not command.hidden:
        yield name, command


def section(name: str, command: Any) -> Iterator[str]:
    context = typer.Context(command)
    arguments = command.help_rows(context, "argument")
    yield f"\n### {' '.join([name, *(word for word, _ in arguments)])}\n\n{command.help}\n"
    if options := [row for row in command.help_rows(context, "option") if "--help" not in row[0]]:
        yield "\n| Option | |\n|---|---|\n"
        for cells in options:
            flag, text = (cell.replace("|", "\\|") for cell in cells)
            yield f"| `{flag}` | {text} |\n"
    examples = command.epilog.partition("Examples:\n")[2].splitlines()
    yield "\n```sh\n" + "".join(f"{line.strip()}\n" for line in examples) + "```\n"


def render() -> str:
    introduction = PAGE.read_text().partition(MARKER)[0]
    parts = (part for name, command in leaves(build(), "gz-ia") for part in section(name, command))
    return introduction + MARKER + "".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render())
