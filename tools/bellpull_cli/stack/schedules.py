"""Fires the deployed schedules at once and then on time, in place of the emulator's scheduler."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from botocore.exceptions import BotoCoreError

from ..errors import CannotRun
from .emulator import Emulator


@contextmanager
def schedules_running(aws: Emulator) -> Iterator[None]:
    """Keeps the schedules firing. When the block begins, each schedule's function has run once."""
    scheduler, functions = aws.client("scheduler"), aws.client("lambda")
    stopped = threading.Event()
    try:
        for listed in scheduler.list_schedules()["Schedules"]:
            schedule = scheduler.get_schedule(Name=listed["Name"])
            target, period = schedule["Target"], _period_seconds(schedule["ScheduleExpression"])
            threading.Thread(target=_repeat, args=(functions, target, period, stopped), daemon=True).start()
            _fire(functions, target)
        yield
    finally:
        stopped.set()


def _period_seconds(expression: str) -> int:
    rate = re.fullmatch(r"rate\((\d+) minutes?\)", expression)
    if not rate:
        raise CannotRun(f"Embedded AWS runs only schedules in minutes, not {expression}.")
    return int(rate[1]) * 60


def _repeat(functions: Any, target: dict[str, str], period: int, stopped: threading.Event) -> None:
    # Counting from the start cannot drift, and a thread for each firing lets none delay the next.
    start = time.monotonic()
    while not stopped.wait(period - (time.monotonic() - start) % period):
        threading.Thread(target=_fire, args=(functions, target), daemon=True).start()


def _fire(functions: Any, target: dict[str, str]) -> None:
    # A function's failure is in the log, and the emulator's end is noticed by whoever runs it.
    with suppress(BotoCoreError):
        functions.invoke(FunctionName=target["Arn"], Payload=target.get("Input") or "{}")
