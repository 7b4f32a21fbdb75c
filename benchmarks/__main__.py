"""Print paired ratios for every target: `python -m benchmarks [PART...]`.

To compare with agent-worktree too, set AGENT_WORKTREE to its `wt` program.
"""

import argparse
import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.pairs import HEADER, run, seal

PARTS = (
    "startup",
    "rules",
    "decisions",
    "commands",
    "new",
    "list",
    "logs",
    "overlap",
    "gets",
    "scale",
    "queue",
    "strict",
    "hosts",
    "dashboard",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}; choose from: {', '.join(PARTS)}")
    peer = os.environ.get("AGENT_WORKTREE")
    if peer and not os.environ.get("BENCHMARK_OFFLINE"):  # it looks for updates, so take the network away
        os.environ["BENCHMARK_OFFLINE"] = "1"
        os.execvp("unshare", ["unshare", "-rn", sys.executable, "-m", "benchmarks", *parts])

    installed = {
        name: os.environ.get(name) or str(Path.home() / ".cache/gz-ia" / folder)
        for name, folder in (("GZ_IA_TEST_AGENTS", "agents"), ("GZ_IA_TEST_ENGINES", "engines"))
    }
    git = run(Path.cwd(), "git", "version").strip()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, {git}\n")
    print(HEADER)
    for part in parts:
        with tempfile.TemporaryDirectory(prefix="gz-ia-benchmark-") as name:
            seal(Path(name, "home"))
            os.environ.update(installed)
            os.environ.update({"AGENT_WORKTREE": peer} if peer else {})
            for row in import_module(f"benchmarks.{part}").measure(Path(name).resolve()):
                print(row, flush=True)


main()
