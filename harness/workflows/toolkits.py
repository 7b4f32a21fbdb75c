"""List, show, make and remove toolkits, and find those that wait for trust."""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError, InputError
from harness.core.files import locked, private_dir, user_state_dir
from harness.core.model import Model
from harness.core.secrets import mask
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.project.trust import TEAM_TOOLKITS
from harness.sessions.paths import worktrees_lock
from harness.toolkits.commands import read_commands
from harness.toolkits.find import (
    NO_TOOLKITS,
    Pin,
    find_toolkit,
    installed,
    pin_path,
    read_pin,
    resolve_toolkits,
    user_toolkits,
)
from harness.toolkits.folder import MANIFEST, Owner, Toolkit, open_toolkit
from harness.toolkits.instructions import toolkit_instructions
from harness.toolkits.servers import read_servers
from harness.toolkits.skills import find_skills
from harness.toolkits.trust import Untrusted, untrusted
from harness.workflows.run_toolkits import wanted_by
from harness.worktrees.folders import prepare_checkout

_EXAMPLE = {
    MANIFEST: json.dumps({"description": "Say what this toolkit is for", "toolkits": []}, indent=2) + "\n",
    "AGENTS.md": "Make the smallest change that does the job, and say how you tested it.\n",
    "skills/NAME-review/SKILL.md": """\
---
name: NAME-review
description: Review your own change. Use it before you say that a task is done.
---

1. Read the whole diff, as someone who has not seen the task.
2. Take out whatever the task did not need.
3. Check that each new behaviour has a test.
""",
}


class SkillView(Model):
    name: str
    description: str


class ProgramView(Model):
    kind: Literal["server", "command"]
    name: str
    target: str
    """Its command line, or its URL."""
    env: dict[str, str]
    secrets: list[str]


class ToolkitReport(Model):
    name: str
    owner: Owner
    path: str
    description: str = ""
    configured: bool = False
    """Every run gets it, by the `toolkits` key."""
    trusted: bool = True
    url: str | None = None
    ref: str | None = None
    commit: str | None = None
    includes: list[str] = []
    instructions: str = ""
    """The text that it adds, with the list of its skills."""
    size: int = 0
    """Of `instructions`, in bytes."""
    skills: list[SkillView] = []
    programs: list[ProgramView] = []
    warnings: list[str] = []
    error: str | None = None
    """In a list: why it cannot be used."""

    def moved_to(self, folder: Path) -> "ToolkitReport":
        """For a scratch copy: as it will read once that is in its place."""
        old, new = (json.dumps(path)[1:-1] for path in (self.path, str(folder)))
        return ToolkitReport(**json.loads(json.dumps(self.model_dump()).replace(old, new)))


def require_human(repo: Repository | None, action: str) -> None:
    if repo:
        repo.require_human(action)


def validate_name(name: str, *hints: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name) or name == NO_TOOLKITS:
        rule = f'use up to 64 letters, digits, "-", "_" and ".", and not "{NO_TOOLKITS}"'
        raise InputError("invalid_name", f"{name!r} cannot be a toolkit's name", rule, *hints)
    return name


def describe(toolkits: Sequence[Toolkit], pin: Pin | None = None) -> ToolkitReport:
    """The last of them, with what all of them give."""
    toolkit, text, (skills, warnings) = toolkits[-1], toolkit_instructions(toolkits), find_skills(toolkits)
    kinds = (("server", read_servers(toolkits)), ("command", read_commands(toolkits)))
    programs = [
        {"kind": kind, "name": each.name, "target": each.target, "env": each.env, "secrets": [*each.secrets]}
        for kind, entries in kinds
        for each in entries
    ]
    if pin := pin or read_pin(toolkit):
        pin = pin.model_copy(update={"url": mask(re.sub(r"^(https?://)[^/]*@", r"\1", pin.url))})
    return ToolkitReport(
        name=toolkit.name,
        owner=toolkit.owner,
        path=str(toolkit.folder),
        description=toolkit.description,
        includes=[each.name for each in toolkits[:-1]] or toolkit.includes,
        instructions=text,
        size=len(text.encode(errors="replace")),
        skills=[SkillView(name=skill.name, description=skill.description) for skill in skills.values()],
        programs=[ProgramView.model_validate(program) for program in programs],
        warnings=warnings,
        **(dict(pin) if pin else {}),
    )


def show(repo: Repository | None, name: str) -> ToolkitReport:
    """What an agent would get from `-T name`."""
    toolkits = resolve_toolkits(repo, [name])
    report = describe(toolkits)
    report.trusted = not (repo and any(untrusted(repo, each, toolkits) for each in toolkits))
    report.configured = name in wanted_by(load_config(repo))
    return report


def list_toolkits(repo: Repository | None) -> list[ToolkitReport]:
    reports = []
    for each in installed(repo):
        try:
            reports.append(show(repo, each.name))
        except HarnessError as error:
            reports.append(
                ToolkitReport(name=each.name, owner=each.owner, path=str(each.folder), error=error.with_hints)
            )
    return reports


def waiting_for_trust(repo: Repository) -> tuple[list[tuple[Untrusted, ToolkitReport]], list[str]]:
    """The team's toolkits that wait, each with what it runs; and a warning for each that cannot be read."""
    waiting, warnings = [], []
    for each in installed(repo):
        if each.owner == "team":
            try:
                toolkits = resolve_toolkits(repo, [each.name])
                if found := untrusted(repo, toolkits[-1], toolkits):
                    waiting.append((found, describe(toolkits)))
            except HarnessError as error:
                warnings.append(f"the toolkit {each.name} cannot be used: {error.with_hints}")
    return waiting, warnings


def new_folder(repo: Repository | None, name: str) -> Path:
    """Where a new toolkit goes: in the checkout, or without one in the user's own folder."""
    if not repo:
        return user_toolkits() / name
    with locked(worktrees_lock(repo)):
        prepare_checkout(repo)
    folder = repo.checkout / TEAM_TOOLKITS[0] / name
    if folder.resolve() != folder:  # a clone's link could lead anywhere
        raise HarnessError("in_the_way", f"{folder} lies behind a link", "replace the link with a folder")
    return folder


def make_example(repo: Repository | None, name: str, *, personal: bool) -> tuple[ToolkitReport, bool]:
    """Also whether it was made. One that exists is left as it is."""
    require_human(repo, "make a toolkit")
    if any(each.name == validate_name(name) for each in installed(repo)):
        return describe([open_toolkit(find_toolkit(repo, name))]), False
    folder = new_folder(None if personal else repo, validate_name(name))
    for file, text in _EXAMPLE.items():
        path = folder / file.replace("NAME", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("NAME", name), "utf-8")
    return show(repo, name), True


def removable(repo: Repository | None, name: str) -> Toolkit | None:
    """The user's toolkit of that name, or None if it is gone."""
    require_human(repo, "remove a toolkit")
    named = [each for each in installed(repo) if each.name == name]
    if named and all(each.owner == "team" for each in named):
        raise InputError(
            "usage", f"the toolkit {name} is the team's", f"delete its folder, and commit: {named[0].folder}"
        )
    return next((each for each in named if each.owner != "team"), None)


def remove(toolkit: Toolkit) -> Path:
    """It may hold the only copy of the user's work, so it is moved aside. Returns where to."""
    removed = private_dir(user_state_dir() / "removed-toolkits")
    kept = Path(tempfile.mkdtemp(prefix=f"{toolkit.name}-", dir=removed), toolkit.name)
    shutil.move(toolkit.folder, kept)
    pin_path(toolkit.name).unlink(missing_ok=True)
    return kept
