"""Words that some shell, or some program on the way, would change."""

WORDS = ["", " two  words ", "it's", '"', "one\ntwo\n", "$(touch made)", "`id`", "$HOME", "~/x", "*", "!!"]
WORDS += ["\\", "\\\\n\\'", "\\0101\\c", "%s%h", "--help", "a;b|c&d", "\t\r\x01\x1b", "naïve ✓", "\udcff"]
