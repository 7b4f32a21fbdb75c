"""One run of each agent, in its own words: it writes a file, answers "Done." and spends 100 + 20 tokens.

A step is (source, JSON), where the source is its "line" of stdout, a "hook" or its "transcript".
Each exchange tells the same things through every source that the real agent does.
"""

import json
from pathlib import Path

from drivers.events import Usage

TRANSCRIPT = "transcript.jsonl"  # in the test's own folder


def _hook(event, **fields):
    return "hook", {"hook_event_name": event, "session_id": "one", "transcript_path": TRANSCRIPT, **fields}


def claude():
    call = {"tool_name": "Write", "tool_input": {"file_path": "new.txt"}, "tool_use_id": "call"}
    use = {"type": "tool_use", "id": "call", "name": "Write", "input": {"file_path": "./new.txt"}}
    result = {"type": "tool_result", "tool_use_id": "call", "content": "written"}
    usage = {"input_tokens": 30, "cache_read_input_tokens": 70, "output_tokens": 20}
    answer = {"id": "reply", "content": [{"type": "text", "text": "Done."}], "usage": usage}
    totals = {"modelUsage": {"m": {"inputTokens": 30, "cacheReadInputTokens": 70, "outputTokens": 20}}}
    return [
        _hook("SessionStart"),
        ("line", {"type": "system", "subtype": "init", "session_id": "one"}),
        _hook("UserPromptSubmit", prompt="Do it"),
        _hook("PreToolUse", **call),
        ("line", {"type": "assistant", "message": {"content": [use]}}),
        _hook("PermissionRequest", tool_name="Write", tool_input=call["tool_input"]),
        _hook("PostToolUse", **call, tool_response="written"),
        ("line", {"type": "user", "message": {"content": [result]}}),
        ("transcript", {"type": "user", "message": {"content": [result]}}),
        ("line", {"type": "assistant", "message": answer}),
        _hook("Stop", last_assistant_message="Done."),
        ("transcript", {"type": "assistant", "message": {**answer, "content": [{"type": "thinking"}]}}),
        ("transcript", {"type": "assistant", "message": answer}),
        (
            "line",
            {"type": "result", "subtype": "success", "session_id": "one", "total_cost_usd": 0.5, **totals},
        ),
        ("transcript", {"type": "cost-state", "sessionId": "one", "totalCostUSD": 0.5, **totals}),
    ]


def codex():
    patch = "*** Begin Patch\n*** Add File: new.txt\n+x\n*** End Patch\n"
    call = {"tool_name": "apply_patch", "tool_input": {"command": patch}, "tool_use_id": "call"}
    usage = {"input_tokens": 100, "cached_input_tokens": 70, "output_tokens": 20}

    def completed(**item):
        return "transcript", {"payload": {"type": "item_completed", "item": item}}

    return [
        ("line", {"type": "thread.started", "thread_id": "one"}),
        _hook("SessionStart"),
        _hook("UserPromptSubmit", prompt="Do it"),
        _hook("PreToolUse", **call),
        _hook("PermissionRequest", tool_name="apply_patch", tool_input={"command": patch.strip()}),
        ("line", {"type": "item.started", "item": {"id": "item_0", "type": "file_change"}}),
        _hook("PostToolUse", **call, tool_response="written"),
        completed(type="FileChange", id="call", status="completed", stdout="written"),
        (
            "transcript",
            {"payload": {"type": "custom_tool_call_output", "call_id": "call", "output": "written"}},
        ),
        ("line", {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}}),
        completed(type="AgentMessage", content=[{"type": "Text", "text": "Done."}]),
        ("transcript", {"payload": {"type": "token_count", "info": {"total_token_usage": usage}}}),
        _hook("Stop", last_assistant_message="Done."),
        ("line", {"type": "turn.completed", "usage": usage}),
    ]


