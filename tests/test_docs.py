import re
import runpy
from pathlib import Path

import pytest
import typer

from harness.cli.main import build

ROOT = Path(__file__).parents[1]
INDEX = ROOT / "docs/README.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_command_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "scripts/document_commands.py"))
    assert generator["PAGE"].read_text() == generator["render"](), "run: python scripts/document_commands.py"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_the_index_leads_to_the_page(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
    assert page in (PAGES[0], INDEX) or f"({page.relative_to(INDEX.parent)})" in INDEX.read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_and_flags_that_a_page_shows_exist(page):
    root = build()
    context = typer.Context(root)
    for line in re.findall(r"(?m)(?:^|^\$ |`)gz-ia ([a-z][^`#\n]*)", shown_as_code(page)):
        unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "", line)
        words = re.split(r" -- |[|&]", unquoted)[0].split()
        command = root
        while hasattr(command, "commands") and words and words[0].islower():
            command = command.get_command(context, words.pop(0))
            assert command, line
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-zA-Z][a-z-]*", word)} <= flags, line


def shown_as_code(page):
    return "\n".join(re.findall(r"(?s)```.*?```|`[^`]*`", page.read_text()))
