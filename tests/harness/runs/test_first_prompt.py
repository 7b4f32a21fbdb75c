import pytest

pytestmark = pytest.mark.slow


def test_the_first_prompt_typed_in_the_agents_screen_becomes_the_task(runs, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "sesame4242")
    prompts = '("/model", "Log in with sesame" + "4242", "And test it")'
    script = f'emit("Ready")\nfor text in {prompts}: emit("Message", text=text, role="user")'
    runs.start(script, interactive=True)
    assert runs.ended().task == "Log in with [masked MY_TOKEN]"
