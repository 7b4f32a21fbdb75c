"""How Claude Code is started in each mode."""

import json
import re

from drivers.arguments import option, refuse_arguments, refuse_variables
from drivers.claude import strict
from drivers.claude.home import project_settings, status_folders, user_settings, worktree_settings_files
from drivers.claude.translator import ClaudeTranslator
from drivers.hooks import hook_settings
from drivers.interface import Driver, Intent, Launch, Translator
from drivers.native import Json, items
from drivers.prompts import opening_prompt, piped_prompt, prompt_path
from drivers.strict import Needs

_MODE_FLAGS = {
    # Taking the tools away is what holds: `plan` and `dontAsk` both give way to the user's allow rules.
    "readonly": ["--permission-mode=dontAsk", "--tools=Read,Grep,Glob", "--strict-mcp-config"],
    "supervised": ["--permission-mode=manual"],
    # `bypassPermissions` does not start as root. Our hook answers what `acceptEdits` would ask.
    "autonomous": ["--permission-mode=acceptEdits"],
}
_ALWAYS_ASK = ["Bash", "Edit", "Write", "NotebookEdit"]


class Claude(Driver):
    name = "claude"
    program = "claude"
    conversation_folders = (".claude/projects",)
    install_hint = "npm install -g @anthropic-ai/claude-code"
    update_command = "claude update"
    oldest = "2.1.300"
    applies_rules = True
    switches_mode = True
    takes_instructions = True
    modes = {
        "readonly": "only the read tools exist",
        "supervised": "a hook and ask rules stop every edit and command",
        "autonomous": "a hook answers every permission question",
    }

    def check(self, intent: Intent) -> None:
        super().check(intent)
        refuse_variables(intent, "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
        loosening = "--dangerously-skip-permissions --allow-dangerously-skip-permissions"
        refuse_arguments(
            intent,
            mode="--permission-mode --permission-prompt-tool --permission-prompts "
            + {
                "readonly": f"{loosening} --tools --mcp-config --setting-sources --plugin-dir --plugin-url",
                "supervised": loosening,
                "autonomous": "",
            }[intent.mode],
            place="-c --continue -r --resume --session-id --from-pr --teleport -w --worktree --tmux --cloud "
            "--environment --desktop --bg --background",
            events="--settings --bare --safe-mode -p --print --output-format --input-format",
        )

    def needs(self, intent: Intent) -> Needs:
        return strict.needs(intent)

    def plan(self, intent: Intent) -> Launch:
        prompt, files = opening_prompt(intent)
        servers = {"mcpServers": {"gz": {"command": intent.mcp[0], "args": intent.mcp[1:]}}}
        files |= {"settings.json": json.dumps(_settings(intent)), "mcp.json": json.dumps(servers)}
        argv = [
            "claude",
            *([] if intent.interactive else ["--print", "--output-format=stream-json", "--verbose"]),
            f"--settings={intent.private_dir / 'settings.json'}",
            f"--mcp-config={intent.private_dir / 'mcp.json'}",
            *_MODE_FLAGS[intent.mode],
            *option("--model", intent.model),
            *option("--resume", intent.conversation),
        ]
        # With --append-system-prompt, subagents would miss our text, and a resume would keep the old one.
        guides = {"instructions": intent.instructions}
        if intent.mode == "readonly":
            # The repository's hooks could write. Without its settings, CLAUDE.md has to be asked for.
            argv += ["--setting-sources=user", f"--add-dir={intent.worktree}"]
            guides["guide"] = _guide_for_other_agents(intent)
        elif intent.cwd != intent.worktree:
            argv.append(f"--add-dir={intent.worktree}")
        for folder in filter(guides.get, guides):
            files[f"{folder}/CLAUDE.md"] = guides[folder]
            argv.append(f"--add-dir={intent.private_dir / folder}")
        if intent.max_cost_usd and not intent.interactive:  # it reports its cost only as it exits
            argv.append(f"--max-budget-usd={intent.max_cost_usd:.9f}")
        argv += [*intent.args, *(["--", *prompt] if prompt else [])]
        stdin = piped_prompt(intent, before_slash=" ")
        return Launch(
            argv=tuple(argv),
            env={"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"},
            stdin=stdin,
            files=files,
            handshake=True,
            private_folders=status_folders(intent),
        )

    def translator(self, intent: Intent) -> Translator:
        # A run that begins autonomous lacks the ask rules, so if it is made supervised, our gate asks.
        bypassed = intent.mode == "autonomous" or (
            intent.mode == "supervised" and _has_own_permission_hook(intent)
        )
        return ClaudeTranslator(intent, own_dialog=intent.interactive and not (intent.detached or bypassed))


def _settings(intent: Intent) -> Json:
    """One wrongly typed key here makes Claude Code drop them all, hence the handshake."""
    permissions = {
        "allow": ["mcp__gz", f"Read(/{prompt_path(intent)})"],
        "deny": ["EnterWorktree"],  # work done there would be no part of the session
    }
    settings: Json = {
        "disableAllHooks": False,
        "autoMemoryEnabled": False,  # what one session wrote there, the next would read unreviewed
        "hooks": hook_settings(
            intent, ["PostToolUse", "PostToolUseFailure", "StopFailure", "SubagentStart"], onFailure="block"
        ),
        "permissions": permissions,
    }
    if intent.mode == "supervised":
        permissions["ask"] = _ALWAYS_ASK  # these hold even where a managed policy turns hooks off
        settings["sandbox"] = {"autoAllowBashIfSandboxed": False}
    # Readonly skips these files, but what they forbid stays forbidden.
    if intent.mode == "readonly":
        for found in project_settings(intent):
            rules = [rule for rule in items(found, "permissions", "deny") if isinstance(rule, str)]
            # `/path` starts at the file that holds the rule.
            permissions["deny"] += [re.sub(r"^(Read|Edit)\(/(?!/)", r"\1(./", rule) for rule in rules]
    return settings


def _guide_for_other_agents(intent: Intent) -> str:
    """Claude Code falls back on AGENTS.md, but not in a folder that it was only told to add."""
    guide = intent.worktree / "AGENTS.md"
    wanted = guide.is_file() and not (intent.worktree / "CLAUDE.md").exists()
    return guide.read_text("utf-8", "replace") if wanted and not intent.leads_out(guide) else ""


def _has_own_permission_hook(intent: Intent) -> bool:
    """Such a hook can answer Claude Code's dialog in the human's place. An unread file may hold one."""
    if any(map(intent.leads_out, worktree_settings_files(intent))):
        return True
    found = [user_settings(intent), *project_settings(intent)]
    return any(items(settings, "hooks", "PermissionRequest") for settings in found)
