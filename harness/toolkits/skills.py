"""Skills: folders with a `SKILL.md`, which an agent reads when its task calls for one."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import HarnessError, InputError, listing
from harness.core.secrets import mask
from harness.core.text import decode, one_line
from harness.toolkits.fingerprint import fingerprint
from harness.toolkits.folder import MANIFEST, Toolkit
from harness.toolkits.front_matter import split_front_matter

_LONGEST_DESCRIPTION = 1024
# Each of these may hold a password.
_PRIVATE = re.compile(r"\.git|\.mcp\.json|\.env(rc|\.(?!example|sample|template).*)?", re.IGNORECASE)
_WITH_VARIABLES = (MANIFEST, ".mcp.json", "tools.json")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    toolkit: Toolkit
    file: Path
    listed: bool
    """False if it is only for when the human asks for it by name."""


def find_skills(toolkits: Iterable[Toolkit]) -> tuple[dict[str, Skill], list[str]]:
    """The skills by name, and a warning for each that cannot be used."""
    skills: dict[str, Skill] = {}
    warnings = []
    for toolkit in toolkits:
        for folder in sorted((toolkit.folder / "skills").glob("[!.]*")):
            if folder.is_file():
                continue
            try:
                skill = _read_skill(toolkit, folder)
            except HarnessError as error:
                warnings.append(f"the skill {folder.name} is left out: {error.with_hints}")
                continue
            first = skills.setdefault(skill.name, skill)
            if first is not skill and fingerprint(first.file.parent) != fingerprint(folder):
                heading = (
                    f"the toolkits {first.toolkit.name} and {toolkit.name} "
                    f"define the skill {skill.name} differently:"
                )
                raise InputError(
                    "toolkit_clash",
                    listing(heading, [str(first.file.parent), str(folder)]),
                    "rename one of the folders, or leave out one of the toolkits",
                )
    return skills, warnings


def _read_skill(toolkit: Toolkit, folder: Path) -> Skill:
    file = min(folder.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"), default=folder / "SKILL.md")
    if toolkit.owner != "user" and not toolkit.holds(folder):
        raise InputError("toolkit", f"{folder} is a link out of its toolkit", "put the folder itself there")
    if (text := toolkit.read_text(file)) is None:
        raise InputError("toolkit", f"there is no {file}", "write it, or move the folder out of skills/")
    keys, _ = split_front_matter(text, file)
    if not isinstance(description := keys.get("description"), str) or not description.strip():
        raise InputError(
            "toolkit",
            f"{file}, line 1: it has no description",
            'begin it with "description: when to use it", between two lines of ---',
        )
    listed = keys.get("disable-model-invocation") not in ("true", "True", "yes")
    return Skill(folder.name, one_line(description, _LONGEST_DESCRIPTION), toolkit, file, listed)


def read_skill_file(skill: Skill, name: str | None) -> str:
    """`SKILL.md`, another file by its path from there, or the names in a folder."""
    folder = skill.file.parent
    if name and "\0" in name:
        raise InputError("invalid_input", "the path holds a NUL character")
    path = Path(os.path.realpath(folder / name if name else skill.file))
    # The human's own toolkit may link to a skill that is kept elsewhere.
    roots = [skill.toolkit.folder, *([folder, skill.file] if skill.toolkit.owner == "user" else [])]
    inside = [path.relative_to(root) for root in map(Path.resolve, roots) if path.is_relative_to(root)]
    if not inside or any(map(_PRIVATE.fullmatch, inside[0].parts)) or _holds_variables(skill.toolkit, path):
        where = "private" if inside else "outside the skill's toolkit"
        raise InputError("forbidden", f"{name} is {where}", "give a path from the skill's folder")
    if os.path.isdir(path):
        return "".join(f"{each.name}{'/' * each.is_dir()}\n" for each in sorted(path.iterdir()))
    if not os.path.isfile(path):
        raise InputError("not_found", f"the skill {skill.name} has no file {name}", 'list them with path "."')
    return mask(decode(path.read_bytes(), str(name or skill.file.name)))


def _holds_variables(toolkit: Toolkit, path: Path) -> bool:
    """Only the toolkit's own files: a skill may keep an example under the same name."""
    files = (toolkit.folder / name for name in _WITH_VARIABLES)
    return os.path.exists(path) and any(os.path.exists(file) and path.samefile(file) for file in files)
