"""Ask whether a pull request's code may run."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import can_ask, confirm
from harness.core import output
from harness.core.errors import HarnessError

if TYPE_CHECKING:
    from harness.workflows.consent import Consent

TrustPull = Annotated[
    bool, typer.Option("--yes", "-y", help="Trust a pull request with your files and rights, without asking.")
]


def consent_from(yes: bool) -> "Consent":
    from harness.workflows.consent import agreed, cannot_ask

    return agreed if yes else _ask if can_ask() else cannot_ask


def _ask(stakes: str) -> bool:
    output.tell(stakes)
    try:
        confirm("Trust it?", yes=False)
    except HarnessError:
        return False
    return True
