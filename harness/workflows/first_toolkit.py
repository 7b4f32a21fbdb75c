"""What `init` offers: a toolkit made from the repository's own `.mcp.json` and skills."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.core.errors import HarnessError
from harness.project.repository import Repository
from harness.toolkits.find import find_toolkit, installed
from harness.toolkits.folder import Toolkit
from harness.toolkits.servers import SERVERS_FILE, read_servers
from harness.toolkits.trust import accept, untrusted
from harness.workflows.project import add_team_toolkit
from harness.workflows.toolkits import ToolkitReport, describe, new_folder

NAME = "project"
_SKILLS = [
    f".{agent}/skills" for agent in ("agents", "claude", "codex", "opencode", "pi", "gemini", "github")
]


def offer_toolkit(repo: Repository, agrees: Callable[[ToolkitReport, list[str]], bool]) -> Path | None:
    """`agrees` is shown the toolkit and its sources, and a yes also trusts it. Returns the folder made."""
    if any(each.owner == "team" or each.name == NAME for each in installed(repo)):
        return None
    if not (sources := _sources(repo)):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        draft, folder = Toolkit(NAME, Path(scratch, NAME), "team"), new_folder(repo, NAME)
        for name, source in sources.items():
            (draft.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(repo.checkout / source, draft.folder / name)
        try:
            report = describe([draft])
        except HarnessError as error:
            error.message = error.message.replace(str(draft.folder), str(repo.checkout))
            raise
        report.warnings += _lost_paths(repo, draft)
        origins = {"/".join(source.split("/")[:2]) for source in sources.values()}
        if not agrees(report.moved_to(folder), sorted(origins)):
            return None
        shutil.copytree(draft.folder, folder)
    if found := untrusted(repo, find_toolkit(repo, NAME)):
        accept(repo, [found])
    add_team_toolkit(repo, NAME)
    return folder


def _sources(repo: Repository) -> dict[str, str]:
    """Each file of the toolkit, and what it is a copy of. What git ignores may be secret, and is left out."""
    options = ("-z", "--cached", "--others", "--exclude-standard")
    sources, origins = {}, dict[str, str]()
    for path in repo.git.fields("ls-files", *options, "--", SERVERS_FILE, *_SKILLS):
        if (repo.checkout / path).is_symlink() or not (repo.checkout / path).is_file():
            continue
        agent, _, name = path.partition("/")
        if path == SERVERS_FILE:
            sources[path] = path
        # Of two agents' copies of one skill, the first is taken whole.
        elif name.count("/") > 1 and origins.setdefault(name.split("/")[1], agent) == agent:
            sources[name] = path
    return sources


def _lost_paths(repo: Repository, draft: Toolkit) -> list[str]:
    """A server's relative paths meant the repository, and will mean the toolkit."""
    return [
        f"the server {server.name} names {path}, which is now looked for in the toolkit: "
        f"copy it there{'' if server.secrets else f', or write ${{GZ_IA_WORKTREE}}/{path}'}"
        for server in read_servers([draft])
        for path in (word.replace(str(draft.folder), ".").replace("./", "", 1) for word in server.argv)
        if ("/" in path or "." in path) and not path.startswith("/") and os.path.exists(repo.checkout / path)
    ]
