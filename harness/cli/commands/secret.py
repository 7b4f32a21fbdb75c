"""`secret list`."""

import os
import shlex

from harness.cli.common import Json
from harness.core import output
from harness.core.files import user_config_dir


def list_(json: Json = False) -> None:
    """List your secrets and where each comes from. No value is fetched or shown.

    Examples:
      gz-ia secret list
    """
    from harness.core.secrets import mask
    from harness.project.config import load_config

    secrets, rows = [], []
    for name, source in sorted(load_config(None).secrets.items()):
        kind, command = "env" if source.env else "command", mask(source.command)
        is_set = bool(os.environ.get(source.env, "").strip()) if source.env else None
        secrets.append({"name": name, "source": kind, "env": source.env, "command": command, "set": is_set})
        where = shlex.join(command) if command else f"{source.env}{'' if is_set else ' (not set)'}"
        rows.append((name, kind, where))
    if json:
        output.print_json({"secrets": secrets})
    elif rows:
        output.table(("NAME", "SOURCE", "FROM"), rows)
    else:
        output.tell("no secrets")
        output.hint(f'add NAME = {{ env = "VAR" }} under [secrets] in {user_config_dir() / "config.toml"}')
