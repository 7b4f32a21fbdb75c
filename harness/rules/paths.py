"""Where a path leads, which files an edit may not touch, and which repository git would find."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.rules.shell import NotUnderstood, Words

_MOST_LINKS = 40
# At any depth, and in any case, since a Mac's disk ignores it.
_PROTECTED = re.compile(
    r"\.git(attributes|modules|config|hooks)?|\.lfsconfig|\.husky|\.pre-commit-config\.ya?ml|\.?lefthook.*"
    r"|\.(claude|codex|opencode|pi|agents|gemini|qwen|copilot|cursor|harness)"
    r"|opencode\.jsonc?|\.mcp\.json|\.claude\.json|\.worktreeinclude|\.envrc",
    re.IGNORECASE,
)
_GIT_FLAGS = ("--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs")


@dataclass(frozen=True)
class Worktree:
    path: Path
    git_dir: Path
    hooks: Path | None = None
    """What `core.hooksPath` names."""
    on_host: str | None = None
    """What an agent on a host calls it. Our copy then stands for the one there."""

    @cached_property
    def root(self) -> str:
        return os.path.realpath(self.path)

    @property
    def _spellings(self) -> list[str]:
        return list(filter(None, (self.root, str(self.path), self.on_host)))

    def _top(self, path: str) -> str | None:
        return next((top for top in self._spellings if f"{path}/".startswith(f"{top}/")), None)

    def resolve(self, folder: str, path: str) -> str:
        """The real path, if no step on the way leaves the worktree.

        `realpath` will not do: a detour through /proc/self leads elsewhere for the agent than for us.
        """
        steps, links = [path], 0
        while steps and links <= _MOST_LINKS:
            step = steps.pop()
            if step.startswith("/"):
                if (top := self._top(step)) is None:
                    break
                folder = self.root
                steps.append(step[len(top) :].lstrip("/"))
            elif "/" in step:
                steps += reversed(step.split("/"))
            elif step == "..":
                if folder == self.root:
                    break
                folder = os.path.dirname(folder)
            elif os.path.islink(entry := os.path.join(folder, step)):
                steps.append(os.readlink(entry))
                links += 1
            elif step not in ("", "."):
                folder = entry
        else:
            if not steps:
                return folder
        raise NotUnderstood(f"{path} is outside the worktree")

    def folder(self, path: str | None) -> str:
        if not path or not os.path.isabs(path):
            raise NotUnderstood("its folder is not known")
        return self.enter(self.root, path)

    def enter(self, folder: str, path: str) -> str:
        """Where `cd` leads. After a symlink, `..` means one thing to the shell and another to the rest."""
        target = self.resolve(folder, path)
        spelled = os.path.normpath(os.path.join(folder, path))
        plain = [top + target[len(self.root) :] for top in self._spellings]
        if spelled not in plain or not os.path.isdir(target):
            raise NotUnderstood(f"{path} is not a plain folder of the worktree")
        return target

    def require_editable(self, folder: str, path: str) -> None:
        # Agents expand ~, open URLs and tidy odd spaces, each in its own way.
        if not path or not path.isprintable() or re.match(r"~|\w+:/", path) or path != path.strip():
            raise NotUnderstood(f"{path!r} is not a plain path")
        # Some drop `x/..` before they open a file, and some leave that to the system.
        tidied = os.path.normpath(os.path.join(folder, path))
        for target in {self.resolve(folder, path), self.resolve(folder, tidied)}:
            names = [*target[len(self.root) :].split("/"), *self._relative(tidied).split("/")]
            linked = any(f"{target}/".casefold().startswith(f"{t}/".casefold()) for t in self._settings())
            if linked or any(map(_PROTECTED.fullmatch, names)):
                raise NotUnderstood(f"{path} holds settings or hooks of git or of an agent")
            if os.path.isfile(target) and os.stat(target).st_nlink > 1:
                raise NotUnderstood(f"{path} is a hard link, perhaps to a file outside the worktree")

    def require_own_repository(self, folder: str) -> None:
        """Plain files can make a repository, whose config runs code when git so much as looks at it."""
        while folder != self.root:
            if any(os.path.lexists(os.path.join(folder, name)) for name in (".git", "HEAD")):
                raise NotUnderstood(f"git may find another repository in {self._relative(folder)}")
            folder = os.path.dirname(folder)
        found = Path(folder, ".git")
        if found.is_file():
            found = Path(folder, os.fsdecode(found.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n"))
        if os.path.realpath(found) != os.path.realpath(self.git_dir):
            raise NotUnderstood("the worktree's .git does not lead to the session's repository")

    def _relative(self, path: str) -> str:
        return path[len(self._top(path) or str(self.path)) + 1 :]

    def _settings(self) -> Iterator[str]:
        """Settings and hooks that are kept under a name of the project's own."""
        if self.hooks:
            yield os.path.realpath(self.path / self.hooks)
        for name in filter(_PROTECTED.fullmatch, os.listdir(self.root)):
            entries = [os.path.join(self.root, name)]
            with suppress(OSError):
                entries += [entry.path for entry in os.scandir(entries[0])]
            yield from map(os.path.realpath, filter(os.path.islink, entries))


def split_git(arguments: Words) -> tuple[list[str], list[str], Words]:
    """What comes after `git`: the folders of `-C`, its options that are not harmless, and the rest."""
    folders: list[str] = []
    others: list[str] = []
    while arguments and (option := arguments[0]).startswith("-"):
        takes_value = option in ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
        if option == "-C":
            folders += arguments[1:2]
        elif option not in _GIT_FLAGS:
            others.append(option)
        arguments = arguments[1 + takes_value :]
    return folders, others, arguments
