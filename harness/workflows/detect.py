"""Work out from a project's files how it is installed and tested, and what a worktree of it would lack."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.errors import InputError
from harness.core.text import decode
from harness.sessions.env_files import ENV_FILE_NAME


class Toolchain(NamedTuple):
    language: str
    files: str
    """A pattern for the names that show it to be in use."""
    setup: str
    test: str
    test_workspaces: str = ""


# In an activated shell, Poetry would install the worktree into the human's own environment.
_POETRY = "env -u VIRTUAL_ENV POETRY_VIRTUALENVS_IN_PROJECT=true poetry"
_PIP = "python3 -m venv .venv && .venv/bin/python -m pip install {requirements}"
_FOR_TESTS = r"tests?|testing|dev"
_NPM_WORKSPACES = "npm test --workspaces --if-present"

# For each language, the first row that fits is taken.
# fmt: off
_TOOLS = (
    Toolchain("python", r"uv\.lock", "uv sync --frozen --inexact", "uv run python -m {runner}"),
    Toolchain("python", r"poetry\.lock", f"{_POETRY} install", ".venv/bin/python -m {runner}"),
    Toolchain("python", r"requirements.*\.txt|pylock\.toml|pyproject\.toml|setup\.py", _PIP,
              "{python} -m {runner}"),
    Toolchain("node", r"pnpm-lock\.yaml", "pnpm install --frozen-lockfile", "pnpm test", "pnpm -r test"),
    Toolchain("node", r"\.yarnrc\.yml", "yarn install --immutable", "yarn test",
              "yarn workspaces foreach --all run test"),
    Toolchain("node", r"yarn\.lock", "yarn install --frozen-lockfile", "yarn test",
              "yarn workspaces run test"),
    Toolchain("node", r"package-lock\.json|npm-shrinkwrap\.json", "npm ci", "npm test", _NPM_WORKSPACES),
    Toolchain("node", r"package\.json", "npm install --no-package-lock", "npm test", _NPM_WORKSPACES),
    Toolchain("rust", r"Cargo\.(lock|toml)", "cargo fetch", "cargo test"),
    Toolchain("go", r"go\.(sum|mod)", "go mod download", "go test ./..."),
)
# fmt: on

# What would see worktrees inside the checkout: its name, its packages in a package.json, and its files.
_WALKERS = (
    ("Jest", r"jest|react-scripts", r"jest\.config\..*"),
    ("Vitest", r"vitest", r"vitest\.config\..*"),
    (
        "a file watcher",
        r"nodemon|vite|webpack|next|parcel|react-native|chokidar-cli",
        r"nodemon\.json|\.watchmanconfig|\.air\.toml",
    ),
    ("Docker's build context", r"", r"(Docker|Container)file.*|(docker-)?compose\.ya?ml"),
)
_NO_PART_OF_THE_BUILD = r"\..*|docs?|examples?|samples?|tests?|fixtures|benchmarks?|vendor|third_party"


@dataclass(frozen=True)
class Part:
    """The project's root, or a top-level folder such as `frontend`, in one language."""

    found_by: str
    setup: str | None
    test: str | None
    environment: str | None = None
    """A virtual environment that is worth copying."""


def env_files(checkout: Path, ignored: Iterable[str]) -> list[str]:
    named = (path for path in ignored if re.fullmatch(ENV_FILE_NAME, os.path.basename(path)))
    return [path for path in named if os.path.isfile(checkout / path)]


def virtual_environments(checkout: Path, ignored: Iterable[str]) -> list[str]:
    """One that ignores itself, as uv's does, is listed by git as its entries."""
    folders = (path.removesuffix("/pyvenv.cfg").rstrip("/") for path in ignored)
    return [folder for folder in folders if os.path.isfile(checkout / folder / "pyvenv.cfg")]


