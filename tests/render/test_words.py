from harness.model.result import Attempt, CellResult
from harness.render import words


def test_only_an_attempt_on_a_stand_in_is_marked():
    def mark(runner, *attempts):
        cell = CellResult("bug", {}, "pass", runner=runner, attempts=attempts)
        return words.stand_in_mark([cell])

    assert mark("wine", Attempt()) == " (Wine)"
    assert mark("wine") == ""
    assert mark("docker", Attempt()) == ""
