"""The one text that every driver adds to its agent's instructions."""

from collections.abc import Iterator, Sequence

from harness.project.repository import Repository
from harness.sessions.schema import Record
from harness.toolkits.find import run_toolkits
from harness.toolkits.folder import Toolkit
from harness.toolkits.front_matter import split_front_matter
from harness.toolkits.memory import notes_for_agents
from harness.toolkits.skills import find_skills

# On a resume, some agents keep the earlier text in the conversation.
_OPENING = """\
# From gz-ia, which runs this session

This text replaces any earlier one with this heading.

Other sessions share this machine. The ports {first} to {last} are reserved for yours, so use them for any \
server that you start. $GZ_IA_PORT holds the first.
If you learn something lasting that later sessions in this repository should know, propose it with the \
`remember` tool of the `gz` server."""
_SKILLS = """\
## Skills

When your task matches a skill, first read it with the `skill_read` tool of the `gz` server, and follow it."""


def run_instructions(repo: Repository, record: Record) -> str:
    opening = _OPENING.format(first=record.port, last=record.port + 9)
    parts = [opening, toolkit_instructions(run_toolkits(repo, record))]
    if notes := notes_for_agents(repo)[0]:
        parts += ["## Notes kept from earlier sessions", "\n".join(f"- {note}" for note in notes)]
    return "\n\n".join(filter(None, parts)) + "\n"


def toolkit_instructions(toolkits: Sequence[Toolkit]) -> str:
    parts = []
    for toolkit in toolkits:
        if texts := list(filter(None, _texts(toolkit))):
            parts += [f"## Toolkit {toolkit.name}", *texts]
    if skills := [skill for skill in find_skills(toolkits)[0].values() if skill.listed]:
        parts += [_SKILLS, "\n".join(f"- {skill.name}: {skill.description}" for skill in skills)]
    return "\n\n".join(parts)


def _texts(toolkit: Toolkit) -> Iterator[str]:
    yield (toolkit.read_text("AGENTS.md") or "").strip()
    for path in sorted((toolkit.folder / "rules").glob("[!.]*.[Mm][Dd]")):
        keys, body = split_front_matter(toolkit.read_text(path) or "", path)
        globs = keys.get("globs") or keys.get("paths") or []
        globs = [glob for glob in (globs if isinstance(globs, list) else [globs]) if isinstance(glob, str)]
        scope = f"For files that match {', '.join(globs)}:\n" if globs else ""
        yield scope + body.strip()
