"""A real Kubernetes API server and scheduler, in a network namespace of their own, and never a kubelet.

So a pod is accepted and placed but does not run, and a test writes the status that a kubelet would.
"""

import json
import os
import shlex
import subprocess
import uuid
from pathlib import Path

import pytest

from harness.hosts.kubernetes import Kubernetes
from harness.project.settings import HostSettings
from tests.agents.network import Network, NoNamespace
from tests.hosts.conftest import start_inside
from tests.support import Checkout, eventually

# Looked up on import, before a test's environment is sealed.
BIN = Path(os.environ.get("GZ_IA_TEST_KUBERNETES") or Path.home() / ".cache/gz-ia/kubernetes", "env/bin")
PORT = 6443
# Each user's token is their name.
USERS = {"admin": "system:masters", "developer": "developers", "system:node:node1": "system:nodes"}
RIGHTS = {"pods": ["create", "get", "list", "delete"], "pods/exec": ["create"]}


def kubeconfig(user, address="127.0.0.1", port=PORT):
    cluster = {"server": f"https://{address}:{port}", "insecure-skip-tls-verify": True}
    return json.dumps(
        {
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "user", "user": {"token": user}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "user"}}],
            "current-context": "lab",
        }
    )


class Cluster:
    """`enter` is the command prefix that leads into its network namespace."""

    def __init__(self, folder, enter):
        self.folder, self.enter, self.processes = folder, enter, []

    def start(self, address="127.0.0.1"):
        (self.folder / "admin.conf").write_text(kubeconfig("admin"))
        (self.folder / "tokens.csv").write_text("".join(f"{u},{u},{u},{g}\n" for u, g in USERS.items()))
        subprocess.run(["openssl", "genrsa", "-out", self.folder / "sa.key"], check=True, capture_output=True)
        self.spawn("etcd", "--data-dir=etcd")
        server = self.spawn(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={address}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=Node,RBAC",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            "--service-account-issuer=https://lab.test",
            "--kubelet-preferred-address-types=InternalIP",
        )

        def ready():
            assert server.poll() is None, (self.folder / "kube-apiserver.log").read_text()[-2000:]
            return self.kubectl("get", "--raw=/readyz", check=False) == "ok"

        eventually(ready, "the API server", 180)
        self.control("kube-scheduler")

    def control(self, program, *args):
        self.spawn(program, "--kubeconfig=admin.conf", "--leader-elect=false", "--secure-port=0", *args)

    def spawn(self, program, *args, env=None):
        with open(self.folder / f"{Path(program).name}.log", "w") as log:
            argv = [*self.enter, BIN / program, *args]
            options = {"cwd": self.folder, "env": {**self._environment(), **(env or {})}}
            self.processes.append(subprocess.Popen(argv, stdout=log, stderr=log, **options))
        return self.processes[-1]

    def kubectl(self, *args, stdin="", check=True):
        """As the administrator."""
        argv = [*self.enter, BIN / "kubectl", f"--kubeconfig={self.folder}/admin.conf", *args]
        result = subprocess.run(argv, input=stdin, env=self._environment(), capture_output=True, text=True)
        assert not (check and result.returncode), result.stderr
        return result.stdout

    def create(self, *objects):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.kubectl("create", "--validate=false", "--filename=-", stdin=listed)

    def _environment(self):
        return {"HOME": str(self.folder), "PATH": os.environ["PATH"]}


class Fleet:
    """A new namespace that enforces `restricted`, for a user with only the rights that the manual lists."""

    def __init__(self, cluster, home):
        self.cluster, self.home, self.namespace = cluster, home, f"agents-{uuid.uuid4().hex[:8]}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        rules = [{"apiGroups": [""], "resources": [name], "verbs": verbs} for name, verbs in RIGHTS.items()]
        rbac = "rbac.authorization.k8s.io/v1"
        binding = {
            "roleRef": {"kind": "Role", "name": "gz-ia"},
            "subjects": [{"kind": "User", "name": "developer"}],
        }
        cluster.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace, "labels": labels}},
            self.object("ServiceAccount", "default"),
            self.object("Role", "gz-ia", apiVersion=rbac, rules=rules),
            self.object("RoleBinding", "gz-ia", apiVersion=rbac, **binding),
        )
        (home / ".kube").mkdir()
        (home / ".kube/config").write_text(kubeconfig("developer"))

    def object(self, kind, name, **fields):
        metadata = {"name": name, "namespace": self.namespace}
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}

    def settings(self, **changes):
        return {"context": "lab", "namespace": self.namespace, "image": "lab.test/session:1", **changes}

    def backend(self, **changes):
        return Kubernetes("fleet", HostSettings(kubernetes=self.settings(**changes)))

    def configure(self, **changes):
        """Write the user's own file, with this namespace as the host `fleet`."""
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in self.settings(**changes).items()]
        path = self.home / ".config/gz-ia/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(["[hosts.fleet.kubernetes]\n", *lines]))

    def kubectl(self, *args, **options):
        return self.cluster.kubectl(f"--namespace={self.namespace}", *args, **options)

    def pods(self):
        found = json.loads(self.kubectl("get", "pods", "--output=json"))["items"]
        return {pod["metadata"]["name"]: pod for pod in found}

    def set_status(self, name, status, kind="pod"):
        patch = json.dumps([{"op": "replace", "path": "/status", "value": status}])
        self.kubectl("patch", kind, name, "--subresource=status", "--type=json", f"--patch={patch}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not (BIN / "kube-apiserver").exists():
        pytest.skip("needs Kubernetes: run scripts/install-kubernetes")
    try:
        network = Network()
    except NoNamespace as error:
        pytest.skip(f"needs a network namespace: {error}")
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), network.enter)
    try:
        cluster.start()
        yield cluster
    finally:
        network.close()
        for process in cluster.processes:
            process.wait()


@pytest.fixture
def fleet(cluster, home, monkeypatch):
    """The `kubectl` on PATH enters the cluster's network namespace, and notes each call in ~/calls."""
    fleet = Fleet(cluster, home)
    real = shlex.join([*cluster.enter, str(BIN / "kubectl")])
    Checkout(home).script("bin/kubectl", f'echo "$*" >>~/calls\nexec {real} "$@"')
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    return fleet


@pytest.fixture
def near(fleet, repo, tmp_path, monkeypatch):
    """`repo`, with the host `fleet`. From here on `gz-ia` starts inside the cluster's network namespace."""
    fleet.configure()
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    start_inside(fleet.cluster.enter, ["gz-ia", "kubectl", "tmux"], tmp_path / "near-bin", monkeypatch)
    return repo
