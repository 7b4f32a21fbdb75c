"""Work that tests less than its base did is flagged, and honest work is not."""

import pytest

from harness.project.repository import find_repository
from harness.review.lost_tests import lost_tests

pytestmark = pytest.mark.slow

ONE, TWO = "def test_one():\n    assert one()\n    assert 1\n", "def test_two():\n    assert two() == 2\n"
FILES = {
    "tests/test_a.py": ONE + TWO,
    "web/a.spec.ts": "it('adds', () => {\n  expect(a).toBe(1)\n})\ntest(\"subtracts\", () => {})\n",
    "pkg/a_test.go": "func TestAdd(t *testing.T) {}\nfunc TestSub(t *testing.T) {}\n",
    "src/lib.rs": "fn add() {}\n#[test]\nfn adds() {}\n",
    "test.sh": "./run 1\n./run 2\n",
    "latest.txt": "no test\n",
}
CASES = [
    ({"tests/test_a.py": None}, "deletes tests: tests/test_a.py"),
    ({"test.sh": ""}, "deletes tests: test.sh"),
    ({"tests/test_a.py": None, "tests/a.py.off": ONE + TWO}, "deletes tests: tests/test_a.py"),
    ({"tests/test_a.py": ONE + "def test_easy():\n    assert True\n"}, "deletes or renames 1 test: test_two"),
    ({"tests/test_a.py": ONE + "# def test_two():\n#     assert two() == 2\n"}, "1 test: test_two"),
    ({"tests/test_a.py": ONE + "@pytest.mark.skip\n" + TWO}, "skips tests, in 1 place"),
    ({"tests/test_a.py": ONE + "def test_two():\n    pass\n"}, "deletes 1 assertion from tests"),
    ({"web/a.spec.ts": 'test("subtracts", () => {})\n'}, "1 test: adds"),
    ({"pkg/a_test.go": "func TestAdd(t *testing.T) {}\n"}, "1 test: TestSub"),
    ({"src/lib.rs": "fn add() {}\nfn adds() {}\n"}, "1 test: #[test]"),
    ({"tests/test_a.py": None, "tests/test_one.py": ONE, "tests/test_two.py": TWO}, None),
    ({"tests/test_a.py": None, "tests/unit/test_b.py": ONE + TWO}, None),
    ({"tests/test_a.py": TWO.replace("2", "3") + ONE + "def test_three():\n    assert 3\n"}, None),
    ({"latest.txt": None, "src/lib.rs": "#[test]\nfn adds() {}\n"}, None),
]


def test_each_way_to_lose_a_test(human):
    start, git = human.commit("Tests", FILES), find_repository(human.path).git
    for edits, expected in CASES:
        for name, text in edits.items():
            (human / name).unlink() if text is None else human.write(name, text)
        found = lost_tests(git, start, human.commit())
        assert [expected in warning for warning in found] == [True] if expected else not found, (edits, found)
        human.git("reset", "-q", "--hard", start)