def lacking(checkout: Path, ignored: list[str]) -> list[str]:
    """What the project needs to run, among the ignored files that a bare worktree goes without."""
    packages = [path.rstrip("/") for path in ignored if Path(path).name == "node_modules"]
    found = env_files(checkout, ignored) + virtual_environments(checkout, ignored) + packages
    return [path for path in found if path.isprintable()]


def find_parts(checkout: Path, tracked: list[str], ignored: list[str]) -> list[Part]:
    """Only tracked files count, since only they reach a worktree."""
    folders: dict[str, list[str]] = {"": tracked}
    for top, slash, rest in (path.partition("/") for path in tracked):
        if slash and top.isprintable() and not re.fullmatch(_NO_PART_OF_THE_BUILD, top):
            folders.setdefault(top, []).append(rest)
    environments = virtual_environments(checkout, ignored)
    parts: dict[tuple[str, str], Part] = {}
    for folder, files in folders.items():
        names = [name for name in files if "/" not in name and name.isprintable()]
        for tool in _TOOLS:
            taken = ("", tool.language) in parts or (folder, tool.language) in parts
            if not taken and (found := _matching(tool.files, names)):
                own = next((path for path in environments if os.path.dirname(path) == folder), None)
                if part := _part(tool, checkout, folder, files, found[0], own):
                    parts[folder, tool.language] = part
    if not any(part.test for part in parts.values()) and re.search(
        r"(?m)^test *:(?!=)", _text(checkout / "Makefile") if "Makefile" in tracked else ""
    ):
        parts["", "make"] = Part("Makefile", None, "make test")
    if not parts and (runner := _python_runner(checkout, tracked, None)):
        return [Part("Python tests", None, f"python3 -m {runner}")]
    return list(parts.values())


def _part(
    tool: Toolchain, checkout: Path, folder: str, files: list[str], found_by: str, environment: str | None
) -> Part | None:
    root, setup, test = checkout / folder, tool.setup, tool.test
    if tool.language == "node":
        test = _node_test(tool, root, files)
    if tool.language == "python":
        if not _matching(r".*\.py|uv\.lock|poetry\.lock|requirements.*\.txt", files):
            return None  # a pyproject.toml that only configures a tool
        runner = _python_runner(root, files, environment and checkout / environment)
        requirements = _requirements(root, files, runner)
        python = shlex.quote(f"{os.path.basename(environment or '.venv')}/bin/python")
        if not environment and not requirements:
            python = "python3"  # nothing is installed, so no environment is made
        test = test.format(python=python, runner=runner) if runner else ""
        # The copy of an environment has all that pip would install.
        needless = setup == _PIP and (environment or not requirements)
        setup = "" if needless else setup.format(requirements=requirements)
    else:
        environment = None
    enter = f"cd {shlex.quote('./' * folder.startswith('-') + folder)} && " if folder else ""
    setup_there, test_there = (enter + command if command else None for command in (setup, test))
    return Part(os.path.join(folder, found_by), setup_there, test_there, environment)


def _python_runner(root: Path, files: list[str], environment: Path | str | None) -> str | None:
    """What follows `python -m` to run the tests."""
    settings = _matching(r"pyproject\.toml|setup\.(cfg|py)|tox\.ini|requirements[^/]*(/[^/]*)?\.txt", files)
    tests = _matching(r"(.*/)?(test_[^/]*|[^/]*_test|tests)\.py", files)
    if (
        _matching(r"pytest\.ini|(.*/)?conftest\.py", files)
        or any("pytest" in _text(root / name) for name in settings)
        or (tests and environment and Path(environment, "bin/pytest").exists())
    ):
        return "pytest"
    if not tests:
        return None
    if "manage.py" in files:
        return "manage test"
    if "unittest" not in _text(root / tests[0]):
        return "pytest"
    # Discovery skips a folder that is no package, and before Python 3.12 it then passes.
    top, slash, _ = tests[0].partition("/")
    bare = slash and f"{top}/__init__.py" not in files
    return f"unittest discover -s {shlex.quote('./' + top)}" if bare else "unittest"


