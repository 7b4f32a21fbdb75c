"""Set a repository up for gz-ia, which is optional: propose what its files suggest, and write that down."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import save_text, user_config_dir
from harness.core.model import Model
from harness.core.text import decode
from harness.git.status import read_status
from harness.project.config import TEAM_FILE, load_config
from harness.project.repository import Repository
from harness.project.settings import read_settings
from harness.project.trust import accept, not_accepted
from harness.workflows import detect
from harness.worktrees.folders import HOME, prepare_checkout
from harness.worktrees.includes import INCLUDE_FILE

# All that `--yes` agrees to. A proposal with any other key is only ever asked, on a terminal.
TAKEN_BY_YES = (INCLUDE_FILE, "setup", "check", "worktrees", "spare")

# From this many tracked files on, a checkout takes longer than all the rest of `new`.
_LARGE = 5000

_TEMPLATE = """\
# gz-ia's settings for this repository. Commit this file to share them.
# A key that runs a command or loosens a mode takes effect after `gz-ia trust`.

# driver = "claude"       # one of those in `gz-ia driver list`
# mode = "supervised"     # readonly, supervised or autonomous
# setup = ["npm ci"]      # runs in each new worktree
# check = ["npm test"]    # must pass before a get
"""

Value = str | int | list[str]


class ProposedSetting(Model):
    key: str
    """`.worktreeinclude`, or a key of the team's file, such as `setup` or `table.part`."""
    value: Value
    reason: str
    question: str
    accepted: bool = False


class Initialised(Model):
    path: str
    created: bool
    proposals: list[ProposedSetting]
    written: list[str]
    """The files that were made or added to, from the checkout's root."""
    untrusted: list[str]
    """Keys that the team's file already held, and that still wait for `gz-ia trust`."""


def init_project(repo: Repository, agrees: Callable[[ProposedSetting], bool]) -> Initialised:
    """Nothing is written until every proposal has its answer."""
    repo.require_human("set up the repository")
    load_config(repo)  # a broken file is reported, never replaced
    proposals = [proposal for proposal in _propose(repo) if not _is_set(repo, proposal.key)]
    for proposal in proposals:
        proposal.accepted = agrees(proposal)
    values = {proposal.key: proposal.value for proposal in proposals if proposal.accepted}
    path, texts = repo.checkout / TEAM_FILE, {}
    if isinstance(patterns := values.pop(INCLUDE_FILE, None), list):
        texts[INCLUDE_FILE] = _with_patterns(_read(repo.checkout / INCLUDE_FILE), patterns)
    if (created := not path.exists()) or values:
        texts[TEAM_FILE] = _with_values(_TEMPLATE if created else _read(path), values)
    for name in texts:
        if (repo.checkout / name).is_symlink():  # a clone's link could lead to any file of the human's
            raise HarnessError(
                "in_the_way",
                f"{name} is a symlink, and init writes through none; nothing was changed",
                "replace it with a file, or edit it yourself",
            )
    prepare_checkout(repo)
    if values:
        # Before the file, so that an init that is cut short can be repeated.
        risky = load_config(repo).risky
        waiting = not_accepted(repo, risky)
        accept(repo, {key: value for key, value in risky.items() if key not in waiting} | values)
    for name, text in texts.items():
        save_text(repo.checkout / name, text)
    untrusted = sorted(load_config(repo).untrusted)
    return Initialised(
        path=str(path), created=created, proposals=proposals, written=list(texts), untrusted=untrusted
    )


def add_team_toolkit(repo: Repository, name: str) -> None:
    path = repo.checkout / TEAM_FILE
    named = read_settings(path, personal=False).get("toolkits", [])
    if name not in named and not path.is_symlink():
        save_text(path, _with_values(_read(path), {"toolkits": [*named, name]}))


