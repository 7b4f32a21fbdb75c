"""An emulated machine for containerd and a kubelet, which change the cgroups and sysctls where they run."""

import hashlib
import json
import shutil
from pathlib import Path

from tests.hosts.cluster import BIN, kubeconfig
from tests.hosts.kubelet import images
from tests.hosts.kubelet.images import run, unpack, with_dependencies, write

CACHE = BIN.parents[1] / "guest"
HERE, THERE = "10.77.0.1", "10.77.0.2"
IMAGE = "lab.test/session:1"

_INIT = Path(__file__).with_name("init")
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "cgroupDriver": "cgroupfs",
    "makeIPTablesUtilChains": False,
    "runtimeRequestTimeout": "10m",
    "resolvConf": "",
    # Only the API server shares its network.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
}
_BRIDGE = {"type": "bridge", "isGateway": True, "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}
_FILES = {
    "init": _INIT.read_text(),
    "etc/passwd": "root:x:0:0::/root:/busybox/sh\n",
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/resolv.conf": "",
    "etc/machine-id": "0" * 31 + "1\n",
    "etc/kubelet.json": json.dumps(_KUBELET),
    "etc/node.conf": kubeconfig("system:node:node1", HERE),
    "etc/cni/net.d/lab.conflist": json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [_BRIDGE]}),
    "etc/containerd/config.toml": """\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.test/pause:1"
cni.bin_dir = "/usr/lib/cni"
""",
}
_INITRAMFS = """\
#!/busybox sh
/busybox mount -t devtmpfs dev /dev
/busybox modprobe -a virtio_pci virtio_blk
/busybox mount -t ext4 /dev/vda /disk
exec /busybox switch_root /disk /init
"""


def build():
    """Unless it is built already, from the same recipe."""
    sources = [Path(file).read_text() for file in (__file__, images.__file__, _INIT)]
    recipe = hashlib.sha256(json.dumps([sources, images.DEPENDENCIES]).encode()).hexdigest()
    stamp = CACHE / "built"
    if stamp.exists() and stamp.read_text() == recipe:
        return
    print(f"building the guest in {CACHE}", flush=True)
    shutil.rmtree(CACHE, ignore_errors=True)
    CACHE.mkdir(parents=True)
    unpack(with_dependencies("qemu-system-x86"), CACHE / "qemu")
    root = CACHE / "root"
    _install_system(root)
    _make_initramfs(root, CACHE / "initramfs")
    _add_images(root)
    run("mkfs.ext4", "-q", "-d", root, CACHE / "disk", "6G")
    shutil.rmtree(root)
    print("importing its images", flush=True)
    console = run("unshare", "--net", *qemu("if=virtio"), text=True, errors="replace", timeout=1800)
    assert "the images are imported" in console, console
    stamp.write_text(recipe)


def qemu(drive="if=virtio,snapshot=on"):
    """The command that boots the guest, with its console on stdout. By default the disk does not change."""
    usr = CACHE / "qemu/usr"
    libraries = f"{usr}/lib/x86_64-linux-gnu:{usr.parent}/lib/x86_64-linux-gnu"
    return [
        *("env", "-i", f"LD_LIBRARY_PATH={libraries}", f"QEMU_MODULE_DIR={usr}/lib/x86_64-linux-gnu/qemu"),
        *(usr / "bin/qemu-system-x86_64", "-L", usr / "share/qemu", "-L", usr / "share/seabios"),
        *("-accel", "tcg,thread=multi", "-cpu", "qemu64", "-smp", "2", "-m", "3072"),
        *("-nodefaults", "-display", "none", "-no-reboot", "-serial", "file:/dev/stdout"),
        *("-kernel", CACHE / "vmlinuz", "-initrd", CACHE / "initrd"),
        *("-append", "console=ttyS0 quiet mitigations=off panic=-1"),
        *("-drive", f"file={CACHE}/disk,format=raw,{drive}"),
    ]


def session_image():
    """With this checkout's source as it is now."""
    base = json.loads((CACHE / "base.json").read_text())
    return images.archive(IMAGE, images.source_layer(CACHE / "image"), [base])


def _install_system(root):
    kernel = [name for name in with_dependencies("linux-image-cloud-amd64") if name.startswith("linux-image")]
    unpack([*with_dependencies("busybox-static containerd containernetworking-plugins mount"), *kernel], root)
    for folder in ("busybox", "dev", "proc", "run", "sys", "tmp", "var/log", "images"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for applet in run(root / "bin/busybox", "--list", text=True).split():
        (root / "busybox" / applet).symlink_to("/bin/busybox")
    (root / "var/run").symlink_to("/run")
    shutil.copy(BIN / "kubelet", root / "usr/bin")
    write(root, _FILES)


def _make_initramfs(root, folder):
    (modules,) = (root / "lib/modules").iterdir()
    busybox = root / "bin/busybox"
    shutil.move(root / f"boot/vmlinuz-{modules.name}", CACHE / "vmlinuz")
    write(folder, {"init": _INITRAMFS, "dev/empty": "", "disk/empty": ""})
    shutil.copy(busybox, folder)
    for part in ("kernel/drivers/virtio", "kernel/drivers/block"):
        shutil.copytree(modules / part, folder / modules.relative_to(root) / part)
    for base in (root, folder):
        run(busybox, "depmod", "-b", base, modules.name)
    names = run("find", ".", cwd=folder)
    (CACHE / "initrd").write_bytes(run(busybox, "cpio", "-o", "-H", "newc", input=names, cwd=folder))


def _add_images(root):
    pause = images.layer(root, "bin/busybox")
    sleep = ["/bin/busybox", "sleep", "inf"]
    (root / "images/pause.tar").write_bytes(images.archive("lab.test/pause:1", pause, entrypoint=sleep))
    base = images.base_layer(CACHE / "image")
    (root / "images/base.tar").write_bytes(images.archive("lab.test/base:1", base))
    (CACHE / "base.json").write_text(json.dumps(images.describe(base)))