def _requirements(root: Path, files: list[str], runner: str | None) -> str:
    """The arguments of `pip install`."""
    lists = (
        _matching(rf"requirements([-_.]({_FOR_TESTS}))?\.txt|({_FOR_TESTS})[-_/]requirements\.txt", files)
        + (_matching(r"requirements/test(s|ing)?\.txt", files) or _matching(r"requirements/dev\.txt", files))
    ) or _matching(r"pylock\.toml", files)
    words = [f"-r {name}" for name in lists]
    pyproject = _parsed(root / "pyproject.toml")
    if "setup.py" in files or {"project", "build-system"} & pyproject.keys():
        wanted = _matching(_FOR_TESTS, _table(_table(pyproject, "project"), "optional-dependencies"))
        words.append(f"-e '.[{','.join(wanted)}]'" if wanted else "-e .")
    # Named one by one, since `pip install --group` needs pip 25.1.
    groups = _table(pyproject, "dependency-groups")
    for group in _matching(r"test(s|ing)?", groups) or _matching("dev", groups):
        words += map(shlex.quote, _group_packages(groups, group))
    return " ".join(dict.fromkeys(words + ["pytest"] * (runner == "pytest")))


def _group_packages(groups: dict[str, Any], name: str) -> Iterator[str]:
    others = {other: items for other, items in groups.items() if other != name}  # so that a cycle ends
    for item in items if isinstance(items := groups.get(name), list) else ():
        if isinstance(item, dict):
            yield from _group_packages(others, str(item.get("include-group")))
        elif isinstance(item, str) and item[:1].isalnum() and item.isprintable():
            yield item


def _node_test(tool: Toolchain, root: Path, files: list[str]) -> str:
    if script := _test_script(root / "package.json"):
        return "CI=true " * ("react-scripts" in script) + tool.test  # or it would watch for ever
    members = _matching(r".+/package\.json", files) if _has_workspaces(root, files) else []
    return tool.test_workspaces if any(_test_script(root / name) for name in members) else ""


def _test_script(manifest: Path) -> str:
    """Neither npm's placeholder nor a script that never ends."""
    script = str(_table(_parsed(manifest), "scripts").get("test") or "")
    return "" if re.search(r"no test specified|--watch(All)?(\s|$)", script) else script


def _has_workspaces(root: Path, files: list[str]) -> bool:
    return "pnpm-workspace.yaml" in files or "workspaces" in _parsed(root / "package.json")


def find_walkers(checkout: Path, tracked: list[str]) -> Iterator[str]:
    """The tools that worktrees inside the checkout would get in the way of."""
    root = _parsed(checkout / "package.json")
    packages = [*root, *_table(root, "dependencies"), *_table(root, "devDependencies")]
    packages += " ".join(map(str, _table(root, "scripts").values())).split()
    names = [name for name in tracked if "/" not in name]
    if re.search(r"(?m)^(\*\*/|/)?(\.harness/?|\.?\*)\s*$", _text(checkout / ".dockerignore")):
        names = [name for name in names if not re.fullmatch(_WALKERS[-1][2], name)]
    for name, package, file in _WALKERS:
        if (package and _matching(package, packages)) or _matching(file, names):
            yield name
    if _has_workspaces(checkout, tracked):
        yield "Node's search for workspace packages"


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    return list(filter(re.compile(pattern).fullmatch, names))


def _text(path: Path) -> str:
    """A file that cannot be read proposes nothing: its own tool will say what is wrong with it."""
    with suppress(OSError, InputError):
        if path.is_file():
            return decode(path.read_bytes(), str(path))
    return ""


def _parsed(manifest: Path) -> dict[str, Any]:
    loads = json.loads if manifest.suffix == ".json" else tomllib.loads
    with suppress(ValueError):
        if isinstance(found := loads(_text(manifest)), dict):
            return found
    return {}


def _table(values: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := values.get(key), dict) else {}
