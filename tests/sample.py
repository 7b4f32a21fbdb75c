"""The combinations of the costliest tests that run unless `--exhaustive` asks for all.

Each agent still proves each mode, headless and on a terminal. opencode appears least, because one start
of it costs as much as three of another.
"""

import pytest

SAMPLE = {
    "test_a_gate_that_cannot_start_ends_the_run": "claude codex",
    "test_settings_that_do_not_load_end_the_run": "claude pi",
    "test_a_detached_run_asks_in_the_inbox_and_whoever_attaches": "claude pi",
    "test_a_detached_agents_own_question_about_a_read_goes_to_the_inbox": "claude",
    "test_readonly_holds_when_detached_and_takes_a_long_prompt": "claude-repo opencode-off pi-off codex-off",
    "test_started_with_no_prompt_it_is_idle_and_a_failed_turn_leaves_it_so": "claude codex",
    "test_readonly_reads_and_changes_nothing": "claude-off opencode-off pi-off codex-off codex-repo",
    "test_supervised_asks_before_every_edit_and_command": "claude-off opencode-off pi-off codex-off",
    "test_autonomous_asks_nothing_and_is_measured": "claude-repo opencode-repo pi-repo codex-repo",
    "test_a_file_tool_that_writes_outside_is_reported": "claude",
    "test_every_change_of_mode_holds": "pi codex",
    "test_a_message_to_a_headless_run_is_its_next_turn": "codex",
    "test_a_lost_conversation_is_replaced_by_a_handover": "claude",
    "test_an_agent_that_claims_a_pass_mends_its_work_and_then_stops_at_its_budget": "claude pi codex",
    "test_allow_deny_and_a_kept_rule": (
        "claude-foreground opencode---headless pi---interactive codex---headless"
    ),
    "test_deny_holds_in_autonomous_mode": "claude pi codex",
    "test_resume_continues_the_stored_conversation_with_any_prompt": "claude codex",
    "test_a_rejected_key_fails_the_run_with_the_cause": "claude opencode pi",
    "test_stop_leaves_no_process_and_the_conversation_can_go_on": "claude-repo codex-off",
    "test_it_starts_there_reads_its_guide_and_can_work_above_it": "claude codex",
    "test_a_supervised_run_is_loosened": "claude-terminal pi-headless codex-interactive",
    "test_an_autonomous_run_is_tightened_and_loosened_again": "claude-headless pi-terminal codex-terminal",
    "test_they_arrive_whole_and_are_renewed_for_a_resume_and_its_subagents": "claude pi codex",
    "test_it_asks_commits_and_resumes_on_a_terminal": "claude-repo pi-repo codex-repo",
    "test_an_acp_agent_commits_and_resumes": "gemini-repo",
}


def left_out(items):
    items = [item for item in items if item.get_closest_marker("agents")]
    for name, ids in SAMPLE.items():
        found = {item.callspec.id: item for item in items if item.originalname == name}
        if found and (unknown := set(ids.split()) - found.keys()):
            raise pytest.UsageError(f"tests/sample.py: {name} has no {', '.join(unknown)}")
        yield from (item for id, item in found.items() if id not in ids.split())