def opencode():
    def event(type, **properties):
        return "hook", {"type": type, "properties": {"sessionID": "one", **properties}}

    def part(type, **fields):
        found = {"id": type, "sessionID": "one", "type": type, **fields}
        return event("message.part.updated", part=found), ("line", {"sessionID": "one", "part": found})

    input = {"filePath": "new.txt"}
    tokens = {"input": 30, "output": 15, "reasoning": 5, "cache": {"read": 70, "write": 0}}
    return [
        ("hook", {"type": "ready"}),
        event("session.created", info={"id": "one"}),
        event("prompt", parts=[{"type": "text", "text": "Do it"}]),
        event("session.status", status={"type": "busy"}),
        event("session.created", sessionID="helper", info={"id": "helper", "parentID": "one"}),
        event("prompt", sessionID="helper", parts=[{"type": "text", "text": "Help"}]),
        event("session.status", sessionID="helper", status={"type": "idle"}),
        ("hook", {"type": "tool", "id": "call", "tool": "write", "input": input}),
        *part(
            "tool",
            callID="call",
            tool="write",
            state={"status": "completed", "input": input, "output": "written"},
        ),
        *part("text", text="Done."),
        *part("step-finish", tokens=tokens, cost=0.5),
        event("session.status", status={"type": "idle"}),
        event("session.status", status={"type": "idle"}),
    ]


def pi():
    call, input = {"toolCallId": "call", "toolName": "write"}, {"path": "new.txt"}
    usage = {"input": 30, "cacheRead": 70, "output": 20, "cost": {"total": 0.5}}
    answer = {"role": "assistant", "content": [{"type": "text", "text": "Done."}], "usage": usage}
    return [
        ("hook", {"type": "session_start", "id": "one"}),
        ("line", {"type": "agent_start"}),
        ("line", {"type": "message_end", "message": {"role": "system", "content": "You are pi"}}),
        ("line", {"type": "message_end", "message": {"role": "user", "content": "Do it"}}),
        ("hook", {"type": "tool", "id": "call", "tool": "write", "input": input}),
        ("line", {"type": "tool_execution_start", **call, "args": input}),
        ("line", {"type": "tool_execution_end", **call, "result": {"content": [{"text": "written"}]}}),
        ("line", {"type": "message_end", "message": answer}),
        ("line", {"type": "turn_end", "message": answer}),
        ("line", {"type": "agent_settled"}),
    ]


def agy():
    def step(index, state, **fields):
        return "line", {
            "event": "step_update",
            "step_update": {"step_index": index, "state": state, **fields},
        }

    input, usage = {"TargetFile": "new.txt"}, {"input_tokens": 100, "output_tokens": 20}
    return [
        ("line", {"event": "init", "conversation_id": "one"}),
        step(1, "ACTIVE", tool_name="write_to_file", tool_info={"parameters": input}),
        ("hook", {"hookEventName": "PreToolUse", "toolCall": {"name": "write_to_file", "args": input}}),
        step(1, "DONE", tool_name="write_to_file", tool_info={"output": "written"}),
        step(2, "ACTIVE", step_type="agent_response", text_delta="Do"),
        step(2, "DONE", step_type="agent_response", text_delta="ne.", usage=usage),
        ("line", {"event": "result", "result": {"status": "SUCCESS", "response": "Done.", "usage": usage}}),
    ]


EXCHANGES = {exchange.__name__: exchange for exchange in (claude, codex, opencode, pi, agy)}


class Playback:
    """Plays steps to a translator as a supervisor would, with one answer to every request."""

    def __init__(self, translator, decision=None):
        self.translator, self.decision = translator, decision
        self.events, self.requests, self.replies = [], [], []

    def play(self, steps):
        for source, value in steps:
            if source == "transcript":
                with Path(TRANSCRIPT).open("a") as file:
                    print(json.dumps(value), file=file)
            elif source == "line":
                self.events += self.translator.line(json.dumps(value))
            else:
                meaning = self.translator.hook(value)
                self.events += meaning.events
                self.requests += filter(None, [meaning.request])
                self.replies.append(self.translator.reply(value, self.decision if meaning.request else None))
        self.events += self.translator.poll()
        return self

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def spent(self):
        return [sum(getattr(usage, name) or 0 for usage in self.of(Usage)) for name in vars(Usage())]
