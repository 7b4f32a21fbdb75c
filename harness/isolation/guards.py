"""Guard rails: git settings and hooks that reach the agent's processes through their environment."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from harness.core.files import private_dir
from harness.git import config as gitconfig
from harness.git.config import Entry
from harness.project.repository import Repository
from harness.sessions.paths import isolation_files, shared_view
from harness.sessions.schema import Record

# Our hooks folder replaces the project's, so each of our hooks goes on to run the project's of that name.
# These are written even if the project lacks them, since it may install one in the middle of a run.
_HOOKS = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit"),
    *("prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge"),
    *("pre-push", "post-rewrite", "pre-auto-gc", "reference-transaction", "sendemail-validate"),
)
# `push --no-verify` skips the hook, so pushes are also sent to a transport that only refuses.
_TRANSPORT = "agents-may-not-push"
_HELPER = f"git-remote-{_TRANSPORT}"


def guard_config(repo: Repository, session: str) -> Path:
    return isolation_files(repo, session) / "guards/config"


def install_guards(repo: Repository, record: Record, worktree: Path, config: list[Entry]) -> None:
    """Write the run's guard rails. `config` is what is in force in the worktree."""
    folder = guard_config(repo, record.id).parent
    shutil.rmtree(folder, ignore_errors=True)
    hooks = private_dir(folder / "hooks")
    script = Path(__file__).with_name("hook.sh").read_text()

    def write_script(path: Path, name: str) -> None:
        values = {
            "name": name,
            "own_ref": f"refs/heads/{record.branch}",
            "our_hooks": hooks,
            "default_hooks": repo.common_dir / "hooks",
        }
        header = "".join(f"{key}={shlex.quote(str(value))}\n" for key, value in values.items())
        path.write_bytes(os.fsencode(f"#!/bin/sh\n{header}\n{script}"))
        path.chmod(0o700)

    for name in _HOOKS:
        write_script(hooks / name, name)
    for path in gitconfig.hooks_folder(config, worktree, repo.common_dir).glob("*"):
        if path.name in _HOOKS or path.suffix == ".sample":
            continue
        if os.path.isfile(path) and os.access(path, os.X_OK) and not path.suffix:  # a rarer hook
            write_script(hooks / path.name, path.name)
        else:  # a helper, which a hook may look for in the hooks folder
            (hooks / path.name).symlink_to(path)
    write_script(private_dir(folder / "bin") / _HELPER, "pre-push")

    settings = [("core.hooksPath", str(hooks)), ("gc.auto", "0"), ("maintenance.auto", "false")]
    guard_config(repo, record.id).write_bytes(gitconfig.render([*settings, *_push_rewrites(config)]))


def guarded_environment(repo: Repository, session: str, env: Mapping[str, str]) -> dict[str, str]:
    """`env`, with the guard rails applying to this repository's checkouts and to no other."""
    config = guard_config(repo, session)
    # The pattern `<dir>/` would match submodules too, and cloning one has to create a branch.
    patterns = [
        re.sub(r"[][*?\\]", r"\\\g<0>", str(git_dir)) + linked
        for git_dir in (repo.common_dir, shared_view(repo, session))
        for linked in ("", "/worktrees/*")
    ]
    # This is how `git -c` reaches its children. Unlike GIT_CONFIG_COUNT, it leaves the user's numbering
    # alone, and survives the agents that drop every variable with KEY in its name.
    includes = [f"{_quoted(f'includeIf.gitdir:{where}.path')}={_quoted(str(config))}" for where in patterns]
    guarded = dict(env)
    guarded["GIT_CONFIG_PARAMETERS"] = " ".join(filter(None, (env.get("GIT_CONFIG_PARAMETERS"), *includes)))
    guarded["PATH"] = f"{env.get('PATH') or os.defpath}:{config.parent / 'bin'}"
    # Our own git commands run without the user's GIT_CONFIG_COUNT, but the agent's should not.
    count = os.environ.get("GIT_CONFIG_COUNT", "")
    if count.isdecimal() and all(f"GIT_CONFIG_KEY_{n}" in env for n in range(int(count))):
        guarded.setdefault("GIT_CONFIG_COUNT", count)
    return guarded


def _push_rewrites(config: list[Entry]) -> list[Entry]:
    remotes = [(*key.rsplit(".", 1), value) for key, value in config if key.startswith("remote.")]
    urls = [value for _, name, value in remotes if name == "url"]
    # The longest prefix wins, so each remote is named in case the user has a rewrite for it.
    rewrites = [(f"url.{_TRANSPORT}::{url}.pushInsteadOf", url) for url in ("", *urls)]
    for remote, pushed in ((remote, value) for remote, name, value in remotes if name == "pushurl"):
        # git ignores pushInsteadOf for a pushurl. insteadOf works, unless it would rewrite a fetch URL too.
        if any(url.startswith(pushed) for url in urls):
            rewrites.append((f"{remote}.receivepack", _HELPER))
        else:
            rewrites.append((f"url.{_TRANSPORT}::{pushed}.insteadOf", pushed))
    return list(dict.fromkeys(rewrites))


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
