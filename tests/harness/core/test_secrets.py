"""No secret reaches what gz-ia stores, and ordinary text arrives whole."""

import json
import os
import subprocess
import sys

import pytest

from harness.core import secrets
from harness.core.secrets import mask, mask_only
from harness.sessions.env_files import register_env_files

pytestmark = pytest.mark.slow

KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "BKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"]
SECRET = "sk_live_4eC39HqLyjWD"


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(secrets, "_registered", {})
    monkeypatch.setattr(secrets, "_pending", [])


@pytest.fixture
def env_file(tmp_path):
    def register(text):
        (tmp_path / ".env").write_bytes(text.encode(errors="surrogateescape"))
        register_env_files(tmp_path, [".env"])

    return register


@pytest.fixture
def project(repo):
    """Its `.env` is copied into each worktree."""
    repo.commit("Include", {".worktreeinclude": ".env*\nlocal/\n", ".gitignore": ".env*\nlocal/\n"})
    repo.write(".env", f"STRIPE={SECRET}\nNODE_ENV=development\n")
    return repo


def stored(repo):
    files = (path for path in (repo / ".git/harness").rglob("*") if path.is_file())
    return "".join(path.read_text(errors="replace") for path in files)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        (f"export STRIPE={SECRET} # live\r\nA=1\r\n", [SECRET]),
        (f"\ufeffSTRIPE = '{SECRET}'", [SECRET]),
        (f"# caf\udce9\nthis is no assignment\n# OLD={SECRET}\n", [SECRET]),
        (f"A={SECRET}\nA=overridden\n", [SECRET]),
        ('SALT="correct horse # battery"', ["correct horse # battery"]),
        (r'A="with \"quotes\" ${IN} it"', ['with "quotes" ${IN} it', r"with \"quotes\" ${IN} it"]),
        ('PEM="-----BEGIN KEY-----\r\n{}\r\n{}\r\n-----END KEY-----"'.format(*KEY_LINES), KEY_LINES),
        (r'PEM="-----BEGIN KEY-----\n{}\n{}\n-----END KEY-----"'.format(*KEY_LINES), KEY_LINES),
        ("DB_PASSWORD=swordfish", ["swordfish"]),
        ("HOOK=https://hooks.example.com/T0/Zx81Kq0pLm3", ["https://hooks.example.com/T0/Zx81Kq0pLm3"]),
        ("DATABASE_URL=postgres://app:p%40ss%2Fw0rd@db/app", ["p%40ss%2Fw0rd", "p@ss/w0rd"]),
    ],
)
def test_an_env_file_is_read_as_people_write_it(env_file, capfd, text, hidden):
    env_file(text)
    assert [mask(f"<{secret}>")[:9] for secret in hidden] == ["<[masked "] * len(hidden)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "line",
    [
        *("DEBUG=true", "STAGE=development", "SERVER=localhost", "MAX_TOKENS=4096", "EMPTY=", "BARE"),
        *("AWS_REGION=us-east-1", "APP_NAME=my-project", "TZ=Europe/Berlin", "BIND=127.0.0.1:8080"),
        *("API=http://localhost:3000/api/v1", "UPLOADS=./data/uploads", "OPENAI_MODEL=gpt-4o-mini"),
    ],
)
def test_a_setting_is_left_alone(env_file, line):
    env_file(line)
    assert mask(line) == line


def test_a_short_or_common_password_is_masked_only_in_its_place(env_file, monkeypatch):
    env_file("POSTGRES_PASSWORD=postgres\nPIN_PASS='abc'\n")
    monkeypatch.setenv("URL", "postgres://postgres:postgres@db/app")
    assert mask("postgres abc POSTGRES_PASSWORD=postgres PIN_PASS='abc' " + os.environ["URL"]) == (
        "postgres abc POSTGRES_PASSWORD=[masked POSTGRES_PASSWORD] PIN_PASS='[masked PIN_PASS]' "
        "postgres://postgres:[masked URL]@db/app"
    )


@pytest.mark.parametrize(
    ("url", "password"),
    [
        ("redis://:{}@cache:6379/0", "s3cret-pass"),
        ("mysql://root:{}@db/app?by=a@b", "with@and#signs"),
        ("postgres://app:{}@db/app", "base64/with+slash="),
        ("amqp://a:first@one/x,amqp://b:{}@two/x", "the-second-one"),
        ("https://{}@github.com/octo/demo", "ghp_0123456789abcdef"),
        ("jdbc:postgresql://db/app?user=app&password={}&ssl=true", "s3cret-pass"),
    ],
)
def test_a_password_in_any_variables_url_is_masked(monkeypatch, url, password):
    monkeypatch.setenv("SERVICE", url.format(password))
    assert mask(f"bad password {password}") == "bad password [masked SERVICE]"


