import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from harness.errors import Skipped, Unbuildable
from harness.system.once import Once


def test_threads_with_one_key_share_one_answer():
    once = Once()
    calls = []

    def slow_work():
        calls.append("called")
        time.sleep(0.05)  # so that the other threads ask meanwhile
        return "answer"

    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(once.get, "key", slow_work) for _ in range(4)]
    assert {future.result() for future in futures} == {"answer"}
    assert calls == ["called"]


def test_different_keys_do_not_wait_for_each_other():
    once = Once()
    both_at_work = threading.Barrier(2, timeout=10)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(once.get, "a", both_at_work.wait)
        second = pool.submit(once.get, "b", both_at_work.wait)
    assert first.exception() is None
    assert second.exception() is None


@pytest.mark.parametrize("refusal", [Skipped("no GPU"), Unbuildable("no wheel")], ids=str)
def test_a_refusal_is_remembered(refusal):
    once = Once()
    work = Mock(side_effect=refusal)
    for _ in range(2):
        with pytest.raises(type(refusal)):
            once.get("key", work)
    assert work.call_count == 1


@pytest.mark.parametrize(
    "fault", [Unbuildable("timed out", transient=True), OSError("disk full")], ids=str
)
def test_work_is_tried_again_after_a_fault(fault):
    once = Once()
    work = Mock(side_effect=[fault, "answer"])
    with pytest.raises(type(fault)):
        once.get("key", work)
    assert once.get("key", work) == "answer"
