import pytest

from harness.model.results.run import Attempt, CellResult
from harness.render import words


def test_only_an_attempt_on_a_stand_in_is_marked():
    def mark(runner, *attempts):
        cell = CellResult("bug", {}, "pass", runner=runner, attempts=attempts)
        return words.stand_in_mark([cell])

    assert mark("wine", Attempt()) == " (Wine)"
    assert mark("wine") == ""
    assert mark("docker", Attempt()) == ""


@pytest.mark.parametrize(
    ("axis", "text"),
    [
        ("cuda", "no GPU"),
        ("packages.nvidia-cuda-runtime", "no nvidia-cuda-runtime"),
        ("packages.cuda", "no cuda"),
        ("env.cuda", "cuda unset"),
    ],
)
def test_only_the_cuda_axis_reads_no_gpu_when_unset(axis, text):
    assert words.setting(axis, None) == text
