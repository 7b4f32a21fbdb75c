"""How to upgrade an agent, judged from where its program is. Another installer would add a second copy."""

import re
import shlex
from pathlib import Path

# The first pattern that matches the program's real path decides. Node itself is often installed by one
# of these, and what lies in its folder is then npm's.
_MANAGERS = {
    r"/Caskroom/([^/]+)/": "brew upgrade --cask {}",
    r"/Cellar/(?!node[/@])([^/]+)/": "brew upgrade {}",
    r"/mise/(installs/(?!node/)|shims/)|/mise$": "mise upgrade",
    r"/\.asdf/installs/(?!nodejs/)([^/]+)/": "asdf install {} latest",
    r"^/nix/store/": "with Nix, by updating your channel or flake",
    r"^/usr/bin/": "with your system's package manager",
}
_NODE_MANAGERS = {
    r"/\.volta/": "volta install",
    r"/\.bun/": "bun add -g",
    r"/pnpm/": "pnpm add -g",
    r"/yarn/global/": "yarn global add",
    r"/lib/node_modules/": "npm install -g",
    r"^(.*?)/node_modules/": "npm install --prefix {}",
}


def upgrade_hint(program: Path, install_hint: str, update_command: str) -> str:
    real = program.resolve()
    # An agent's own installer uses a folder that is named after it, or else ~/.local/bin.
    own = rf"/(\.|\.local/share/){re.escape(program.name)}/|/\.local/bin/"
    ways = _MANAGERS | ({own: update_command} if update_command else {})
    if npm := re.fullmatch(r"npm install -g (\S+)( \(.*\))?", install_hint):
        ways |= {place: f"{verb} {npm[1]}@latest{npm[2] or ''}" for place, verb in _NODE_MANAGERS.items()}
    for place, way in ways.items():
        if found := re.search(place, str(real)):
            return f"upgrade it: {way.replace('{}', shlex.quote(found[1])) if '{}' in way else way}"
    return f"upgrade {real} the way you installed it" + (f", such as: {install_hint}" if install_hint else "")
