"""Every phrase of git, the system or GitHub that we act on, as a regular expression.

Wording changes between versions, so use an exit code or ask a question where one can tell. These cannot.
"""

import re

# `git rev-parse` exits 128 for all of these.
NOT_A_CHECKOUT = "must be run in a work tree"
BROKEN_LINK = "not a git repository:|gitfile does not point"
NOT_A_REPOSITORY = "not a git repository"

# `git read-tree` exits 128 both when it refuses to start and when it fails half way.
READ_TREE_REFUSED = "not uptodate|would be (overwritten|removed)|would lose untracked"

# `git status` only warns of a folder that it skipped. The groups are the path and the reason.
SKIPPED_FOLDER = r"could not open directory '((?s:.*?))': ([^'\n]*)\n"
FOLDER_IS_GONE = "^(No such file|Not a dir)"

# A program that fails on a full disk gives us no errno, only text.
DISK_FULL = "(?i)No space left on device|Out of diskspace|quota exceeded|No usable temporary directory"
OVER_QUOTA = "(?i)quota exceeded"
# git opened a file and could not fill it. It gives no reason, and may have deleted the file since.
WRITE_CUT_SHORT = r"(?m)unable to write (file '?[^:\n]*|new.index file)$"

# GitHub answers 410 for a deleted issue, and also where issues are turned off.
ISSUE_DELETED = "deleted"
# A secondary rate limit can be a 403 with none of the usual headers.
RATE_LIMITED = "(?i)rate limit"


def says(text: str, phrase: str) -> bool:
    return re.search(phrase, text) is not None
