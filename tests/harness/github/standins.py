"""GitHub and a chat model, on loopback. They follow the documented behaviour of the real ones."""

import contextlib
import json
import re
import select
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

READ_TOKEN, WRITE_TOKEN = "ghp_reads_0123456789", "ghp_writes_0123456789"
_ids = count(1)


@dataclass
class Answer:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


HANG, HANG_UP = Answer(-1), Answer(-2)


class Server(ThreadingHTTPServer):
    """Keeps every request. What is in `script` is answered first, in order."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], deque()
        self.abandoned = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def will(self, *answers):
        self.script.extend(answers)

    def answer(self, request):
        return self.script.popleft() if self.script else Answer(404, {"message": "Not Found"})

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, content = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = SimpleNamespace(method=self.command, path=url.path, query=dict(parse_qsl(url.query)))
        request.headers, request.body = self.headers, json.loads(content) if content else None
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is HANG:
            select.select([self.connection], [], [], 120)
            self.server.abandoned.set()
        elif answer is not HANG_UP:
            body = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
            with contextlib.suppress(ConnectionError):
                self.send_response(answer.status)
                for name, value in {**answer.headers, "Content-Length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *args):
        pass


def issue(number, title=None, **more):
    url = f"https://github.com/octo/demo/issues/{number}"
    facts = {"user": {"login": "reporter"}, "labels": [{"name": "bug"}], "created_at": "2026-03-01T10:00:00Z"}
    return {"number": number, "title": title or f"Issue {number}", "html_url": url, **facts, **more}


def commit(day):
    sha, person = f"{day:040x}", {"name": "Dev", "date": f"2026-03-{day:02}T18:00:00Z"}
    details = {"message": f"Day {day}\n\nMore.", "author": person, "committer": person}
    return {
        "sha": sha,
        "commit": details,
        "author": None,
        "html_url": f"https://github.com/octo/demo/commit/{sha}",
    }


class GitHub(Server):
    """Holds one repository, octo/demo."""

    def __init__(self):
        super().__init__()
        self.issues, self.commits, self.pulls = [], [], []
        self.accounts = {WRITE_TOKEN: "maintainer"}
        self.write_script = deque()
        self.lists = {}  # the items at each further path of this repository
        self.others = {}  # the answer for each path in another repository

    @property
    def writes(self):
        return [request for request in self.requests if request.method == "POST"]

    def answer(self, request):
        if self.script:
            return self.script.popleft()
        account = self.accounts.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if not account and (request.method == "POST" or request.path == "/user"):
            return Answer(401, {"message": "Bad credentials"})
        if request.method == "POST" and self.write_script:
            return self.write_script.popleft()
        if request.path in self.others:
            return self.others[request.path]
        match request.method, re.sub("^/repos/octo/demo", "repo", request.path).strip("/").split("/"):
            case "GET", ["user"]:
                return Answer(200, {"login": account})
            case "GET", ["repo"]:
                return Answer(200, {"default_branch": "main", "full_name": "octo/demo"})
            case "GET", ["repo", "issues"]:
                return self._page(request, self.issues)
            case "GET", ["repo", "issues", number] if found := [
                i for i in self.issues if i["number"] == int(number)
            ]:
                return Answer(200, found[0])
            case "GET", ["repo", "commits"]:
                since, until = request.query.get("since", ""), request.query.get("until", "9")
                return self._page(
                    request, [c for c in self.commits if since <= c["commit"]["committer"]["date"] <= until]
                )
            case "GET", ["repo", "pulls"]:
                pulls = [p for p in self.pulls if p["head"]["label"] == request.query["head"]]
                state = request.query.get("state", "open")
                return self._page(request, [p for p in reversed(pulls) if state in ("all", p["state"])])
            case "GET", ["repo", "pulls", number] if found := [
                p for p in self.pulls if p["number"] == int(number)
            ]:
                return Answer(200, found[0])
            case "GET", ["repo", *path] if (key := "/".join(path)) in self.lists:
                page = self._page(request, self.lists[key])
                within = {"check-runs": "check_runs", "status": "statuses"}.get(path[-1])
                page.body = {within: page.body} if within else page.body
                return page
            case "POST", ["repo", "pulls"]:
                number, head = 100 + len(self.pulls), request.body["head"]
                sides = {
                    "head": {"label": head if ":" in head else f"octo:{head}"},
                    "base": {"ref": request.body["base"]},
                    "state": "open",
                }
                self.pulls.append(
                    {"number": number, "html_url": f"https://github.com/octo/demo/pull/{number}", **sides}
                )
                return Answer(201, self.pulls[-1])
            case "POST", ["repo", "issues", number, "comments"]:
                return Answer(
                    201, {"html_url": f"https://github.com/octo/demo/issues/{number}#issuecomment-1"}
                )
        return Answer(404, {"message": "Not Found"})

    def _page(self, request, items):
        """By cursor, as on large repositories, where a page number that a client made up gets 422."""
        if "page" in request.query:
            return Answer(422, {"message": "Pagination with the page parameter is not supported"})
        start = int(request.query.get("after", 0))
        end = start + min(100, int(request.query.get("per_page", 30)))
        link = f'<{self.url}{request.path}?{urlencode({**request.query, "after": end})}>; rel="next"'
        return Answer(200, items[start:end], {"Link": link} if end < len(items) else {})


def call(name, arguments=None, /, **named):
    function = {"name": name, "arguments": json.dumps(named) if arguments is None else arguments}
    return {"id": f"call_{next(_ids)}", "type": "function", "function": function}


def reply(*parts, finish=None, **extra):
    """A completion. Each part is its text or one of its calls."""
    calls = [part for part in parts if isinstance(part, dict)]
    text = "".join(part for part in parts if isinstance(part, str))
    message = {"role": "assistant", "content": text or None, "tool_calls": calls or None, **extra}
    choice = {"message": message, "finish_reason": finish or ("tool_calls" if calls else "stop")}
    return Answer(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})


class Model(Server):
    """Follows its script, or else `policy(messages)`. Like a real server, it refuses a broken history."""

    policy = None

    @property
    def messages(self):
        return self.requests[-1].body["messages"]

    @property
    def results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]

    @property
    def offered(self):
        return [tool["function"]["name"] for tool in self.requests[-1].body["tools"]]

    def answer(self, request):
        open_calls = set()
        for message in request.body["messages"]:
            if message["role"] == "tool" and isinstance(message["content"], str):
                open_calls ^= {message["tool_call_id"]}
            elif not open_calls:
                open_calls = {item["id"] for item in message.get("tool_calls", ())}
        if open_calls or request.path != "/v1/chat/completions":
            return Answer(400, {"error": {"message": f"bad path, or unmatched tool calls: {open_calls}"}})
        if self.policy and not self.script:
            return self.policy(request.body["messages"])
        return super().answer(request)
