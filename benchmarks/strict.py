"""What the strict sandbox costs: at the start of a run, and on a download through its proxy."""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.pairs import GZ_IA, Row, peak_megabytes
from benchmarks.repositories import add_session, generate

# It asks the proxy by name, since a client would go around one for this address.
DOWNLOAD = """
import http.client, sys
way, port, megabytes = sys.argv[1:]
connection, path = http.client.HTTPConnection("127.0.0.1", 3128), f"/{megabytes}"
if way == "tunnel":
    connection.set_tunnel("127.0.0.1", int(port))
connection.request("GET", path if way == "tunnel" else f"http://127.0.0.1:{port}{path}")
answer = connection.getresponse()
assert sum(map(len, iter(lambda: answer.read(1 << 20), b""))) == int(megabytes) << 20
"""


class _Zeros(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(int(self.path[1:]) << 20))
        self.end_headers()
        for _ in range(int(self.path[1:])):
            self.wfile.write(bytes(1 << 20))

    def log_message(self, format: str, *args: object) -> None:
        pass


def resume(sandbox: str) -> list[str]:
    return [GZ_IA, "session", "resume", sandbox, "--mode", "autonomous", "--sandbox", sandbox]


def until_started(repo: Path, sandbox: str) -> float:
    """Milliseconds from the command to the agent's first instruction."""
    start = time.time()
    said = subprocess.run(
        [*resume(sandbox), "--", "date", "+%s.%N"], cwd=repo, capture_output=True, check=True
    )
    return (float(said.stdout.split()[0]) - start) * 1000


def measure(folder: Path, rounds: int = 15, megabytes: int = 2048) -> Iterator[Row]:
    repo = generate(folder / "strict", 500)
    for name in ("repo", "strict"):
        add_session(repo, name)
    pairs = [(until_started(repo, "strict"), until_started(repo, "repo")) for _ in range(rounds + 1)][1:]
    medians = " / ".join(f"{statistics.median(times):.0f}" for times in zip(*pairs, strict=True))
    later = statistics.median(strict - usual for strict, usual in pairs)
    yield Row("The start of a strict run", "later than with `repo` by", later, 150, " ms", f"{medians} ms")

    with ThreadingHTTPServer(("127.0.0.1", 0), _Zeros) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = str(server.server_port)
        command = [*resume("strict"), f"--allow=net:127.0.0.1:{port}", "--", sys.executable, "-c", DOWNLOAD]
        for way in ("tunnel", "plain HTTP"):
            small, large = (peak_megabytes(repo, *command, way, port, str(size)) for size in (1, megabytes))
            work, detail = f"A download of {megabytes} MB, by {way}", f"{large:.0f} / {small:.0f} MB"
            yield Row(work, "peak memory for 1 MB", large / small, 1.1, detail=detail)
        server.shutdown()
