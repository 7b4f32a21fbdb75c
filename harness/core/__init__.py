"""Plumbing that knows nothing of git or of sessions: errors, files, text and platforms."""

import sys

if "harness.errors" in sys.modules:  # only the first release has that module
    from harness.core.first_release import forget_old_modules

    forget_old_modules()
