"""`secret list`."""

from harness.cli.common import Json
from harness.core import output


def list_(json: Json = False) -> None:
    """List your secrets and where each comes from. No value is fetched or shown.

    Examples:
      gz-ia secret list
    """
    from harness.workflows.secrets import how_to_add, list_secrets

    secrets = list_secrets()
    if json:
        output.print_json({"secrets": secrets})
    elif secrets:
        output.table(("NAME", "SOURCE", "FROM"), [(each.name, each.source, each.origin) for each in secrets])
    else:
        output.tell("no secrets")
        output.hint(how_to_add())
