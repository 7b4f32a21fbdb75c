"""The public MCP servers that scripts/install-servers installs, and toolkits to name them in."""

import json
import os
from pathlib import Path

import pytest

from tests.support import Checkout

# Read on import, before a test's environment is sealed.
_ROOT = Path(os.environ.get("GZ_IA_TEST_SERVERS") or Path.home() / ".cache/gz-ia/servers").absolute()
EVERYTHING, FILESYSTEM = (
    str(_ROOT / f"node_modules/.bin/mcp-server-{name}") for name in ("everything", "filesystem")
)
needs_servers = pytest.mark.skipif(
    not (_ROOT / "installed").exists(), reason="needs the public MCP servers: run scripts/install-servers"
)


def make_toolkit(home, files, secrets=""):
    """The user's own toolkit `kit`, and the lines of their `[secrets]`. What is not text is saved as JSON."""
    settings = Checkout(home / ".config/gz-ia")
    settings.write("config.toml", f"[secrets]\n{secrets}\n")
    for name, content in files.items():
        settings.write(f"toolkits/kit/{name}", content if isinstance(content, str) else json.dumps(content))
    return settings / "toolkits/kit"


def files_holding(text, *folders):
    paths = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in paths if text.encode() in path.read_bytes()]
