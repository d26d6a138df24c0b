"""What the rest of the harness knows of each runner. A stored result has only the runner's name."""

from __future__ import annotations

from harness.record import Record


class RunnerTraits(Record, frozen=True):
    """What views and searches need to know of a runner."""

    name: str
    label: str | None = None  # shown beside each verdict
    stands_in_for: str | None = None  # a system that it imitates, so that every view marks it
    passes_gpu: bool = True


LOCAL = RunnerTraits("local")
DOCKER = RunnerTraits("docker", label="Docker")
WINE = RunnerTraits("wine", label="Wine", stands_in_for="Windows", passes_gpu=False)

_BY_NAME = {traits.name: traits for traits in (LOCAL, DOCKER, WINE)}


def traits_of(name: str) -> RunnerTraits:
    """A run that a later release stored may name a runner that this one lacks."""
    return _BY_NAME.get(name) or RunnerTraits(name)
