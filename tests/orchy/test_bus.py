import subprocess
import sys

from orchy import EventBus


def test_subscribers_get_matching_topics_until_they_leave():
    bus, seen = EventBus(), []
    leave = bus.subscribe("tool.*", lambda topic, data: seen.append((topic, data)))
    bus.publish("tool.health", 1)
    bus.publish("note", 2)
    leave()
    bus.publish("tool.health", 3)
    assert seen == [("tool.health", 1)]


def test_order_holds_when_a_subscriber_publishes():
    bus, seen = EventBus(), []
    bus.subscribe("first", lambda *_: bus.publish("second"))
    bus.subscribe("*", lambda topic, _: seen.append(topic))
    bus.publish("first")
    assert seen == ["first", "second"]


def test_a_failing_subscriber_is_reported_and_harms_no_other(capsys):
    bus, seen = EventBus(), []
    bus.subscribe("*", lambda *_: 1 / 0)
    bus.subscribe("*", lambda _, data: seen.append(data))
    bus.publish("note", 1)
    bus.publish("note", 2)
    assert seen == [1, 2]
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_the_bus_alone_needs_no_heavy_import():
    code = "import sys, orchy; orchy.EventBus(); print({'asyncio', 'pydantic', 'harness'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
