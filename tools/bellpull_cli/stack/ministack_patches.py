"""Everything that Bellpull changes in ministack, inside the emulator's process.

Each change replaces a private name, which is why ministack is pinned to one version.

1. An idle ministack polls its queues once a second, which makes a delayed tick up to a second late.
   Here it polls every 50 ms.
2. It handles a FIFO queue's messages one at a time, so one slow pull request holds up all the others.
   Here single messages of different groups run side by side, as on AWS.
3. It waits up to 50 ms for logs after each invocation, and then keeps them all in memory.
   Here they go to standard output as they are written.
4. Its scheduler starts a minute late and drifts by seconds, leaving gaps between minutes of ticks.
   Here it is off, and `schedules.py` fires the schedules instead.
5. `POST /_bellpull/warm` starts the functions' workers ahead of their first event.
6. Its CloudFormation refuses an alarm on metric math. Such an alarm is created on the first metric that it
   reads, which loses nothing, since no alarm fires here.
"""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ministack import app as gateway
from ministack.core import lambda_runtime
from ministack.services import lambda_svc, scheduler
from ministack.services.cloudformation import provisioners

_IDLE_SECONDS = 0.05
_stock_concurrency = lambda_svc._sqs_esm_concurrency
_stock_alarm = provisioners._cw_metric_alarm_record


def tuned_app() -> Any:
    """Applies the changes, and returns the ASGI application."""
    _replace(lambda_svc, "_poll_loop", _poll_queues)
    _replace(lambda_svc, "_sqs_esm_concurrency", _concurrency)
    _replace(lambda_svc, "_emit_lambda_logs", _print_failure)
    _replace(lambda_runtime.Worker, "_read_stderr", _print_logs)
    _replace(lambda_runtime.Worker, "_drain_stderr_bounded", lambda worker: "")
    _replace(scheduler, "start_scheduler", lambda: None)
    _replace(provisioners, "_cw_metric_alarm_record", _alarm_without_math)
    return _app


def _replace(owner: object, name: str, replacement: object) -> None:
    getattr(owner, name)  # Fails loudly if another version has renamed it.
    setattr(owner, name, replacement)


def _poll_queues() -> None:
    while True:
        lambda_svc._esm_wake.clear()
        try:
            had_messages = lambda_svc._poll_sqs()
        except Exception:
            lambda_svc.logger.exception("Could not poll the queues")
            had_messages = False
        if not had_messages:
            lambda_svc._esm_wake.wait(_IDLE_SECONDS)


def _concurrency(mapping: dict[str, Any], function: object, config: object, queue: object = None) -> int:
    # The queue itself withholds a group while one of its messages is in flight.
    keeps_order = mapping.get("BatchSize") == 1
    return int(_stock_concurrency(mapping, function, config, None if keeps_order else queue))


def _alarm_without_math(name: str, properties: dict[str, Any]) -> Any:
    if queries := properties.get("Metrics"):
        first = next(query["MetricStat"] for query in queries if "MetricStat" in query)
        plain = {"Metrics": None, "Statistic": first["Stat"], "Period": first["Period"], **first["Metric"]}
        properties = properties | plain
    return _stock_alarm(name, properties)


def _print_logs(worker: Any) -> None:
    for line in worker._proc.stderr:
        _print(worker.config, line)


def _print_failure(function: Any, request_id: str, text: str, failed: bool, *_: object, **__: object) -> None:
    report = (function.get("config") or function, f"FAILED\n{text}")
    if failed and text.endswith("Worker process died"):
        # A supervisor's SIGTERM reaches the workers too. If that is why one died, this process ends first.
        threading.Timer(2, _print, report).start()
    elif failed:
        _print(*report)


def _print(config: dict[str, Any], text: str) -> None:
    name = config["Handler"].partition(".")[0]
    sys.stdout.write("".join(f"{name}: {line}\n" for line in text.splitlines()))
    sys.stdout.flush()


async def _app(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope.get("path") != "/_bellpull/warm":
        await gateway.app(scope, receive, send)
        return
    try:
        await asyncio.to_thread(_start_workers)
        status, body = 200, ""
    except RuntimeError as error:
        status, body = 500, str(error)
    await send({"type": "http.response.start", "status": status, "headers": []})
    await send({"type": "http.response.body", "body": body.encode()})


def _start_workers() -> None:
    """Starts a worker for each queue and a spare, so that a slow message costs the next no cold start."""
    consumers = [mapping["FunctionName"] for mapping in lambda_svc._esms.values()]
    workers = [
        lambda_runtime.acquire_worker(name, function["config"], function["code_zip"])[0]
        for name, function in lambda_svc._functions.items()
        for _ in range(consumers.count(name) + 1)
    ]
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda_runtime.ensure_spawned, workers))
    finally:
        for worker in workers:
            lambda_runtime.release_worker(worker)