def test_a_port_is_no_password(monkeypatch):
    monkeypatch.setenv("MIRROR", url := "http://localhost:4873/packages/@scope/name")
    assert mask(url) == url


@pytest.mark.parametrize("detach", [(), ("--detach",)])
def test_a_run_stores_no_value_of_a_copied_file(project, detach):
    project.write(".env.production", "MAIL=m41l-0123456789\n")
    project.write("local/api/.env", "QUEUE=qu3ue-0123456789\n")
    script = "cat .env .env.production local/api/.env; echo $DATABASE_URL"
    project.gz(
        *(
            "session",
            "new",
            "--name",
            "s",
            "--driver",
            "shell",
            "--headless",
            *detach,
            "--",
            "sh",
            "-c",
            script,
        ),
        env={"DATABASE_URL": "postgres://app:db-0123456789@db/app"},
    )
    project.gz("session", "wait", "s")
    kept = stored(project)
    assert SECRET not in kept and "0123456789" not in kept
    assert "STRIPE=[masked STRIPE]" in kept and "NODE_ENV=development" in kept and "[masked QUEUE]" in kept


def test_the_task_and_the_arguments_are_stored_without_them(project):
    project.write(".env.test", "MAIL=m41l-0123456789\n")
    new = ("session", "new", "--driver", "shell", "--no-start", "-p", "Try m41l-0123456789")
    assert "hold a secret" in project.gz(*new, "--", "echo", SECRET).stderr
    assert SECRET not in (kept := stored(project)) and "Try [masked MAIL]" in kept


def test_a_later_command_knows_the_copy_after_the_original_has_changed(project):
    project.session("s")
    project.write(".env", "STRIPE=sk_live_rotated_01\n")
    project.gz(
        "tool",
        "call",
        "session_log",
        json.dumps({"message": f"{SECRET} sk_live_rotated_01"}),
        "--session",
        "s",
    )
    assert project.events("s", "note")[0]["data"]["message"] == "[masked STRIPE] [masked STRIPE]"


def test_the_output_of_setup_and_check_is_masked_even_in_an_endless_line(project):
    project.script("noisy", 'cat .env; . ./.env; for _ in $(seq 3000); do printf "$STRIPE"; done')
    project.commit("Noisy", {"noisy": project.read("noisy")})
    project.configure('setup = ["cat .env"]\ncheck = ["./noisy; false"]\n')
    made = project.gz("session", "new", "--name", "s", "--driver", "shell", "--", "touch", "work")
    checked = project.gz("session", "check", "s", code=1)
    for text in (made.stderr, checked.stdout + checked.stderr, stored(project)):
        assert "[masked STRIPE]" in text and "sk_l" not in text and "yjWD" not in text


def test_a_pipe_in_place_of_the_file_is_not_read(tmp_path):
    os.mkfifo(tmp_path / ".env")
    (tmp_path / ".env.local").write_text(f"A={SECRET}")
    register_env_files(tmp_path, [])
    assert mask(SECRET) == "[masked A]"


@pytest.mark.parametrize("command", [("list",), ("path", "s")])
def test_commands_that_store_nothing_parse_no_file(project, command):
    project.session("s")
    argv = [sys.executable, "-X", "importtime", "-m", "harness", "session", *command]
    imported = subprocess.run(argv, cwd=project.path, capture_output=True, text=True, check=True).stderr
    assert "harness.cli" in imported and "dotenv" not in imported


def test_secrets_are_masked_at_any_depth(monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "abcd-1234-secret")
    monkeypatch.setenv("MAX_TOKENS", "100")
    assert mask({"a": ["x abcd-1234-secret 100"]}) == {"a": ["x [masked SERVICE_TOKEN] 100"]}


def test_a_secret_is_masked_however_json_or_a_url_escapes_it():
    printed = [r"clé\"/a&b-123", r"clé\"/a\u0026b-123", r"clé\"\/a&b-123", "cl%C3%A9%22/a%26b-123"]
    assert mask_only(printed, {"KEY": 'clé"/a&b-123'}) == ["[masked KEY]"] * 4
