"""A supervisor of the first release starts this path at each commit, also after an upgrade."""

import runpy

runpy.run_module("harness.isolation.private_git.export", run_name="__main__")
