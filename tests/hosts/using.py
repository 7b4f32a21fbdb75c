"""Start sessions on the SSH host `box`, and look at what it holds."""

from tests.support import Checkout, eventually

SHELL = ("--driver", "shell", "--mode", "autonomous", "--headless")
UNTIL_GO = "while [ ! -e ~/go ]; do sleep 0.1; done"


def configure(home, text):
    """The text goes on in the table of the host."""
    user = Checkout(home / ".config/gz-ia")
    user.write("config.toml", user.read("config.toml") + text)


def start(human, name, script, *flags, host="box", **options):
    where = ("--host", host) if host else ()
    return human.json(
        "new", *where, "--name", name, *SHELL, "-d", *flags, "--", "sh", "-c", script, **options
    )


def finish(human, *names, code=0):
    """The state that each ends in."""
    return [each["state"] for each in human.json("wait", *names, "--timeout", "90s", code=code)["sessions"]]


def project_on(box):
    (folder,) = box.home.path.glob(".local/share/gz-ia/hosted/*")
    return Checkout(folder)


def worktree(box, name):
    return Checkout(project_on(box) / ".harness/worktrees" / name)


def request(human, about):
    """The one request in the inbox, once it is about that."""

    def waiting():
        return [each for each in human.json("approval", "list")["approvals"] if about in str(each["input"])]

    (found,) = eventually(waiting, f"a request about {about}")
    return found


def files_that_hold(box, *texts):
    """On the far disk: the user's home and /tmp."""
    patterns = [word for text in texts for word in ("-e", text)]
    grep = ("-exec", "grep", "-lsaF", *patterns, "{}", "+")
    return box.run(
        "find", box.home.path, "/tmp", "-xdev", "-type", "f", *grep, check=False
    ).stdout.splitlines()
