"""The far side of `--host`: answers another machine's gz-ia, with the use cases that the commands have."""