def _propose(repo: Repository) -> Iterator[ProposedSetting]:
    """To offer something more, yield it here."""
    tracked = repo.git.fields("ls-files", "-z")
    ignored = read_status(repo.git, "--ignored=matching").ignored
    ignored = [path for path in ignored if path.isprintable() and not path.startswith(f"{HOME}/")]
    parts = detect.find_parts(repo.checkout, tracked, ignored)
    environments = [part.environment for part in parts if part.environment]
    if patterns := _new_patterns(repo, detect.env_files(repo.checkout, ignored), environments):
        yield ProposedSetting(
            key=INCLUDE_FILE,
            value=patterns,
            reason="git ignores these, so a worktree would lack them",
            question="Copy these into each worktree?",
        )
    if setup := {part.setup: part.found_by for part in parts if part.setup}:
        yield ProposedSetting(
            key="setup",
            value=list(setup),
            reason=f"found {', '.join(setup.values())}",
            question="Run this in each new worktree?",
        )
    if check := {part.test: part.found_by for part in parts if part.test}:
        yield ProposedSetting(
            key="check",
            value=list(check),
            reason=f"found {', '.join(check.values())}",
            question="Must this pass before a session's work lands?",
        )
    if walkers := list(detect.find_walkers(repo.checkout, tracked)):
        # Beside the checkout, two projects of the same name never share a folder.
        beside = os.access(repo.checkout.parent, os.W_OK)
        yield ProposedSetting(
            key="worktrees",
            value="../{repo}.worktrees" if beside else "~/worktrees/{repo}",
            reason=f"worktrees inside the checkout would confuse {', '.join(walkers)}",
            question="Keep worktrees there, outside the checkout?",
        )
    if len(tracked) >= _LARGE:
        yield ProposedSetting(
            key="spare",
            value=1,
            reason=f"each new session would wait for {len(tracked):,} files to be checked out",
            question="Keep one worktree ready, at the cost of its disk space?",
        )


def _is_set(repo: Repository, key: str) -> bool:
    """Also by the user's own file, which the team's would override."""
    table, dot, part = key.partition(".")
    team = read_settings(repo.checkout / TEAM_FILE, personal=False)
    own = read_settings(user_config_dir() / "config.toml", personal=True)
    return any(part in values.get(table, {}) if dot else key in values for values in (team, own))


def _new_patterns(repo: Repository, files: list[str], environments: list[str]) -> list[str]:
    """Patterns for the paths that `.worktreeinclude` neither names nor rules out with a `!`."""
    patterns = {path: _pattern(path) for path in files}
    patterns |= {f"{folder}/pyvenv.cfg": _pattern(folder) for folder in environments}

    def matched(rules: str) -> set[str]:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(os.fsencode(rules))
            command = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={file.name}")
            return set(repo.git.fields("--literal-pathspecs", *command, "--", *patterns))

    if patterns and (present := _read(repo.checkout / INCLUDE_FILE)):
        new = matched("\n".join([*patterns.values(), present])) - matched(present)
        return [pattern for path, pattern in patterns.items() if path in new]
    return list(patterns.values())


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path)


def _with_patterns(text: str, patterns: list[str]) -> str:
    text = text or "# Ignored files that gz-ia copies into each worktree, in gitignore syntax."
    return "\n".join([text.removesuffix("\n"), *patterns, ""])


def _with_values(text: str, values: dict[str, Value]) -> str:
    import tomlkit

    for example in _TEMPLATE.splitlines(keepends=True):  # ours, which the real value makes needless
        if example.removeprefix("# ").partition(" = ")[0] in values:
            text = text.replace(example, "")
    document = tomlkit.parse(text.removesuffix("\n") + "\n" if text else "")
    for key, value in values.items():
        table, dot, part = key.rpartition(".")
        (document.setdefault(table, {}) if dot else document)[part] = value
    return tomlkit.dumps(document)


def _read(path: Path) -> str:
    return decode(path.read_bytes(), str(path)) if path.exists() else ""
