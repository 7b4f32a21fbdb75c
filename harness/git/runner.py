"""Start git with explicit directories, a scrubbed environment, no hooks and a time limit."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.core.disks import name_full_disk
from harness.core.errors import HarnessError

MINIMUM_VERSION = (2, 38)  # the first with `merge-tree --write-tree`

# Inherited from a hook or an alias, these override `-C` and aim git at another repository or index.
_REDIRECTING = frozenset(
    f"GIT_{name}"
    for name in (
        *("ALTERNATE_OBJECT_DIRECTORIES", "COMMON_DIR", "CONFIG", "CONFIG_COUNT", "CONFIG_PARAMETERS"),
        *("DIR", "GRAFT_FILE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "INTERNAL_SUPER_PREFIX", "NAMESPACE"),
        *("NO_REPLACE_OBJECTS", "OBJECT_DIRECTORY", "PREFIX", "REPLACE_REF_BASE", "SHALLOW_FILE"),
        *("WORK_TREE", "GLOB_PATHSPECS", "ICASE_PATHSPECS", "LITERAL_PATHSPECS", "NOGLOB_PATHSPECS"),
        "DIFF_OPTS",
    )
)
_SETTINGS = ("core.fsmonitor=false", "core.splitIndex=false", "gc.auto=0", "maintenance.auto=false")
_NO_HOOKS = "core.hooksPath=/dev/null"

Result = subprocess.CompletedProcess[bytes]


class GitError(HarnessError):
    def __init__(self, command: str, stderr: bytes, places: Sequence[Path] = ()) -> None:
        """`places` are where git may have been writing."""
        self.stderr = os.fsdecode(stderr).strip()
        reason = self.stderr or "it gave no reason"
        super().__init__("git", f"git {command} failed: {reason}", "check the set-up: gz-ia doctor")
        name_full_disk(self, places)  # now, because a rollback will make room again


def clean_environment() -> dict[str, str]:
    """Our environment, less whatever would aim git elsewhere. Every child process starts from this."""
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING}


@dataclass(frozen=True)
class Git:
    """Runs git in `cwd`, which is the work tree of `git_dir`. Without `git_dir`, git looks for one."""

    cwd: Path
    git_dir: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    lock: int | None = None
    """A lock for git to inherit, so that it stays held if we are killed and git goes on."""
    inherits_git_variables: bool = True
    """If False, git gets none of our `GIT_*` variables, not even the harmless ones."""

    def with_env(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})

    def with_settings(self, *settings: str) -> "Git":
        return replace(self, settings=self.settings + settings)

    def with_index(self, index: Path) -> "Git":
        return self.with_env(GIT_INDEX_FILE=str(index))

    def command_line(self, *args: str, hooks: bool = False) -> tuple[list[str], dict[str, str]]:
        """The arguments and the environment that git is started with."""
        argv = ["git"]
        for setting in (*_SETTINGS, *(() if hooks else (_NO_HOOKS,)), *self.settings):
            argv += ["-c", setting]
        if self.git_dir:
            argv += [f"--git-dir={self.git_dir}", f"--work-tree={self.cwd}"]
        inherited = clean_environment()
        if not self.inherits_git_variables:
            inherited = {name: value for name, value in inherited.items() if not name.startswith("GIT_")}
        # We read some of git's messages, so they must be in English. A hook keeps the user's language.
        language = {} if hooks else {"LANGUAGE": "en"}
        return [*argv, *args], {**inherited, "GIT_OPTIONAL_LOCKS": "0", **language, **self.env}

    def run(
        self, *args: str, stdin: bytes = b"", check: bool = True, hooks: bool = False, patient: bool = False
    ) -> Result:
        """`patient` lifts the time limit, for steps that write files or may wait for a person."""
        argv, env = self.command_line(*args, hooks=hooks)
        command = next(word for word in args if not word.startswith("-"))
        try:
            result = subprocess.run(
                argv,
                cwd=self.cwd,
                env=env,
                input=stdin,
                capture_output=True,
                timeout=None if patient else time_limit(),
                pass_fds=() if self.lock is None else (self.lock,),
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise HarnessError("git_missing", "git is not installed", "install git 2.38 or newer") from error
        except subprocess.TimeoutExpired as error:
            raise HarnessError(
                "git_timeout",
                f"git {command} did not finish within {error.timeout:g} s in {self.cwd}",
                "look there for a named pipe, or a file system that hangs",
                "to allow more seconds, set GZ_IA_GIT_TIMEOUT",
            ) from error
        if check and result.returncode:
            moved = (self.env.get(name) for name in ("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"))
            places = [Path(place) for place in (self.cwd, self.git_dir, *moved) if place]
            raise GitError(command, result.stderr, places)
        return result

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin).stdout).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """The output, or None if git says no."""
        result = self.run(*args, check=False)
        return None if result.returncode else os.fsdecode(result.stdout).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return split_nul(self.run(*args, stdin=stdin).stdout)

    def config(self, pattern: str, *options: str) -> list[tuple[str, str]]:
        """The keys that match a regular expression, with their values, in the order that git reads them."""
        found = self.maybe("config", "-z", *options, "--get-regexp", pattern) or ""
        return [(key, value) for key, _, value in (item.partition("\n") for item in found.split("\0")[:-1])]


def split_nul(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join_nul(fields: Sequence[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


def alternates(*stores: Path) -> str:
    """The text of an `objects/info/alternates` file."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
    return "".join(f'"{s.translate(escapes)}"\n' if "\n" in s else f"{s}\n" for s in map(str, stores))


def time_limit() -> float:
    from harness.core.text import parse_duration

    return parse_duration(os.environ.get("GZ_IA_GIT_TIMEOUT") or "120")


def require_version() -> str:
    """The installed git's version, if it is new enough."""
    version = Git(Path("/")).text("version").removeprefix("git version ")
    if tuple(int(part) for part in re.findall(r"\d+", version)[:2]) < MINIMUM_VERSION:
        raise HarnessError(
            "git_too_old",
            f"git {version} is too old: gz-ia needs 2.38 or newer to merge without touching your files",
            "upgrade git: https://git-scm.com/downloads",
        )
    return version
