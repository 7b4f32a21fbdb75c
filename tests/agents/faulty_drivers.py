"""The real drivers, with one fault each in how the agent reaches its supervisor."""

import os
import sys
from dataclasses import replace

from drivers import gate
from drivers.registry import load_driver

# Passes each payload on, unless it is a gate's question about one of these two files.
UNRELIABLE = """
import json, subprocess, sys, time
payload = sys.stdin.read()
kind = json.loads(payload).get("hook_event_name") or json.loads(payload)["type"]
if kind in ("PreToolUse", "tool"):
    if "when-it-crashes" in payload:
        sys.exit(1)
    if "when-it-hangs" in payload:
        time.sleep(600)
sys.exit(subprocess.run(sys.argv[1:], input=payload, text=True).returncode)
"""


def faulty():
    driver = load_driver(os.environ["AGENT"])
    plan = driver.plan
    driver.plan = lambda intent: FAULTS[os.environ["FAULT"]](plan, intent)
    return driver


def unreliable(plan, intent):
    gate.LONGEST_WAIT = 8
    return plan(replace(intent, hook=(sys.executable, "-ISc", UNRELIABLE, *intent.hook)))


def missing(plan, intent):
    return plan(replace(intent, hook=("/nonexistent/hook",)))


def unloadable(plan, intent):
    launch = plan(intent)
    files = {name: "not JavaScript" if name.endswith(".mjs") else text for name, text in launch.files.items()}
    if "settings.json" in files:
        files["settings.json"] = files["settings.json"].replace(
            '"disableAllHooks": false', '"disableAllHooks": 7'
        )
    assert files != launch.files
    return replace(launch, files=files)


FAULTS = {fault.__name__: fault for fault in (unreliable, missing, unloadable)}
