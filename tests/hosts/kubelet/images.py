"""The guest's container images, made from Debian's packages with no registry and no engine."""

import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[3]
PROGRAMS = "bubblewrap coreutils dash git grep libc-bin ncurses-base procps python3 sed tmux"
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
UNUSED = "usr/share/doc usr/share/locale usr/share/man usr/share/perl usr/lib/*/perl usr/lib/*/gconv"
FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nagent:x:1000:1000::/home/agent:/bin/sh\n",
    "etc/group": "root:x:0:\nagent:x:1000:\n",
    "home/agent/settings": "from the image\n",
    "usr/lib/python3/dist-packages/gz-ia.pth": "/opt/dependencies\n/opt/gz-ia\n",
    "usr/local/bin/gz-ia": "#!/usr/bin/python3\nfrom harness.__main__ import main\nmain()\n",
}


def run(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, **options).stdout


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755 if text.startswith("#!") else 0o644)


def with_dependencies(packages):
    nothing_installed = ["-o", "Dir::State::status=/dev/null", "--no-install-recommends"]
    plan = run("apt-get", "--simulate", *nothing_installed, "install", *packages.split(), text=True)
    return [line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")]


def unpack(packages, root):
    """Without installing them, so that none of their scripts or services runs on this machine."""
    downloads = root.with_name("downloads")
    downloads.mkdir()
    run("apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", *packages, cwd=downloads)
    for package in downloads.iterdir():
        run("dpkg", "--extract", package, root)
    shutil.rmtree(downloads)
    for pattern in UNUSED.split():
        for folder in root.glob(pattern):
            shutil.rmtree(folder)


def base_layer(root):
    """All of the session image but gz-ia's own source."""
    unpack(with_dependencies(PROGRAMS), root)
    write(root, FILES)
    (root / "tmp").mkdir(exist_ok=True)
    (root / "tmp").chmod(0o1777)
    _install(root, "opt/dependencies", "--python-version=3.11", "--only-binary=:all:", *DEPENDENCIES)
    _compile(root, "usr/lib/python3.11")
    return layer(root, ".")


def source_layer(root):
    shutil.rmtree(root / "opt/gz-ia", ignore_errors=True)
    _install(root, "opt/gz-ia", "--no-deps", "--no-build-isolation", ROOT)
    return layer(root, "opt/gz-ia")


def _install(root, folder, *args):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*pip, "--root-user-action=ignore", "--no-warn-conflicts", "--no-compile", "-t", root / folder, *args)
    _compile(root, folder)


def _compile(root, folder):
    run(shutil.which("chroot"), root, "/usr/bin/python3", "-m", "compileall", "-q", f"/{folder}", env={})


def layer(root, folder):
    return run("tar", "--create", "--numeric-owner", "--directory", root, folder)


def describe(blob, kind="layer.v1.tar"):
    digest = f"sha256:{hashlib.sha256(blob).hexdigest()}"
    return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest, "size": len(blob)}


def archive(name, top, below=(), entrypoint=()):
    """An OCI archive. `below` describes the layers under `top`, which the guest must already have."""
    layers = [*below, describe(top)]
    config = _json(
        architecture="amd64",
        os="linux",
        config={"Entrypoint": entrypoint, "Env": ["PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"]},
        rootfs={"type": "layers", "diff_ids": [layer["digest"] for layer in layers]},
    )
    manifest = _json(schemaVersion=2, config=describe(config, "config.v1+json"), layers=layers)
    named = {**describe(manifest, "manifest.v1+json"), "annotations": {"io.containerd.image.name": name}}
    files = {
        "oci-layout": _json(imageLayoutVersion="1.0.0"),
        "index.json": _json(schemaVersion=2, manifests=[named]),
        **{f"blobs/sha256/{hashlib.sha256(blob).hexdigest()}": blob for blob in (top, config, manifest)},
    }
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as tar:
        for path, content in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return output.getvalue()


def _json(**fields):
    return json.dumps(fields).encode()
