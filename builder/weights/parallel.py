"""Run one job per file on a few threads, and stop them all at the first failure or Ctrl-C."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = 8


class Stopped(Exception):
    """Another job failed, or the user interrupted."""


def in_parallel(
    job: Callable[[Item, Callable[[int], None]], Result],
    items: Sequence[Item],
    advance: Callable[[int], None],
) -> list[Result]:
    """Results in the order of `items`. A job is stopped from within its next `advance` call.

    The threads are daemons, unlike an executor's, so Ctrl-C does not wait on a silent server.
    """
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    stop = threading.Event()

    def advance_or_stop(amount: int) -> None:
        if stop.is_set():
            raise Stopped
        advance(amount)

    def work() -> None:
        while not stop.is_set():
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = job(item, advance_or_stop)
            except BaseException as error:
                failures.append(error)
                stop.set()

    threads = [threading.Thread(target=work, daemon=True) for _ in items[:WORKERS]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        stop.set()
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]
