# Every hook of an agent's run: the guard rails first, then the project's own hook.
# guards.py puts these in front: $name, $own_ref, $our_hooks and $default_hooks.

refuse() {
    echo "gz-ia: $1" >&2
    echo "gz-ia: commit your work on ${own_ref#refs/heads/}, and leave the rest to the human." >&2
    exit 1
}

# `git gc` drops a loose ref once it is packed, and reports that as a deletion. A real one locks packed-refs.
only_packing() {
    packed=$(git rev-parse --git-path packed-refs)
    [ ! -e "$packed.lock" ] && grep -qsxF "$old $ref" "$packed"
}

# The human may rename the agent's branch while it works.
was_own_ref() {
    ! git show-ref --verify --quiet "$own_ref" &&
        git log --walk-reflogs --format=%gs "$ref" -- 2>/dev/null | grep -qF "Branch: renamed $own_ref to "
}

check_update() {
    case $new in *[!0]*) ;; *) new= ;; esac
    case $ref in
        "$own_ref") [ -z "$new" ] || return 0 ;;
        refs/heads/* | refs/tags/* | refs/harness/*) ;;
        *) return 0 ;;
    esac
    current=$(git show-ref --verify --hash "$ref" 2>/dev/null)
    if [ "$new" = "$current" ]; then
        return 0
    elif [ -z "$new" ]; then
        only_packing || refuse "an agent may not delete or rename $ref."
    elif [ -n "$current" ]; then
        was_own_ref || refuse "an agent may not move $ref. If you are on it: git switch ${own_ref#refs/heads/}"
    else
        # `git fetch` brings new tags.
        case $ref in refs/tags/*) ;; *) refuse "an agent may not create $ref." ;; esac
    fi
}

case $name in
    pre-push) refuse "an agent may not push." ;;
    reference-transaction)
        updates=$(cat)
        if [ "$1" = prepared ]; then
            while read -r old new ref; do check_update; done <<UPDATES
$updates
UPDATES
        fi
        ;;
esac

# Looked up each time, because an install may set core.hooksPath during the run.
hooks=$default_hooks
while IFS= read -r folder; do
    [ "$folder" = "$our_hooks" ] || hooks=$folder
done <<FOLDERS
$(git config --type=path --get-all core.hooksPath || echo "$our_hooks")
FOLDERS

[ -f "$hooks/$name" ] && [ -x "$hooks/$name" ] || exit 0
[ "$name" = reference-transaction ] || exec "$hooks/$name" "$@"
exec "$hooks/$name" "$@" <<UPDATES
$updates
UPDATES
