"""`@read-only`: everyday commands that only read, each with the options that keep it so.

An option is listed only if, in the GNU and the BSD program alike, it writes nothing, runs nothing, names
no file and follows no symlink. Abbreviations are not listed, so they are asked about.
"""

import re

from harness.rules.shell import NotUnderstood, Words
from harness.rules.syntax import spell

# `-n=` takes a value. `--color?` may have one, attached. `-#` is a count, as in `head -5`.
_DIFF = """-p -u -s -w -b -z -R -U? -M? --patch --no-patch --stat? --shortstat --numstat --summary --raw
    --name-only --name-status --unified? --color? --no-color --word-diff? --diff-filter= --find-renames?
    --no-renames --ignore-all-space --ignore-space-change --no-ext-diff --no-textconv"""
_LOG = f"""{_DIFF} -# -n= -i -S= -G= --max-count= --skip= --oneline --graph --all --decorate? --no-decorate
    --pretty? --format? --abbrev-commit --date= --since= --until= --after= --before= --author= --grep=
    --reverse --follow --first-parent --merges --no-merges --left-right"""
_GREP = """-e= -i -v -w -c -l -n -o -q -F -P -H -A= -B= -C= -m= --regexp= --ignore-case --invert-match
    --word-regexp --count --files-with-matches --files-without-match --line-number --only-matching --quiet
    --fixed-strings --after-context= --before-context= --max-count="""
_TABLE = {
    "git status": "-s -b -z -u? --short --branch --long --porcelain? --untracked-files? --ignored?",
    "git diff": f"{_DIFF} --cached --staged --merge-base --check --quiet --exit-code",
    "git log": _LOG,
    "git show": _LOG,
    "git blame": "-L= -w -s -e -l --date= --porcelain --line-porcelain",
    "git grep": f"{_GREP} -E -I -L -h --cached --untracked --name-only",
    "git ls-files": "-c -d -m -o -s -z --cached --deleted --modified --others --stage --exclude-standard",
    "git rev-parse": "-q --verify --short? --abbrev-ref? --show-toplevel --is-inside-work-tree",
    "git branch": "-a -r -v --all --remotes --verbose --list --show-current",
    "ls": "-1 -a -A -d -F -h -i -l -n -p -r -R -s -S -t --all --almost-all --color?",
    "cat": "-A -b -e -E -n -s -t -T -v --number",
    "head": "-# -n= -c= -q -v --lines= --bytes=",
    "tail": "-# -n= -c= -q -v --lines= --bytes=",
    "wc": "-c -l -L -m -w --bytes --chars --lines --words",
    "nl": "-b= -w=",
    "cut": "-b= -c= -d= -f= -s",
    "sort": "-b -f -h -k= -n -r -s -t= -u -V",
    "uniq": "-c -d -i -u",
    "grep": f"{_GREP} -E -I -L -a -h -r -s -x --recursive --extended-regexp --color? --context? "
    "--include= --exclude= --exclude-dir=",
    "rg": f"{_GREP} -N -S -U -s -u -x -g= -t= -T= --glob= --type= --type-not= --files --hidden --no-ignore "
    "--smart-case --multiline --heading --no-heading --color= --context= --max-depth= --sort= --json",
    "sed": "-n",
    "pwd": "-L -P",
    "true": "",
}
_OPTIONS = {
    name: {option.rstrip("=?"): option[-1] for option in options.split()} for name, options in _TABLE.items()
}
_SEARCHES = ("grep", "rg", "git grep")
_PATTERN_OPTIONS = ("-e", "--regexp")
_LINE_RANGES = re.compile(r"(?:(?:\d+|\$)(?:,(?:\+?\d+|\$))?p(?:; ?|\Z))+")
_FIND_WORDS = {"(", ")", "!", "-not", "-a", "-and", "-o", "-or", "-empty", "-prune", "-print", "-print0"}
_FIND_TESTS = {"-name", "-iname", "-path", "-ipath", "-type", "-maxdepth", "-mindepth", "-size", "-mtime"}


def paths_read(words: Words) -> list[str]:
    """Every word that may be a path, if the command only reads. git's own options are already gone."""
    length = 2 if words[0] == "git" else 1
    name, arguments = " ".join(words[:length]), words[length:]
    if name == "echo":
        return []
    if name == "find":
        return _find(arguments)
    if name not in _OPTIONS or " " in words[0]:
        raise NotUnderstood(f"no rule allows {spell(words)}")
    given, operands, values = _split(name, arguments)
    if name == "git branch" and operands:
        raise NotUnderstood(f"git branch may create {operands[0]}")
    # uniq overwrites its second operand, and to BSD's, any word after the first is one.
    if name == "uniq" and operands and arguments.index(operands[0]) < len(arguments) - 1:
        raise NotUnderstood(f"uniq may write {arguments[-1]}")
    if length == 2 and any(re.search(r"%[-+ ]?G", word) for word in arguments):
        raise NotUnderstood("%G makes git run a program that checks signatures")
    if name == "sed" and not (
        arguments[:1] == ("-n",) and operands and _LINE_RANGES.fullmatch(operands.pop(0))
    ):
        raise NotUnderstood("of sed, only -n with a range of lines is known to be harmless")
    if name in _SEARCHES and not given & {*_PATTERN_OPTIONS, "--files"}:
        del operands[:1]
    return operands + values


def _split(name: str, arguments: Words) -> tuple[set[str], list[str], list[str]]:
    """The options, the operands, and the values that are words of their own."""
    known, rest = _OPTIONS[name], list(arguments)
    given: set[str] = set()
    operands: list[str] = []
    values: list[str] = []
    while rest:
        word = rest.pop(0)
        if word == "--":
            return given, operands + rest, values
        if word == "-" or not word.startswith("-"):
            operands.append(word)
            continue
        if word.startswith("--"):
            option, equals, _ = word.partition("=")
            attached = bool(equals)
        elif re.fullmatch(r"-[0-9]+", word):
            option, attached = "-#", False
        else:
            # In `-rnA3`, the first letter that is not a plain flag takes the rest as its value.
            plain = (known.get(f"-{letter}") == letter != "#" for letter in word[1:-1])
            at = next((at for at, is_plain in enumerate(plain, 1) if not is_plain), len(word) - 1)
            option, attached = f"-{word[at]}", at < len(word) - 1
        if option not in known or (attached and known[option] not in "=?"):
            raise NotUnderstood(f"{word} is not among the harmless options of {name}")
        given.add(option)
        if known[option] == "=" and not attached:
            # Should some version take no value here, the next word must be harmless by itself.
            if not rest or re.match(r"-\D", rest[0]):
                raise NotUnderstood(f"{word} has no plain value")
            value = rest.pop(0)
            values += [] if option in _PATTERN_OPTIONS else [value]
    return given, operands, values


def _find(arguments: Words) -> list[str]:
    rest, starts = list(arguments), []
    while rest and not rest[0].startswith("-") and rest[0] not in _FIND_WORDS:
        starts.append(rest.pop(0))
    while rest:
        word = rest.pop(0)
        if word in _FIND_TESTS and rest:
            rest.pop(0)
        elif word not in _FIND_WORDS:
            raise NotUnderstood(f"{word} is not among the harmless options of find")
    return starts
