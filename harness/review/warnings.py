"""What a reviewer should look at twice."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from harness.git.trees import FileChange

# A pattern matches at any depth, and a folder matches all that is in it.
_RUNS_LATER = {
    "CI": (
        *(".github/workflows", ".github/actions", ".gitlab-ci.yml", ".circleci", ".buildkite", ".ci"),
        *("Jenkinsfile", ".travis.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml"),
    ),
    "git hooks": (".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.y*ml", ".lefthook*"),
    "git filters and submodules": (".gitattributes", ".gitmodules"),
    "agent settings": (
        *(".claude", ".codex", ".opencode", "opencode.json*", ".pi", ".agents", ".gemini", ".cursor"),
        ".mcp.json",
    ),
    "shell and editor settings": (".envrc", ".vscode/tasks.json", ".vscode/settings.json", ".devcontainer"),
    "gz-ia's settings": (".harness/config.toml", ".worktreeinclude"),
}


def runs_later(files: Iterable[FileChange]) -> list[str]:
    """One warning for each kind of changed file that runs code after it has landed."""
    paths = [path for file in files for path in file.paths]
    warnings = []
    for kind, patterns in _RUNS_LATER.items():
        if found := [
            p for p in paths if any(fnmatchcase(f"/{p}/", f"*/{pattern}/*") for pattern in patterns)
        ]:
            more = f" and {len(found) - 5} more" if len(found) > 5 else ""
            warnings.append(f"changes files that run code later ({kind}): {', '.join(found[:5])}{more}")
    return warnings
