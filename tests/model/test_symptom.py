from hypothesis import given, strategies as st

from harness.model.case.symptom import generalise, learn, search
from harness.model.results.run import Attempt, Raised
from harness.model.results.verdict import judge


def os_error(message):
    return Attempt(exit_code=1, exception=Raised("OSError", message, ("OSError",)))


@given(st.text(max_size=80))
def test_a_generalised_message_matches_itself(message):
    assert search(generalise(message), message)


def test_a_learnt_symptom_survives_other_paths_and_numbers():
    symptom = learn(os_error("cannot map /tmp/a/b.bin at 0x7f00, size 12"))
    same_bug = os_error("cannot map C:\\x\\y.bin at 0xab, size 4096")
    other_bug = os_error("disk full")
    assert judge(same_bug, [symptom]) == "fail"
    assert judge(other_bug, [symptom]) == "error"
