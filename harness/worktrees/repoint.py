"""Make copied Python environments and `node_modules` scripts name the worktree, not the checkout."""

import json
import os
import re
import shlex
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote

from harness.worktrees.copying import Copies

# The files in which installers write absolute paths.
_HOLDS_PATHS = re.compile(
    r"/(pyvenv\.cfg|direct_url\.json|[^/]*\.(pth|egg-link)|site-packages/[^/]*editable[^/]*|\.?bin/[^/]*)$"
)
_BYTECODE = re.compile(r"/__pycache__/[^/]*\.pyc$")
_LARGEST = 2**20
_LONGEST_SHEBANG = 127


def repoint(copies: Copies) -> None:
    """Adds to `copies.changed` and `copies.warnings`."""
    resolve = cache(os.path.realpath)
    folders = {old: new for old, new in copies.originals.items() if new.is_dir()}
    for file in copies.files:
        try:
            if _BYTECODE.search(file) and "/site-packages/" not in file:
                Path(file).unlink(missing_ok=True)  # compiled from the checkout's code
            elif _HOLDS_PATHS.search(file) and (text := _text(Path(file))):
                # The checkout may have been reached through a link when the environment was made.
                spelled = {Path(word) for word in re.findall(r"(?m)(?<![\w.])/[^\s'\":;]+|^/.*", text)}
                spelled |= {parent for path in spelled for parent in path.parents}
                aliases = {path: folders.get(Path(resolve(path))) for path in spelled}
                moves = folders | {old: new for old, new in aliases.items() if new}
                if (moved := _moved(Path(file), text, moves)) != text:
                    _replace(Path(file), moved)
                    copies.changed.append(Path(file))
        except OSError as error:
            copies.warnings.append(f"could not point {file} at its worktree: {error.strerror}")


def _text(file: Path) -> str | None:
    """None for a file that must stay as it is."""
    if file.parent.name == "bin" and not any(
        (file.parents[1] / mark).exists() for mark in ("pyvenv.cfg", "conda-meta")
    ):
        return None
    if file.stat().st_size > _LARGEST or b"\0" in (data := file.read_bytes()):
        return None
    # A plain install is a copy of the checkout's code, and must go on saying so.
    return None if file.name == "direct_url.json" and not is_editable(data) else os.fsdecode(data)


def is_editable(direct_url: bytes) -> bool:
    with suppress(ValueError, KeyError, TypeError):
        return json.loads(direct_url)["dir_info"]["editable"] is True
    return False


def _moved(file: Path, text: str, moves: dict[Path, Path]) -> str:
    targets = {str(old): str(new) for old, new in moves.items()}
    if file.name == "direct_url.json":
        urls = {old: quote(os.fsencode(new)) for old, new in targets.items()}
        targets = urls | {quote(os.fsencode(old)): new for old, new in urls.items()}
    is_shell = text.startswith("#!/bin/sh") or (file.stem == "activate" and file.parent.name == "bin")

    def move(match: re.Match[str]) -> str:
        unquoted = is_shell and match.start() and text[match.start() - 1] in "= "
        return shlex.quote(targets[match[0]]) if unquoted else targets[match[0]]

    olds = "|".join(map(re.escape, sorted(targets, key=len, reverse=True)))
    # `home` in pyvenv.cfg is the interpreter's folder, which is not part of the copy.
    moved = re.sub(rf"(?m)(?<![\w.-])(?<!^home = )({olds})(?=[/'\":;)]|\s*$)", move, text)
    return _runnable(text, moved)


def _runnable(old: str, new: str) -> str:
    """The kernel takes no space in an interpreter's path, nor a long one. Then sh must start Python."""
    first, _, rest = new.partition("\n")
    match = re.fullmatch(r"#!(/.*/(?:python|pypy)[\w.]*)( -.*)?", first)
    if not match or old.startswith(first + "\n"):
        return new
    if " " not in match[1] and len(os.fsencode(first)) <= _LONGEST_SHEBANG:
        return new
    # To Python, the second and third lines are a string.
    return f"#!/bin/sh\n'''exec' {shlex.quote(match[1])}{match[2] or ''} \"$0\" \"$@\"\n' '''\n{rest}"


def _replace(file: Path, text: str) -> None:
    mode = stat.S_IMODE(file.stat().st_mode)
    file.unlink()  # it may be read-only, or share its content with another name
    file.write_bytes(os.fsencode(text))
    file.chmod(mode)
    if file.suffix == ".py":
        for compiled in (file.parent / "__pycache__").glob(f"{file.stem}.*.pyc"):
            compiled.unlink()
