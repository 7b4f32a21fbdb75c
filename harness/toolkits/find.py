"""Where toolkits are kept, and which ones a list of names stands for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.core.errors import InputError, listing, suggest
from harness.core.files import user_config_dir
from harness.core.model import Model
from harness.project.repository import Repository
from harness.project.trust import TEAM_TOOLKITS
from harness.sessions.schema import NO_TOOLKITS as NO_TOOLKITS
from harness.sessions.schema import Record
from harness.toolkits.folder import MANIFEST, Owner, Toolkit, open_toolkit

_PARTS = (MANIFEST, "AGENTS.md", "rules", "skills", ".mcp.json", "tools.json", "tools")


class Pin(Model):
    url: str
    ref: str | None
    commit: str


def user_toolkits() -> Path:
    return user_config_dir() / "toolkits"


def pin_path(name: str) -> Path:
    """Where a cloned toolkit came from. It is outside the clone, which therefore cannot write it."""
    return user_toolkits() / f".{name}.json"


def read_pin(toolkit: Toolkit) -> Pin | None:
    if toolkit.owner != "cloned":
        return None
    try:
        return Pin.model_validate_json(pin_path(toolkit.name).read_bytes())
    except ValueError as error:
        hint = "remove the toolkit, and add it again"
        raise InputError("toolkit", f"{pin_path(toolkit.name)} is damaged", hint) from error


def has_parts(folder: Path) -> bool:
    return any(os.path.exists(folder / part) for part in _PARTS)


def installed(repo: Repository | None) -> Iterator[Toolkit]:
    """Every toolkit, the team's first. Their manifests are not read yet, so a broken one is here too."""
    # All but the first place of each owner are those of the Go gz-ia, and may hold other things.
    tooling = Path(os.environ.get("GZ_TOOLING_DIR") or user_config_dir() / "tooling").absolute()
    places: dict[Owner, list[Path]] = {
        "team": [repo.checkout / place for place in TEAM_TOOLKITS] if repo else [],
        "user": [user_toolkits(), tooling / "toolkits", tooling],
    }
    for owner, parents in places.items():
        for parent in filter(os.path.isdir, parents):
            for folder in sorted(parent.glob("[!.]*")):
                if os.path.isdir(folder) and (parent == parents[0] or has_parts(folder)):
                    cloned = parent == user_toolkits() and pin_path(folder.name).exists()
                    yield Toolkit(folder.name, folder, "cloned" if cloned else owner)


def find_toolkit(repo: Repository | None, name: str, wanted_by: Toolkit | None = None) -> Toolkit:
    """Its manifest is not read yet: see `open_toolkit`."""
    everything = list(installed(repo))
    found = list({each.folder.resolve(): each for each in everything[::-1] if each.name == name}.values())
    if not found:
        hints = [*suggest(name, [each.name for each in everything]), "see them all: gz-ia toolkit list"]
        if wanted_by:
            raise wanted_by.error(MANIFEST, name, f"there is no toolkit {name!r} to include", *hints)
        raise InputError("unknown_toolkit", f"there is no toolkit {name!r}", *hints)
    if len(found) > 1:
        folders = [str(each.folder) for each in found[::-1]]
        raise InputError("toolkit_clash", listing(f"two toolkits are named {name}:", folders), "rename one")
    if repo and found[0].owner == "team" and not found[0].folder.resolve().is_relative_to(repo.checkout):
        raise InputError(
            "toolkit", f"{found[0].folder} is a link out of the repository", f"link it in {user_toolkits()}"
        )
    return found[0]


def resolve_toolkits(repo: Repository | None, names: Iterable[str]) -> list[Toolkit]:
    """Those named and all that they include, each once, and after what it includes."""
    seen: set[str] = set()

    def walk(names: Iterable[str], wanted_by: Toolkit | None) -> Iterator[Toolkit]:
        for name in names:
            if name not in seen:
                seen.add(name)
                toolkit = open_toolkit(find_toolkit(repo, name, wanted_by))
                yield from walk(toolkit.includes, toolkit)
                yield toolkit

    return list(walk(names, None))


def run_toolkits(repo: Repository, record: Record) -> list[Toolkit]:
    """Those of the session's current or latest run."""
    return resolve_toolkits(repo, record.run.toolkits if record.run else ())
