"""Every kind of error. Scripts rely on these words, so add freely and never rename one.

The comments are the manual's table: after a change, run `python scripts/document_errors.py`.
"""

from typing import Literal

ErrorKind = Literal[
    # Any command
    "usage",  # A flag or an argument is missing, unknown, or does not go with another
    "invalid_input",  # A value, a path or a tool's argument is not acceptable
    "invalid_rule",  # An approval rule is malformed
    "not_found",  # The file, the text to replace, or the thing on GitHub is not there
    "config",  # A configuration file or a variable is wrong, or a needed one is not set
    "encoding",  # A file or a prompt is not text in an encoding that gz-ia reads
    "untrusted",  # A key of the team's file waits for `gz-ia trust`
    "confirmation_required",  # There is no terminal to ask on, and no `--yes`
    "declined",  # You answered no
    "no_terminal",  # The dashboard or `attach` needs a terminal
    "human_only",  # An agent ran a command that only you may run
    "system",  # The operating system refused, as with a full disk or a missing permission
    "internal",  # A bug in gz-ia or in a plugin
    # The repository and git
    "no_repository",  # This folder is not in a git repository, or its link to one is broken
    "no_checkout",  # This is a git directory with no working tree
    "no_commit",  # The repository has no commit to start from
    "checkout_missing",  # The checkout that the session was made from is gone
    "git",  # A git command failed
    "git_missing",  # git is not installed
    "git_too_old",  # The installed git is older than gz-ia needs
    "git_timeout",  # A git command took longer than `GZ_IA_GIT_TIMEOUT`
    # Sessions and worktrees
    "unknown_session",  # No session has that id
    "ambiguous_session",  # That prefix begins several ids
    "unknown_group",  # No session is in that group
    "invalid_name",  # That text cannot be a session's id
    "name_taken",  # A different session already has that name
    "unknown_base",  # The ref to start from or sync with names no commit
    "branch_in_the_way",  # An existing branch keeps git from making the session's branch
    "in_the_way",  # Something already exists where gz-ia needs to make a folder
    "no_port",  # Every range of ports belongs to a session
    "setup_failed",  # A command that prepares the worktree failed
    "teardown_failed",  # A `teardown` command failed, so the session was kept
    "creating",  # The session is still being created
    "not_started",  # The session was queued, and has no worktree until it starts
    "removed",  # The session was removed
    "damaged_record",  # The session's record cannot be read
    "newer_format",  # A newer gz-ia wrote the session's record
    "worktree_missing",  # The session's worktree is gone, or has lost its files
    "not_our_worktree",  # The folder is no longer the worktree that the session made
    "budget_spent",  # The session has used up its budget of time, cost or tokens
    "cannot_snapshot",  # The worktree holds files that a snapshot cannot take
    "cannot_run",  # `exec` could not start the program
    "session_live",  # This cannot be done while the session's agent runs
    "in_use",  # Other processes still work in the worktree
    "unlanded_work",  # Removing the session would drop work that has not landed
    "cannot_keep",  # The session holds files that a removal could not restore
    "removal_failed",  # The session is saved, but a file of its worktree could not be deleted
    # Runs
    "unknown_driver",  # No driver has that name
    "not_installed",  # The driver's program is not installed
    "unsupported",  # The driver cannot do what was asked, such as enforce that mode
    "sandbox_required",  # The driver can enforce that mode only in the sandbox
    "sandbox_unavailable",  # The sandbox was asked for, and cannot run here
    "sandbox",  # The commits made in the sandbox could not be read
    "running",  # The session already has a run, or its run takes no messages
    "queued",  # The session waits in the queue, and its agent has not started
    "secret_not_stored",  # A queued run's arguments held a secret, and must be given again
    "start_failed",  # The agent or its supervisor could not be started
    "run_failed",  # The agent failed as the dashboard started it
    "tmux_missing",  # Detaching an interactive agent needs tmux
    "tmux",  # tmux could not start or attach
    "not_attachable",  # The session has no detached terminal to attach to
    "unreachable",  # The run's supervisor, or its host, does not answer
    "needs_approval",  # The message was not sent, because the agent waits for an approval
    "not_sent",  # The dashboard could not start the agent to take your message
    "not_delivered",  # The message did not reach the running agent, or may not have
    "unknown_approval",  # No request has that id
    "already_decided",  # The request already has another answer
    "not_answerable",  # The agent asks in its own terminal, and must be answered there
    # Hosts
    "unknown_host",  # No host has that name in your own configuration
    "host",  # The host could not do what was asked, such as start a container, or its answer makes no sense
    "host_moved",  # The host's settings lead to another machine, engine or cluster than the session's
    "host_version",  # The host has no gz-ia, or another version of it
    # Reviewing and landing
    "conflict",  # A merge conflicts, or conflicts are still unresolved
    "unknown_path",  # The path matches nothing in the session or its changes
    "unknown_checkpoint",  # The session has no checkpoint with that number
    "unknown_hunk",  # The last `diff --hunks` had no hunk with that number
    "stale_hunks",  # The files have changed so that the numbered hunks no longer fit them
    "not_reviewed",  # The reviewed version was asked for, and there is none
    "changed_since_review",  # The session has changed since you read its diff
    "parent_not_landed",  # The session builds on work of another that has not landed
    "no_check",  # No `check` is configured
    "check_failed",  # A `check` command failed
    "detached_head",  # Your checkout is not on a branch with a commit
    "left_branch",  # The session's worktree is no longer on its branch
    "other_branch",  # The get to undo landed on a branch that you are not on
    "operation_in_progress",  # A merge, a rebase, a sync or the like is unfinished
    "checkout_busy",  # Another git command is using your checkout
    "head_moved",  # Your checkout changed between the preview and the landing
    "staged_work",  # An earlier `get --no-commit` is not yet wholly committed
    "would_overwrite",  # Uncommitted or ignored files are in the way
    "name_collision",  # This disk cannot tell two of the file names apart
    "reserved_path",  # The session adds files where gz-ia keeps its own
    "foreign_history",  # The session builds on commits that your branch lacks
    "provisioned_history",  # One of the session's commits holds a file from `.worktreeinclude`
    "submodule_commit",  # A submodule points at a commit that only the session has
    "no_identity",  # git does not know your name and address
    "hook_refused",  # Your `commit-msg` hook refused the message
    "commit_failed",  # git could not make or sign the commit
    # GitHub and model servers
    "auth",  # The token or key is missing, invalid or lacks access
    "rate_limited",  # The server asks you to wait
    "temporary",  # A timeout, a lost connection or a fault of the server
    "cancelled",  # You interrupted the request
    "no_feedback",  # The pull request has no failing check and no comment
    "no_changes",  # The session has nothing to make a pull request of
    "merged",  # The session's pull request was merged, and another would repeat it
    "diverged",  # The remote branch holds commits that the session lacks
    "remote",  # git could not fetch from the remote, or push to it
    "missing_key",  # The built-in agent has no key for its server
    "credit",  # The model's account has no credit left
    "context_full",  # The conversation does not fit the model's context
    "refused",  # The model's server refused the request, or filtered the reply
    "max_turns",  # The built-in agent reached `--max-turns`
    "length",  # The model's reply was cut off at its length limit
    # Toolkits and memory
    "unknown_toolkit",  # No toolkit has that name
    "toolkit",  # A file of a toolkit is wrong
    "toolkit_clash",  # Two toolkits define one name differently
    "missing_secret",  # A secret that a toolkit names is not configured, or could not be fetched
    "unknown_memory",  # No note has that id
    "memory_full",  # The kept notes would pass their size limit
    # Tools
    "unknown_tool",  # No tool has that name
    "no_session",  # The tool needs a session, and none was named
    "forbidden",  # The tool may not touch that path or session
    "approval_required",  # The call needs a human's approval, and none could be asked
    "denied",  # The human or a rule denied the call, or the run ended first
    "timeout",  # The tool took too long
    "unavailable",  # The tool has failed too often, or its server does not answer
    "failed",  # A plugin's tool raised an unexpected exception
]
