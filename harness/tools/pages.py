"""Long text, a page at a time, so that no result floods a model's context."""

from typing import Annotated, Any

from pydantic import Field

from harness.core.model import Model
from orchy import ToolError

PAGE = 20_000  # characters; agents cut a tool's result at about twice that

Offset = Annotated[int, Field(ge=0, description="Where to go on from: the previous result's next_offset.")]


class TextPage(Model):
    text: str
    total: int
    truncated: bool
    next_offset: int | None


def page(text: str, offset: int) -> dict[str, Any]:
    """The fields of a `TextPage`. It ends with a whole line where it can."""
    if offset > len(text):
        raise ToolError("invalid_input", f"offset {offset} is past the end, which is at {len(text)}")
    end = offset + PAGE
    if more := end < len(text):
        end = text.rfind("\n", end - PAGE // 2, end) + 1 or end
    return {
        "text": well_formed(text[offset:end]),
        "total": len(text),
        "truncated": more,
        "next_offset": end if more else None,
    }


def as_text(content: bytes, path: str) -> str:
    if b"\0" in content[:8000]:
        raise ToolError("invalid_input", f"{path} is a binary file of {len(content)} bytes")
    return content.decode(errors="replace")


def well_formed(text: str) -> str:
    """JSON cannot carry the bytes of a file name that is not UTF-8."""
    return text.encode(errors="replace").decode()
