"""A key that is added to the settings needs trust, without anyone having to say so."""

import pytest

from harness.project import config, settings, trust
from harness.project.repository import find_repository


class Lists(settings.Table):
    risky: list[str] = []
    safe: list[str] = []


class Later(settings.Settings):
    novel: str = "default"
    lists: Lists = Lists()


@pytest.fixture
def project(repo, monkeypatch):
    for module in (settings, config):
        monkeypatch.setattr(module, "Settings", Later)
    return find_repository(repo.path)


def test_a_new_key_has_no_effect_until_it_is_trusted(repo, project):
    repo.write(config.TEAM_FILE, 'novel = "theirs"\n')
    found = config.load_config(project)
    assert (found.untrusted, found._settings.novel) == ({"novel"}, "default")
    trust.accept(project, found.risky)
    found = config.load_config(project)
    assert (found.untrusted, found._settings.novel) == (set(), "theirs")


def test_the_parts_of_a_table_are_trusted_alone_and_their_lists_add_up(repo, project, monkeypatch, tmp_path):
    monkeypatch.setitem(trust._HARMLESS, "lists.safe", trust._always)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "gz-ia").mkdir()
    (tmp_path / "gz-ia/config.toml").write_text('[lists]\nrisky = ["mine"]\nsafe = ["mine"]\n')
    repo.write(config.TEAM_FILE, '[lists]\nrisky = ["theirs"]\nsafe = ["theirs"]\n')
    found = config.load_config(project)
    assert found.untrusted == {"lists.risky"}
    assert found._settings.lists == Lists(risky=["mine"], safe=["mine", "theirs"])
    trust.accept(project, found.risky)
    assert config.load_config(project)._settings.lists.risky == ["mine", "theirs"]


def test_harmless_values_need_no_trust(repo, project):
    repo.write(
        config.TEAM_FILE,
        'driver = "shell"\nbranch_prefix = "x/"\nmax_file_mb = 1\nkeep_ignored_mb = 1\n'
        "keep_removed_days = 1\n"
        'setup = []\ncheck = []\nmode = "supervised"\nsandbox = "auto"\nworktrees = "trees"\n[drivers]\n',
    )
    assert config.load_config(project).risky == {}
