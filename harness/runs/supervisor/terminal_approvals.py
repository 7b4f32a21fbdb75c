"""Ask for approvals on the terminal that the supervisor runs in."""

import asyncio
from collections.abc import Callable

from harness.runs.io.pipes import first_of
from harness.runs.io.terminal import Terminal, drop_typed_keys, read_answer
from harness.runs.supervisor.approvals import Inbox
from harness.runs.supervisor.frontend import ApprovalPrompt, Frontend
from harness.sessions.approvals import Approval

_PAUSE = 1.0


async def ask_on_terminal(frontend: Frontend, inbox: Inbox, terminal: Terminal | None) -> None:
    """Put each request to the human, oldest first, until it is decided here or anywhere else."""

    def show(text: str) -> None:
        frontend.writer.write(frontend.screen if terminal else 2, text.encode(errors="replace"))

    while approval_prompt := frontend.approval_prompt:
        while not (approval := next((a for a in inbox.open.values() if a.answerable), None)):
            await inbox.change()
        text = await asyncio.to_thread(approval_prompt.question, approval)
        if approval.id not in inbox.open:
            continue
        if not terminal:
            await _ask_until_decided(approval_prompt, inbox, approval, text, show)
            continue
        async with terminal.interrupted_for(text):
            # A smaller screen cuts the request off, so it is then shown afresh.
            await first_of(
                _ask_until_decided(approval_prompt, inbox, approval, text, show), terminal.resized()
            )


async def _ask_until_decided(
    approval_prompt: ApprovalPrompt, inbox: Inbox, approval: Approval, text: str, show: Callable[[str], None]
) -> None:
    async def decided() -> None:
        while approval.id in inbox.open:
            await inbox.change()

    while text and approval.id in inbox.open:
        drop_typed_keys()  # keys typed before the question appeared must not answer it
        show(text)
        line = await first_of(read_answer(), decided())
        if line is None:
            await decided()
            # The human may be typing "y" just now. It must not reach the next question or the agent.
            show("\n(no answer is needed any more)\n")
            await asyncio.sleep(_PAUSE)
            drop_typed_keys()
            return
        text = await asyncio.to_thread(approval_prompt.answer, approval, line)
    await decided()
