"""Read and write git's configuration files."""

import os
from collections.abc import Iterable
from pathlib import Path

from harness.git.runner import Git, split_nul

Entry = tuple[str, str]


def parse(fields: Iterable[str]) -> list[Entry]:
    """Entries from `git config -z`. A key without a value means true."""
    return [(key, value if sep else "true") for key, sep, value in (text.partition("\n") for text in fields)]


def in_force(git: Git, *scopes: str) -> list[Entry]:
    """What the files of these scopes set, includes followed, lowest priority first."""
    fields = git.fields("config", "--list", "--show-scope", "-z")
    return parse(entry for scope, entry in zip(fields[::2], fields[1::2], strict=True) if scope in scopes)


def everything(git: Git) -> list[Entry]:
    return in_force(git, "system", "global", "local", "worktree")


def by_file(*checkouts: Git) -> dict[Path, list[Entry]]:
    """Each file that can configure these checkouts, even through an include whose condition fails today."""
    waiting = []
    for git in checkouts:
        origins = dict.fromkeys(git.fields("config", "--list", "--show-origin", "--no-includes", "-z")[::2])
        waiting += [git.cwd / name.removeprefix("file:") for name in origins if name.startswith("file:")]
    files: dict[Path, list[Entry]] = {}
    while waiting:
        path = waiting.pop()
        real = Path(os.path.realpath(path))
        if real not in files and os.path.isfile(real):
            listed = Git(Path("/")).run("config", "--file", str(real), "--list", "-z", check=False)
            files[real] = parse(split_nul(listed.stdout))
            waiting += [
                path.parent / os.path.expanduser(value) for key, value in files[real] if is_include(key)
            ]
    return files


def is_include(key: str) -> bool:
    return key.startswith(("include.", "includeif.")) and key.endswith(".path")


def hooks_folder(entries: Iterable[Entry], work_tree: Path, common_dir: Path) -> Path:
    folder = dict(entries).get("core.hookspath")
    return work_tree / os.path.expanduser(folder) if folder else common_dir / "hooks"


def render(entries: Iterable[Entry]) -> bytes:
    lines, previous = [], None
    for key, value in entries:
        table, _, name = key.rpartition(".")
        if table != previous:
            section, dot, subsection = table.partition(".")
            lines.append(f"[{section} {_quoted(subsection)}]" if dot else f"[{section}]")
        lines.append(f"\t{name} = {_quoted(value)}")
        previous = table
    return os.fsencode("".join(f"{line}\n" for line in lines))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def is_on(git: Git, key: str) -> bool:
    return git.maybe("config", "--type=bool", key) == "true"
