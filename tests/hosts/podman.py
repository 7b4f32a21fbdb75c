"""Real podman, run by a user who is not root, with an image that holds this checkout's source.

The image has two parts, both kept with the engines. scripts/install-engines builds the Containerfile once,
by running this module. The first test after each change to the source adds a thin layer to that.
"""

import fcntl
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.hosts.namespaces import CHECKOUT, ENGINES, Namespaces
from tests.support import Checkout

BUILT = ENGINES / "image.installed"
PACKAGES = ("harness", "drivers", "orchy")
FILES = ("Containerfile", ".dockerignore", "README.md", "pyproject.toml")
USER = 1000
BUILD = ("build", "--layers=false", "--network=host", "--pull=never")
# The user may not enter the folders around the engines and the test's files, so they are mounted here.
ROOT = "/run/jail"
IMAGES = f"{ROOT}/engines/images"
CONTAINERS_CONF = f"""\
[containers]
netns = "host"
default_sysctls = []
init_path = "{ROOT}/engines/debian/usr/bin/catatonit"
[network]
network_backend = "netavark"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
"""
SOURCE_LAYER = f"""\
FROM localhost/gz-ia
USER root
COPY . /tmp/source
RUN cd /opt/gz-ia/lib/*/site-packages && rm -r {" ".join(PACKAGES)} && mv /tmp/source/* . \\
    && /opt/gz-ia/bin/python -m compileall -q -j0 {" ".join(PACKAGES)}
USER 1000
"""


def _prepare(folder, *, store):
    """The script that makes podman's user and mounts, and the prefix that runs a program as that user."""
    files = Checkout(folder)
    files.write("passwd", f"root:x:0:0::/root:/bin/sh\njail:x:{USER}:{USER}::{ROOT}/files/home:/bin/sh\n")
    files.write("subuid", "jail:100000:65536\n" if os.geteuid() == 0 else "jail:1001:64535\n")
    files.write("resolv.conf", Path("/etc/resolv.conf").read_text())
    files.write("containers.conf", CONTAINERS_CONF)
    shared = "" if store == IMAGES else f'additionalimagestores = ["{IMAGES}"]'
    settings = Checkout(folder / "home/.config/containers")
    settings.write(
        "storage.conf", f'[storage]\ndriver = "overlay"\ngraphroot = "{store}"\n[storage.options]\n{shared}\n'
    )
    settings.write("policy.json", '{"default": [{"type": "insecureAcceptAnything"}]}')
    setup = f"""\
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir -p {ROOT}/engines {ROOT}/files {ROOT}/run {ROOT}/etc
mount --bind {shlex.quote(str(ENGINES))} {ROOT}/engines
mount --bind {shlex.quote(str(folder))} {ROOT}/files
cd {ROOT}/files
cp passwd subuid resolv.conf ../etc
cp subuid ../etc/subgid
mkdir -p {IMAGES} tmp
chown -R {USER}:{USER} home tmp ../run
chown {USER}:{USER} {IMAGES}
chmod 755 .
mount -t overlay -o lowerdir={ROOT}/etc:/etc overlay /etc
# runc looks for this where it was installed.
seccomp={ROOT}/engines/podman/lib/libseccomp.so.2
[ ! -e $seccomp ] || mount --bind $seccomp /usr/lib/"$(uname -m)"-linux-gnu/libseccomp.so.2
mount --make-rshared /
"""
    variables = {
        "HOME": f"{ROOT}/files/home",
        "PATH": f"{ROOT}/engines/podman/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin",
        "TMPDIR": f"{ROOT}/files/tmp",
        "XDG_RUNTIME_DIR": f"{ROOT}/run",
        "CONTAINERS_CONF": f"{ROOT}/files/containers.conf",
        "PODMAN_IGNORE_CGROUPSV1_WARNING": "1",
    }
    user = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups", "env", f"--chdir={ROOT}/files"]
    return setup, [*user, *(f"{name}={value}" for name, value in variables.items())]


class Podman:
    """Its containers share a network that has only loopback, and `listener` is on it, for `Model`."""

    def __init__(self, folder, store=f"{ROOT}/files/home/store"):
        setup, user = _prepare(Path(folder), store=store)
        self._namespaces = Namespaces(setup, many_users=True)
        self.listener = self._namespaces.listener
        self.argv = [*self._namespaces.enter, *user, "podman"]

    def podman(self, *args, check=True, stdin=""):
        result = subprocess.run([*self.argv, *map(str, args)], input=stdin, capture_output=True, text=True)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def containers(self):
        return self.podman("ps", "--all", "--format={{.Names}}").stdout.split()

    def close(self):
        self.podman("rm", "--all", "--force", "--time=0", check=False)
        self._namespaces.end()
        self._namespaces.shell(f"rm -rf {ROOT}/files/home {ROOT}/files/tmp")  # they are another user's
        self._namespaces.close()


def current_image():
    """The name of the image with the source as it is now."""
    source = {
        str(path.relative_to(CHECKOUT)): path.read_bytes()
        for package in PACKAGES
        for path in sorted((CHECKOUT / package).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    tag = hashlib.sha256(repr((BUILT.read_text(), SOURCE_LAYER, source)).encode()).hexdigest()[:16]
    image, stamp = f"localhost/gz-ia:{tag}", ENGINES / "sources" / tag
    with BUILT.open() as lock, tempfile.TemporaryDirectory() as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            files = Checkout(folder)
            for name, content in source.items():
                files.write(f"source/{name}", content).chmod((CHECKOUT / name).stat().st_mode | 0o044)
            files.write("Containerfile", SOURCE_LAYER)
            builder = Podman(folder, IMAGES)
            try:
                builder.podman(*BUILD, "-t", image, "-f", "Containerfile", "source")
            finally:
                builder.close()
            Checkout(stamp.parent).write(tag, "")
    return image


def build(agent):
    """Build the Containerfile as `gz-ia`, on the base of scripts/install-engines. This has the network."""
    with tempfile.TemporaryDirectory() as folder:
        setup, user = _prepare(Path(folder), store=IMAGES)
        podman = shlex.join([*user, "podman"])
        trust = [f"--change=ENV={name}=/opt/ca.crt" for name in ("PIP_CERT", "NODE_EXTRA_CA_CERTS")]
        script = f"""\
rm -rf {shlex.join(str(ENGINES / name) for name in ("images", "sources"))}
{setup}
trap 'rm -rf home tmp' EXIT
mkdir ../checkout
cp -R {shlex.join(str(CHECKOUT / name) for name in (*FILES, *PACKAGES))} ../checkout
chmod -R a+rX ../checkout
{podman} import --quiet {shlex.join(trust)} ../engines/base.tar localhost/base
{podman} {shlex.join(BUILD)} -t localhost/gz-ia --build-arg BASE=localhost/base \\
    --build-arg AGENT={shlex.quote(agent)} ../checkout
"""
        root = [] if os.geteuid() == 0 else ["--map-root-user", "--map-auto"]
        alone = ["unshare", *root, "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        return subprocess.run([*alone, "sh", "-ec", script]).returncode


if __name__ == "__main__":
    sys.exit(build(*sys.argv[1:]))
