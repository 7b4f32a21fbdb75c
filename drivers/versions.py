"""Which version of an agent is installed."""

import json
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

_VERSION = re.compile(r"\d+(?:\.\d+)+")


def installed_version(program: str, env: Mapping[str, str]) -> str | None:
    found = shutil.which(program, path=env.get("PATH"))
    if found is None:
        return None
    match = _VERSION.search(_from_npm_package(Path(found)) or _from_program(found, env))
    return match[0] if match else None


def is_older(version: str, than: str) -> bool:
    return [int(part) for part in version.split(".")] < [int(part) for part in than.split(".")]


def _from_npm_package(program: Path) -> str:
    """Asking opencode or pi takes a second, which every run would have to wait."""
    for folder in program.resolve().parents[:3]:
        try:
            package = json.loads((folder / "package.json").read_bytes())
            if "node_modules" in folder.parts and program.name in re.split("[/-]", package["name"]):
                return str(package["version"])
        except (OSError, ValueError, LookupError, TypeError):
            continue
    return ""


def _from_program(program: str, env: Mapping[str, str]) -> str:
    try:
        result = subprocess.run(
            [program, "--version"], env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if result.returncode else (result.stdout or result.stderr).decode(errors="replace")
