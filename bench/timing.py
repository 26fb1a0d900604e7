"""Times contestants against each other, in microseconds per call."""

import statistics
import time
from collections.abc import Callable, Mapping

Work = Callable[[], object]

# The name of a piece of work, opdock's time, and each peer's.
Row = tuple[str, float, dict[str, float]]

ROUNDS = 3
BATCHES = 3
BATCH_SECONDS = 0.01

# A pool's threads spin for a while after a call, and would take a core from the next contestant.
SETTLE_SECONDS = 0.02

# A thread that has just been woken shares a core with its waker, until the system moves it.
WARM_SECONDS = 0.03


def _batch(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def _batches(work: Work) -> list[float]:
    time.sleep(SETTLE_SECONDS)
    warm_until = time.perf_counter() + WARM_SECONDS
    while time.perf_counter() < warm_until:
        work()
    calls = 1
    while (seconds := _batch(work, calls)) * calls < BATCH_SECONDS / 4:
        calls *= 4
    calls = max(1, round(BATCH_SECONDS / seconds))
    return [_batch(work, calls) * 1e6 for _ in range(BATCHES)]


def measure_all(contestants: Mapping[str, Work]) -> dict[str, float]:
    """Median times. The contestants take turns, so a slow spell of the machine hits them all."""
    for work in contestants.values():
        work()
    samples: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(ROUNDS):
        for name, work in contestants.items():
            samples[name] += _batches(work)
    return {name: statistics.median(times) for name, times in samples.items()}


def compare(name: str, ours: Work, peers: Mapping[str, Work]) -> Row:
    """Each function must wait for its result."""
    times = measure_all({"opdock": ours, **peers})
    return name, times.pop("opdock"), times


def once(work: Work) -> float:
    """For what happens only the first time, such as a compilation."""
    return _batch(work, 1) * 1e6
