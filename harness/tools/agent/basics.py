"""Three things that models get wrong by themselves."""

from datetime import UTC, datetime

from pydantic import FiniteFloat

from harness.core.model import Model
from harness.tools.scope import Arguments
from orchy import ToolError, tool


class Terms(Arguments):
    a: int | FiniteFloat
    b: int | FiniteFloat


class Sum(Model):
    sum: int | float


class Clock(Model):
    local: str
    utc: str
    weekday: str


class Text(Arguments):
    text: str


@tool("read")
async def add(terms: Terms) -> Sum:
    """Add two numbers."""
    if abs(terms.a) > 1e300 or abs(terms.b) > 1e300:
        raise ToolError("invalid_input", "these numbers are too large to add")
    return Sum(sum=terms.a + terms.b)


@tool("read", idempotent=False)
async def now(_: Arguments) -> Clock:
    """Tell the present date and time."""
    utc = datetime.now(UTC).replace(microsecond=0)
    local = utc.astimezone()
    return Clock(local=local.isoformat(), utc=utc.isoformat(), weekday=local.strftime("%A"))


@tool("read")
async def reverse(given: Text) -> Text:
    """Reverse the characters of a text."""
    return Text(text=given.text[::-1])
