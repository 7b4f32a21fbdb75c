"""The orders in which `list --sort` and the dashboard can show sessions. Ties keep their order."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:  # the dashboard's first frame does without the models
    from harness.workflows.listing import Session

Order = Literal["name", "age", "state", "changes", "cost"]

SORT_KEYS: "dict[Order, Callable[[Session], Any]]" = {
    "name": lambda session: session.id,
    "age": lambda session: session.created,
    "state": lambda session: (session.landed, session.state),
    "changes": lambda session: -session.changes.added - session.changes.deleted,
    "cost": lambda session: -(session.cost_usd or 0),
}
