"""`toolkit add` and `toolkit update`. Each looks at a scratch clone first, and takes only what was shown."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.core.errors import HarnessError, InputError
from harness.core.files import private_dir, write_atomically
from harness.core.model import Model
from harness.git import clones
from harness.project.repository import Repository
from harness.toolkits.find import Pin, find_toolkit, has_parts, installed, pin_path, read_pin, user_toolkits
from harness.toolkits.folder import Toolkit, open_toolkit
from harness.workflows.toolkits import ToolkitReport, describe, require_human, validate_name


class CloneResult(Model):
    toolkit: ToolkitReport
    changed: bool
    patch: str = ""
    """For an update: what differs from the commit before."""


Agree = Callable[[CloneResult], None]
"""Shows the human what would be taken, and raises unless they agree."""


def add(repo: Repository | None, url: str, name: str | None, ref: str | None, agree: Agree) -> CloneResult:
    require_human(repo, "add a toolkit")
    url = os.path.abspath(url) if os.path.isdir(url) else url.strip()  # an update may start elsewhere
    name = validate_name(name or re.split("[/:]", re.sub(r"/*(\.git)?/*$", "", url))[-1], "give one: --name")
    if taken := next((each for each in installed(repo) if each.name == name), None):
        pin = read_pin(taken)
        if pin and pin.url == url and ref in (None, pin.ref):
            return CloneResult(toolkit=describe([open_toolkit(taken)]), changed=False)
        other = f"to move it to another ref: gz-ia toolkit update {name} --ref REF"
        message = f"there is a toolkit {name} already: {taken.folder}"
        raise HarnessError("name_taken", message, "choose another --name", *([other] if pin else []))
    with _scratch_clone(name, url, ref) as (toolkit, pin):
        if not has_parts(toolkit.folder):
            raise InputError(
                "toolkit",
                "that repository is not a toolkit",
                "its top folder needs AGENTS.md, skills/, rules/, .mcp.json, tools.json or toolkit.json",
            )
        result = _result(toolkit, pin)
        agree(result)
        # The pin comes first: without it, the clone would count as the human's own work.
        write_atomically(pin_path(name), pin.model_dump_json())
        toolkit.folder.rename(user_toolkits() / name)
    return result


def update(repo: Repository | None, name: str, ref: str | None, agree: Agree) -> CloneResult:
    require_human(repo, "update a toolkit")
    current = find_toolkit(repo, name)
    if not (old := read_pin(current)):
        raise InputError("usage", f"the toolkit {name} is not a clone", f"edit it in {current.folder}")
    with _scratch_clone(name, old.url, ref or old.ref) as (toolkit, pin):
        result = _result(toolkit, pin)
        result.patch = clones.changes(current.folder, toolkit.folder)
        result.changed = bool(result.patch) or pin != old
        if result.patch:
            agree(result)
        clones.move_to(current.folder, pin.commit)
        write_atomically(pin_path(name), pin.model_dump_json())
    return result


@contextmanager
def _scratch_clone(name: str, url: str, ref: str | None) -> Iterator[tuple[Toolkit, Pin]]:
    with tempfile.TemporaryDirectory(prefix=".", dir=private_dir(user_toolkits())) as scratch:
        folder = Path(scratch, name)
        pin = Pin(url=url, ref=ref, commit=clones.clone(url, ref, folder))
        try:
            yield open_toolkit(Toolkit(name, folder, "cloned")), pin
        except HarnessError as error:
            error.message = error.message.replace(f"{scratch}/", "")  # which is gone by the time it is read
            raise


def _result(toolkit: Toolkit, pin: Pin) -> CloneResult:
    return CloneResult(
        toolkit=describe([toolkit], pin).moved_to(user_toolkits() / toolkit.name), changed=True
    )
