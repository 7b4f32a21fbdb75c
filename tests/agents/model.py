"""A model that follows a script, over Anthropic messages, chat completions, Responses and Gemini's API."""

import contextlib
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20
_numbers = count(1)


@dataclass
class Call:
    """A step that calls a tool. Any other step is the text of an answer."""

    tool: str
    input: dict | str
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call_{next(_numbers)}")


class Model(ThreadingHTTPServer):
    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = "http://{}:{}".format(*listener.getsockname())
        self.steps = deque()
        self.scripts = {}
        """For agents that run at once: a text that only one's requests hold, and its steps."""
        self.requests = []
        """Those that offered tools. The others, `asides`, ask for titles and the like."""
        self.asides = 0
        self.keys = set()
        self.status = 200
        self.answering = threading.Event()
        """While it is clear, a request that offers tools gets no answer."""
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def will(self, *steps):
        self.steps.extend(steps)

    def heard(self, text, request=-1):
        return any(text in found for found in _strings(self.requests[request]))

    def result(self, call):
        """What the agent said that a call returned."""
        for request in self.requests:
            for item in _objects(request):
                if call.id in (item.get("tool_use_id"), item.get("tool_call_id")):
                    return "\n".join(_strings(item["content"]))
                if call.id == item.get("call_id") and "output" in item:
                    return "\n".join(_strings(item["output"]))
                if str(item.get("id")).endswith(call.id) and "response" in item:
                    return "\n".join(_strings(item["response"]))
        raise AssertionError(f"the agent never answered {call}")

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        names = ("Authorization", "x-api-key", "x-goog-api-key")
        model.keys |= {self.headers.get(name, "").removeprefix("Bearer ") for name in names}
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        dialect = _gemini if path.endswith(":streamGenerateContent") else _DIALECTS.get(path)
        request.setdefault("model", path.rpartition("/")[2].partition(":")[0])  # Gemini's is in the path
        if dialect is None or model.status != 200:
            error = {
                "type": "error",
                "error": {"type": "authentication_error", "message": "scripted failure"},
            }
            return self._send(model.status if dialect else 404, "application/json", json.dumps(error))
        if _offers_tools(request):
            model.requests.append(request)
            model.answering.wait()
            own = (steps for text, steps in model.scripts.items() if text in json.dumps(request))
            steps = next(own, model.steps)
            step = steps.popleft() if steps else "The script has ended."
        else:
            model.asides += 1
            step = "Untitled"
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in dialect(step, f"msg_{next(_numbers)}", request["model"])
        ]
        end = "data: [DONE]\n\n" if dialect is _chat_completions else ""
        return self._send(200, "text/event-stream", "".join(lines) + end)

    def _send(self, status, content_type, body):
        with contextlib.suppress(ConnectionError):  # the agent was stopped
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


def _offers_tools(request):
    return any(item.get("tools") for item in _objects(request))


def _messages(step, id, model):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    message = {"id": id, "type": "message", "role": "assistant", "model": model, "content": []}
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": step.id, "name": step.tool, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    yield {"type": "message_start", "message": {**message, "stop_reason": None, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _chat_completions(step, id, model):
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.input)}
        delta = {"tool_calls": [{"index": 0, "id": step.id, "type": "function", "function": function}]}
        stop = "tool_calls"
    else:
        delta, stop = {"content": step}, "stop"
    chunk = {"id": id, "object": "chat.completion.chunk", "created": 0, "model": model}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    yield {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}


def _responses(step, id, model):
    if not isinstance(step, Call):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    elif isinstance(step.input, str):
        item = {"type": "custom_tool_call", "call_id": step.id, "name": step.tool, "input": step.input}
    else:
        item = {"type": "function_call", "call_id": step.id, "name": step.tool}
        item |= {"namespace": step.namespace, "arguments": json.dumps(step.input)}
    total = INPUT_TOKENS + OUTPUT_TOKENS
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": total}
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": {"id": id, **item}}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}


def _gemini(step, id, model):
    part = {"text": step}
    if isinstance(step, Call):
        part = {"functionCall": {"id": step.id, "name": step.tool, "args": step.input}}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage}


_DIALECTS = {
    "/v1/messages": _messages,
    "/v1/chat/completions": _chat_completions,
    "/v1/responses": _responses,
}


def _walk(value):
    yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _walk(child)


def _strings(value):
    return (found for found in _walk(value) if isinstance(found, str))


def _objects(value):
    return (found for found in _walk(value) if isinstance(found, dict))
