"""Two machines on one cable: `near` has the human, and `far` has a real sshd.

Each is a set of namespaces with its own network and its own user, so neither reaches anything else. The far
one has its own /tmp and processes too. To use it by hand: python -m tests.hosts.sshd NEW_FOLDER
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.hosts.namespaces import AGENTS, CHECKOUT, ENGINES, Namespaces
from tests.support import Checkout, eventually

SSHD = ENGINES / "debian/usr/sbin/sshd"
NEAR_ADDRESS, FAR_ADDRESS = "192.0.2.1", "192.0.2.2"
FAR_USER = 1000
SSH_CONFIG = f"Host box\nHostName {FAR_ADDRESS}\nPort 2222\nUser far\n"
CUT = f"ip neighbour replace {FAR_ADDRESS} lladdr 02:00:00:00:00:01 dev near"  # nobody has that address
MEND = f"ip route flush exact {FAR_ADDRESS}/32; ip neighbour flush dev near nud all"


class Sshd:
    """`home` is the human's. It gets a key, an ssh config, and `[hosts.box]` as its last table."""

    def __init__(self, folder, home, path, shell="/bin/sh"):
        self.folder = Path(folder)
        self.home = Checkout(self.folder / "far")
        """The far user's. It has the same path on both sides."""
        self._log = self.folder / "sshd.log"
        self._path = path
        self.near = self.far = self._sshd = None
        try:
            self._write_files(Checkout(home), shell)
            self._start()
        except BaseException:
            self.close()
            raise
        self.listener = self.far.listener
        """A socket on the far loopback, for `Model`."""

    def _write_files(self, human, shell):
        here = Checkout(self.folder)
        (human / ".ssh").mkdir(exist_ok=True)
        here.write("near.passwd", f"root:x:0:0::{human.path}:/bin/sh\n")  # ssh ignores $HOME
        here.write("far.passwd", f"far:x:{FAR_USER}:{FAR_USER}::{self.home.path}:{shell}\n")
        here.write("far.group", f"far:x:{FAR_USER}:\n")
        for key in (here / "host_key", human / ".ssh/id_ed25519"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        human.write(".ssh/config", SSH_CONFIG).chmod(0o600)
        human.write(".ssh/known_hosts", f"[{FAR_ADDRESS}]:2222 {here.read('host_key.pub')}")
        add_host(human.path, '[hosts.box]\nssh = "box"\n')

        self.home.write(".ssh/authorized_keys", human.read(".ssh/id_ed25519.pub"))
        programs = f"{self.home.path}/.local/bin:{AGENTS}:{self._path}"
        self.home.write(
            ".profile", f"export PATH={shlex.quote(programs)} LANG=C.UTF-8 GIT_CONFIG_NOSYSTEM=1\n"
        )
        (self.home / ".local/bin").mkdir(parents=True)
        (self.home / ".local/bin/gz-ia").symlink_to(Path(sys.executable).with_name("gz-ia"))
        here.write(
            "sshd_config",
            f"ListenAddress {FAR_ADDRESS}:2222\nHostKey {here / 'host_key'}\nPidFile none\nUsePAM no\n"
            "StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nAcceptEnv *\n",
        )

    def _start(self):
        folder = shlex.quote(str(self.folder))
        self.near = Namespaces(f"mount --bind {folder}/near.passwd /etc/passwd")
        seen = [
            self.folder,
            CHECKOUT,
            sys.prefix,
            sys.base_prefix,
            AGENTS.parent,
            ENGINES,
            *self._path.split(":"),
        ]
        mounts = [f"mkdir {folder}/tmp", f"mount -t tmpfs tmpfs {folder}/tmp"]
        for path in (shlex.quote(str(path)) for path in seen if Path(path).is_relative_to("/tmp")):
            mounts += [f"mkdir -p {folder}/tmp/{path[5:]}", f"mount --bind {path} {folder}/tmp/{path[5:]}"]
        mounts += [
            f"mount --move {folder}/tmp /tmp",  # the sandbox of Codex fails if /tmp has a second path
            f"mount --bind {folder}/far.passwd /etc/passwd",
            f"mount --bind {folder}/far.group /etc/group",
            "mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts",
            "mount --bind /dev/pts/ptmx /dev/ptmx",
        ]
        self.far = Namespaces("\n".join(mounts), inside=self.near, own_processes=True)
        self.near.shell(f"ip link add near type veth peer name far netns {self.far.pid}")
        self.near.shell(f"ip address add {NEAR_ADDRESS}/24 dev near; ip link set near up")
        self.far.shell(f"ip address add {FAR_ADDRESS}/24 dev far; ip link set far up")

        libraries = ":".join(map(str, (ENGINES / "debian/usr/lib").glob("*-linux-*")))
        sshd = [f"LD_LIBRARY_PATH={libraries}", SSHD, "-D", "-e", "-f", self.folder / "sshd_config"]
        with self._log.open("w") as log:
            argv = [*self.far.enter, "unshare", f"--map-user={FAR_USER}", f"--map-group={FAR_USER}"]
            self._sshd = subprocess.Popen([*argv, "env", "-i", *sshd], stdin=subprocess.DEVNULL, stderr=log)
        eventually(lambda: "listening" in self._log.read_text() or self._sshd.poll() is not None, "sshd")
        assert self._sshd.poll() is None, self._log.read_text()

    def run(self, *args, check=True, stdin=""):
        """Run a command as the far user, in their home and with their profile. It needs no link."""
        user = ["unshare", f"--map-user={FAR_USER}", f"--map-group={FAR_USER}", f"--wd={self.home.path}"]
        login = ["env", "-i", f"HOME={self.home.path}", "/bin/sh", "-c", '. ~/.profile; exec "$@"', "sh"]
        argv = [*self.far.enter, *user, *login, *map(str, args)]
        result = subprocess.run(argv, input=stdin, capture_output=True, text=True)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def export(self, variables):
        """Set variables in the far user's profile."""
        lines = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items())
        self.home.write(".profile", self.home.read(".profile") + lines)

    def cut(self, *, silently=True):
        """Packets vanish, and ssh gives up after ten seconds. If not `silently`, it fails at once."""
        if silently:
            self.near.shell(CUT)
            return
        self.near.shell(f"ip route replace unreachable {FAR_ADDRESS}")
        self.near.end("ssh")

    def mend(self):
        self.near.shell(MEND)

    @property
    def connections(self):
        """How many logins sshd has accepted."""
        return self._log.read_text().count("Accepted publickey")

    def close(self):
        if self.near:
            self.near.end("ssh")  # which removes its socket
        for side in (self.far, self.near):
            if side:
                side.close()
        if self._sshd:
            self._sshd.wait()


def add_host(home, table):
    path = Path(home, ".config/gz-ia/config.toml")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(f"\n{table}")


def main(folder, *command):
    """A shell, or the command, on the near machine, with a scratch home. Both machines end with it."""
    folder = Path(folder).resolve()
    home = Checkout(folder / "home")
    home.write(".gitconfig", "[user]\nname = Test User\nemail = test@example.com\n")
    tools = dict.fromkeys(str(Path(shutil.which(name)).parent) for name in ("git", "ssh", "sh", "ip"))
    path = ":".join([str(Path(sys.executable).parent), *tools])
    sshd = Sshd(folder / "box", home.path, path)
    scripts = Checkout(folder / "bin")
    scripts.script("cut-link", CUT)
    scripts.script("mend-link", MEND)
    env = {"HOME": str(home.path), "PATH": f"{scripts.path}:{path}", "LANG": "C.UTF-8"}
    env["TERM"] = os.environ.get("TERM", "dumb")
    try:
        return subprocess.run([*sshd.near.enter, *(command or ["bash"])], cwd=home.path, env=env).returncode
    finally:
        sshd.close()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
