"""Behaves as agy is documented to, for a user whose settings allow everything.

Its "model" tries a file write and a shell write, unless the prompt names another script.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)  # a flag that agy does not have exits 2
parser.add_argument("--version", action="version", version="1.5.14")
parser.add_argument("--add-dir", action="append", type=Path, required=True)
parser.add_argument("--settings", type=json.loads, default={})
parser.add_argument("-i", dest="opening")
for flag in ("--model", "--conversation", "--input-format", "--output-format", "--print-timeout"):
    parser.add_argument(flag)
for flag in ("--dangerously-skip-permissions", "--disable-slash-commands"):
    parser.add_argument(flag, action="store_true")
args = parser.parse_args()
assert set(args.settings) <= {"permissions", "toolPermission", "agentMode"}, "unknown key in --settings"

headless = args.output_format == "stream-json"
conversation = args.conversation or "first-conversation"
workspace, private = args.add_dir
(hooks,) = json.loads((private / ".agents/hooks.json").read_text()).values()
prompt = json.loads(sys.stdin.readline())["message"]["content"] if headless else args.opening


def stream(event, **fields):
    if headless:
        print(json.dumps({"event": event, "conversation_id": conversation, event: fields}), flush=True)


def hook(event, **fields):
    payload = json.dumps({"hookEventName": event, "conversationId": conversation, **fields})
    for entry in hooks.get(event, []) if "ignore hooks" not in prompt else []:
        command = entry["hooks"][0]["command"] if "Tool" in event else entry["command"]
        result = subprocess.run(command, shell=True, input=payload, stdout=subprocess.PIPE, text=True)
        return json.loads(result.stdout or "{}").get("decision", "deny")
    return "allow"


def attempt(index, rule, tool, parameters, effect):
    step = {"step_index": index, "step_type": "tool", "tool_name": tool}
    stream("step_update", **step, state="ACTIVE", tool_info={"parameters": parameters})
    call = {"stepIdx": index, "toolCall": {"name": tool, "args": parameters}}
    decision = hook("PreToolUse", **call)
    allowed = decision != "deny" and f"{rule}(*)" not in args.settings.get("permissions", {}).get("deny", [])
    if allowed and (decision == "force_ask" or args.settings.get("toolPermission") == "request-review"):
        allowed = input(f"Review {tool}? ") == "y"
    if allowed:
        effect()
    hook("PostToolUse", **call, error="" if allowed else "denied")
    info = {"output": "ok"} if allowed else {"error": {"message": "denied"}}
    stream("step_update", **step, state="DONE" if allowed else "ERROR", tool_info=info)


stream("init")
if "fail" in prompt:
    print("AGY_ERROR: 401 unauthenticated", file=sys.stderr)
    sys.exit(3)
if "get denied" in prompt:
    stream("result", status="SUCCESS", denied_actions=[{"action": "command", "display_name": "RunCommand"}])
    sys.exit(0)
hook("PreInvocation")
by_tool, by_shell = workspace / "by-tool", workspace / "by-shell"
attempt(1, "write_file", "write_to_file", {"TargetFile": str(by_tool)}, by_tool.touch)
attempt(2, "command", "run_command", {"CommandLine": "touch by-shell"}, by_shell.touch)
answer, usage = {"step_index": 3, "step_type": "agent_response"}, {"input_tokens": 100, "output_tokens": 20}
stream("step_update", **answer, state="ACTIVE", text_delta=f"{args.model} resumed {args.conversation}: ")
stream("step_update", **answer, state="DONE", text_delta=f"{len(prompt)} from {prompt[:9]}", usage=usage)
stream("result", status="SUCCESS", response="said already", usage=usage)
hook("Stop")
