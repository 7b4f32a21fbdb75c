"""Tools for reading a toolkit's skills, and for proposing a note."""

from pydantic import Field

from harness.core.errors import suggest
from harness.core.model import Model
from harness.project.repository import find_repository
from harness.tools.pages import Offset, TextPage, page, well_formed
from harness.tools.scope import Arguments, Scope, tool_errors
from orchy import Tool, ToolError, tool


class SkillRequest(Arguments):
    name: str = Field(description="The skill's name, as your instructions list it.")
    path: str | None = Field(default=None, description="A file or folder, from the skill's own folder.")
    offset: Offset = 0


class SkillPage(TextPage):
    folder: str = Field(description="Where the skill's scripts can be run from.")


class RememberRequest(Arguments):
    text: str = Field(description="One fact, in a sentence or two.")


class RememberResult(Model):
    id: str
    state: str


def toolkit_tools(scope: Scope) -> list[Tool]:
    @tool("read")
    def skill_read(request: SkillRequest) -> SkillPage:
        """Read a skill's SKILL.md, or with `path` another of its files.

        If `truncated`, call again with `offset` set to `next_offset`.
        """
        from harness.toolkits.skills import find_skills, read_skill_file
        from harness.workflows.run_toolkits import session_toolkits

        with tool_errors():
            repo = scope.repo or find_repository(scope.directory)
            skills, _ = find_skills(session_toolkits(repo, scope.session))
            if not (skill := skills.get(request.name)):
                hints = [*suggest(request.name, skills), f"skills: {', '.join(skills) or 'none'}"]
                raise ToolError("not_found", f"there is no skill {request.name!r}", *hints)
            text = read_skill_file(skill, request.path)
        return SkillPage(folder=well_formed(str(skill.file.parent)), **page(text, request.offset))

    # It counts as reading, so that every mode has it: a proposal changes nothing until the human keeps it.
    @tool("read")
    def remember(request: RememberRequest) -> RememberResult:
        """Propose a note for later sessions in this repository. The human reviews it later: do not wait."""
        from harness.toolkits.memory import propose

        if not (scope.repo and scope.session):
            raise ToolError("no_session", "a note needs a session", "add it yourself: gz-ia memory add TEXT")
        with tool_errors():
            note = propose(scope.repo, scope.session, request.text)
        return RememberResult(id=note.id, state=note.state)

    return [skill_read, remember]
