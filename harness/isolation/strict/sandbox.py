"""One strict sandbox: its files, its variables and its network."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from drivers.strict import PLACEHOLDER, Needs
from harness.core.errors import InputError
from harness.core.files import delete_folder, private_dir, user_config_dir, user_state_dir
from harness.core.secrets import SHORTEST
from harness.git import config as gitconfig
from harness.git.runner import Git
from harness.isolation.bubblewrap import ENTER, sandboxed_command
from harness.isolation.leaks.git_commands import hook_folders
from harness.isolation.mounts import git_dirs_in, working_copies
from harness.isolation.strict import registries
from harness.isolation.strict.hosts import HostPolicy
from harness.isolation.strict.network import PROXY_PORT, Network
from harness.isolation.strict.programs import show_programs, uv_pythons
from harness.isolation.strict.view import View
from harness.isolation.strict.without_keys import CERTIFICATES, allowed_variables, git_settings, settings_file
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import sandbox_git_dir, shared_view
from harness.sessions.socket_folder import runtime_dir

_OUR_FOLDER = Path("/run/gz-ia")
_INSIDE = (sys.executable, "-I", "-S", str(Path(__file__).with_name("inside.py")))
_SHARED_GIT = ("objects", "lfs/objects", "git-crypt")
_PROXY_VARIABLES = {
    **dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{PROXY_PORT}"),
    "no_proxy": "127.0.0.1,localhost,::1",
}


def readable_folders(repo: Repository) -> list[Path]:
    """What `[strict] read` adds."""
    folders = [repo.checkout / os.path.expanduser(name) for name in load_config(repo).strict.read]
    for folder in folders:
        if Path.home().resolve().is_relative_to(folder.resolve()) or folder.resolve() == repo.checkout:
            raise InputError(
                "config",
                f"[strict] read names {folder}, which holds all that the strict sandbox is there to hide",
                "name the folders in it that the agent needs, or use: --sandbox repo",
            )
    return folders


class StrictSandbox:
    """Add to `view`, and then ask for a `command`. `git` is the worktree's; `folder` becomes ours."""

    def __init__(
        self,
        repo: Repository,
        git: Git,
        folder: Path,
        policy: HostPolicy,
        needs: Needs,
        ports: Sequence[int],
        *,
        writable: bool,
    ) -> None:
        assert git.git_dir
        self._repo, self._git, self._admin, self._folder, self._needs = repo, git, git.git_dir, folder, needs
        self._home = Path.home().resolve()
        delete_folder(folder)
        policy.unneeded, policy.unneeded_once = needs.unneeded_hosts, set(needs.unneeded_once)
        self.network = Network(private_dir(folder) / "network.sock", policy, needs, ports)
        copies = [path.resolve() for path in working_copies(repo, git.cwd)]
        self._private = [path for path in copies if not self._home.is_relative_to(path)]
        self.view = view = View()
        view.hide(*self._private, user_config_dir(), user_state_dir(), runtime_dir())
        view.scratch(repo.checkout)
        view.bind(folder, _OUR_FOLDER)
        view.show(*readable_folders(repo), git.cwd)
        worktree = git.cwd.resolve()
        view.bind(worktree, worktree, writable=writable)
        if not (worktree / ".git").is_symlink():
            view.show(worktree / ".git")
        self._add_tool_settings()
        for name, source in needs.settings.items():
            if isinstance(source, Path) and source.is_dir():
                view.show_with_targets(source)
                if source != Path.home() / name:
                    view.bind(source, self._home / name)
            elif isinstance(source, dict) or source.is_file():
                self._copy_in(self._home / name, settings_file(name, source))
        for path in (
            *(each / "config" for each in git_dirs_in(self._admin / "modules")),
            self._admin / "config.worktree",
        ):
            self._cover_git_config(path)

    def use_private_git(self, session: str) -> None:
        """The sandbox's own git directory, as in the `repo` sandbox, but without any record or log."""
        repo, view, modules = self._repo, self.view, self._admin / "modules"
        view.bind(sandbox_git_dir(repo, session), repo.common_dir, writable=True)
        view.scratch(repo.state)
        for name in (*_SHARED_GIT, f"worktrees/{self._admin.name}/git-crypt"):
            view.bind(repo.common_dir / name, shared_view(repo, session) / name)
        modules.mkdir(exist_ok=True)
        view.bind(modules, modules, writable=True)
        view.show(*git_dirs_in(modules))
        view.show(repo.common_dir / "hooks")

    def use_shared_git(self) -> None:
        """The history, read-only. The config and the hooks are copies, since installers write to them."""
        common, view = self._repo.common_dir, self.view
        view.scratch(common)
        names = ("git-crypt", "refs", "packed-refs", "reftable", "HEAD", "info", "shallow")
        view.show(self._admin, *(common / name for name in names))
        if (common / "lfs/objects").is_dir():
            # Git LFS writes to its store even for a diff. It finds the real one beside an alternate.
            for name in ("objects", "lfs/objects"):
                view.bind(common / name, common / "shared" / name)
            self._copy_in(common / "objects/info/alternates", os.fsencode(f"{common}/shared/objects\n"))
        else:
            view.show(common / "objects")
        self._copy_in(
            common / "config", gitconfig.render(git_settings(gitconfig.in_force(self._git, "local")))
        )
        for hook in filter(Path.is_file, (common / "hooks").glob("*")):
            if hook.suffix != ".sample":
                self._copy_in(common / "hooks" / hook.name, hook.read_bytes()).chmod(
                    hook.stat().st_mode | 0o400
                )

    def keep(self, folder: Path, seen_at: Path) -> None:
        """A writable folder of ours, at a path in the fresh home."""
        inside = seen_at.relative_to(Path.home()) if seen_at.is_relative_to(Path.home()) else seen_at
        self.view.bind(private_dir(folder), self._home / inside, writable=True)

    def environment(self, env: Mapping[str, str], named: Iterable[str] = ()) -> dict[str, str]:
        """Filter before bubblewrap starts. What it unsets stays readable in /proc/1/environ."""
        allowed = allowed_variables(env, self._needs.variables, (*load_config(self._repo).strict.env, *named))
        ours = {**_PROXY_VARIABLES, **{name.upper(): value for name, value in _PROXY_VARIABLES.items()}}
        ours |= {"HOME": str(Path.home()), "NODE_USE_ENV_PROXY": "1", "GIT_CONFIG_NOSYSTEM": "1"}
        if uv_pythons().is_dir():
            ours["UV_PYTHON_INSTALL_DIR"] = str(uv_pythons())
        return {
            name: self._without_key(value) for name, value in {**allowed, **ours, **self._needs.env}.items()
        }

    def command(self, cwd: Path, argv: Sequence[str]) -> list[str]:
        show_programs(self.view, self._private, os.get_exec_path(), argv[0])
        inside = [*_INSIDE, str(_OUR_FOLDER), ",".join(map(str, self.network.ports)), *ENTER, *argv]
        return sandboxed_command(self.view.arguments(), cwd, inside)

    def _add_tool_settings(self) -> None:
        """git's, pip's and npm's."""
        home, view, common = self._home, self.view, self._repo.common_dir
        users = git_settings(gitconfig.in_force(self._git, "system", "global"))
        self._copy_in(home / ".gitconfig", gitconfig.render(users))
        for name, key in (("ignore", "core.excludesfile"), ("attributes", "core.attributesfile")):
            view.bind(user_config_dir().with_name("git") / name, home / ".config/git" / name)
            view.show(*_absolute(dict(users).get(key)))
        for folder in hook_folders(self._repo):
            if folder != common / "hooks":
                view.show_with_targets(folder)
        view.show(*(link.resolve() for link in (common / "hooks").glob("*") if link.is_symlink()))
        view.show(*_borrowed_objects(self._repo))
        pip, npm = registries.pip_settings(), registries.npm_settings()
        for name, start, table in ((".config/pip/pip.conf", "[global]\n", pip), (".npmrc", "", npm)):
            if table:
                lines = "".join(f"{key}={value}\n" for key, value in table.items())
                self._copy_in(home / name, os.fsencode(start + lines))
        view.show(*_absolute(pip.get("cert"), npm.get("cafile"), *map(os.environ.get, CERTIFICATES)))

    def _cover_git_config(self, path: Path) -> None:
        if path.is_file() and path.resolve() == path:  # an agent may have made it
            listed = Git(Path("/")).run("config", "--file", str(path), "--list", "-z", check=False).stdout
            entries = gitconfig.parse(filter(None, os.fsdecode(listed).split("\0")))
            cover = self._folder / os.urandom(4).hex()
            cover.write_bytes(gitconfig.render(git_settings(entries)))
            self.view.bind(cover, path)

    def _copy_in(self, path: Path, content: bytes) -> Path:
        copy = self._folder / "files" / path.relative_to("/")
        private_dir(copy.parent)
        copy.write_bytes(os.fsencode(self._without_key(os.fsdecode(content))))
        return copy

    def _without_key(self, text: str) -> str:
        key = self._needs.key or ""
        return text.replace(key, PLACEHOLDER) if len(key) >= SHORTEST else text


def export_mounts(repo: Repository, session: str) -> list[str]:
    """For reading the sandbox's git directory, whose config can make git run the agent's code."""
    view, git_dir = View(), sandbox_git_dir(repo, session)
    show_programs(view, (), [], shutil.which("git"))
    view.hide(repo.checkout)
    view.show(repo.common_dir / "objects", *_borrowed_objects(repo))
    view.bind(git_dir, git_dir, writable=True)
    return view.arguments()


def _borrowed_objects(repo: Repository) -> list[Path]:
    """The object stores that `git clone --reference` made the repository depend on."""
    listed = repo.common_dir / "objects/info/alternates"
    lines = os.fsdecode(listed.read_bytes()).splitlines() if listed.is_file() else []
    return [repo.common_dir / "objects" / line for line in lines if line]


def _absolute(*names: str | None) -> list[Path]:
    return [path for name in names if name and (path := Path(os.path.expanduser(name))).is_absolute()]
