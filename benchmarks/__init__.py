"""Benchmarks. They print ratios within one run, and no test depends on them."""
