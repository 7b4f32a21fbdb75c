"""A network namespace with made-up hosts, all served by this file: pages, registries, a model and a proxy."""

import ctypes
import fcntl
import io
import json
import os
import socket
import ssl
import struct
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PUBLIC, PRIVATE, LINK_LOCAL = "198.51.100.7", "10.9.9.9", "169.254.77.7"
HOSTS = f"""\
127.0.0.1 localhost loop.test
{PUBLIC} allowed.test other.test denied.test registry.test model.test
{PRIVATE} private.test
{LINK_LOCAL} link.test
"""
PARENT_PORT = 8888
GET = """python -ISc 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())'"""


class Lab:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.certificate = folder, folder / "cert.pem"
        user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        argv = ["unshare", "--net", "--mount", *user, sys.executable, "-IS", __file__]
        self._server = subprocess.Popen(argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._server.stdout.readline() == b"ready\n"
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        self._enter = ["nsenter", "--target", str(self._server.pid), "--net", "--mount", *user]

    def inside(self, cwd):
        """Put this before a command."""
        return [*self._enter, "env", f"--chdir={cwd}"]

    @property
    def requests(self):
        return [json.loads(line) for line in (self.folder / "requests").read_text().splitlines()]

    def close(self):
        self._server.communicate()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self._note(body)
        content, kind = _FILES.get(self.path, (b"hello", "text/plain"))
        if self.path.endswith("/models"):
            content = f"no such key: {self.headers['Authorization']}".encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def do_CONNECT(self):
        self._note("")
        with socket.create_connection((PUBLIC, 443)) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=_copy, args=(self.connection, server), daemon=True).start()
            _copy(server, self.connection)

    def _note(self, body):
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = {"port": self.server.server_address[1], "path": self.path, "headers": headers, "body": body}
        with open("requests", "a") as log:
            log.write(json.dumps(seen) + "\n")

    def log_message(self, *args):
        pass


def _copy(source, target):
    while data := source.recv(65536):
        target.sendall(data)


def _packages():
    wheel, tarball, name = io.BytesIO(), io.BytesIO(), "labpkg-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("labpkg.py", "")
        archive.writestr(
            "labpkg-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: labpkg\nVersion: 1.0\n"
        )
        archive.writestr("labpkg-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("labpkg-1.0.dist-info/RECORD", "")
    manifest = {"name": "labpkg", "version": "1.0.0"}
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(data := json.dumps(manifest).encode())
        archive.addfile(entry, io.BytesIO(data))
    versions = {"1.0.0": manifest | {"dist": {"tarball": "https://registry.test/labpkg.tgz"}}}
    listing = {"name": "labpkg", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    return {
        "/simple/labpkg/": (f'<a href="/{name}">{name}</a>'.encode(), "text/html"),
        f"/{name}": (wheel.getvalue(), "application/zip"),
        "/labpkg": (json.dumps(listing).encode(), "application/json"),
        "/labpkg.tgz": (tarball.getvalue(), "application/gzip"),
    }


def _serve():
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "this namespace has a way out"
    set_flags, set_address, bind = 0x8914, 0x8916, 4096
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH14x", b"lo", 1))
        for number, address in enumerate((PUBLIC, PRIVATE, LINK_LOCAL)):
            request = struct.pack("16sH2x4s16x", b"lo:%d" % number, socket.AF_INET, socket.inet_aton(address))
            fcntl.ioctl(control, set_address, request)
    Path("hosts").write_text(HOSTS)
    Path("requests").touch()
    assert ctypes.CDLL(None).mount(b"hosts", b"/etc/hosts", None, bind, None) == 0
    names = "subjectAltName=DNS:allowed.test,DNS:other.test,DNS:registry.test,DNS:model.test,DNS:far.test"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
    make += " -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *make.split(), "-addext", names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    for port in (80, 443, 8080, 8081, PARENT_PORT):
        server = ThreadingHTTPServer(("", port), _Handler)
        if port == 443:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _FILES = _packages()
    _serve()
