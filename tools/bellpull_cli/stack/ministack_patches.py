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
7. It keeps four metrics of each invocation for ever, and a copy of each transaction for ten minutes.
   Here it keeps no metric, and a transaction only for as long as a client may send it again.
8. It ends all but one of a function's idle workers. Here the spare ones stay through a quiet night.
9. It ends a worker with SIGTERM, which the launcher's processes ignore. Here it kills the worker.
10. It changes a queue or a table from several threads without a lock, and can lose a message that way.
    Here each change is made under a lock.
11. With a journal, each such change is saved before its lock is given back, and `POST /_bellpull/restore`
    brings back what was saved before.
"""

import asyncio
import json
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ministack import app as gateway
from ministack.core import lambda_runtime
from ministack.services import dynamodb, lambda_svc, scheduler, sqs
from ministack.services.cloudformation import provisioners

from .journal import Journal

_IDLE_SECONDS = 0.05
#: A function's client tries a call twice, for five seconds each.
_TRANSACTION_MEMORY_SECONDS = 20
_spare_workers: list[Any] = []
_stock_concurrency = lambda_svc._sqs_esm_concurrency
_stock_alarm = provisioners._cw_metric_alarm_record


def tuned_app(journal: Journal | None = None) -> Any:
    """Applies the changes, and returns the ASGI application."""
    _replace(lambda_svc, "_poll_loop", _poll_queues)
    _replace(lambda_svc, "_sqs_esm_concurrency", _concurrency)
    _replace(lambda_svc, "_emit_lambda_logs", _print_failure)
    _replace(lambda_runtime.Worker, "_read_stderr", _print_logs)
    _replace(lambda_runtime.Worker, "_drain_stderr_bounded", lambda worker: "")
    _replace(scheduler, "start_scheduler", lambda: None)
    _replace(provisioners, "_cw_metric_alarm_record", _alarm_without_math)
    _replace(lambda_svc, "_emit_lambda_metrics", lambda *_, **__: None)
    _replace(dynamodb, "_TXN_TOKEN_TTL", _TRANSACTION_MEMORY_SECONDS)
    _replace(lambda_svc, "reap_idle_workers", _end_idle_workers)
    _replace(lambda_runtime, "_signal", lambda process: process and process.kill())
    _lock_queues(journal.save_messages if journal else lambda: None)
    _lock_tables(journal.save_items if journal else lambda: None)
    if journal:
        _watch_items(journal)
    return partial(_app, journal)


def _replace(owner: object, name: str, replacement: object) -> None:
    getattr(owner, name)  # Fails loudly if another version has renamed it.
    setattr(owner, name, replacement)


def _lock_queues(save: Callable[[], None]) -> None:
    _replace(sqs, "_queues_lock", threading.RLock())

    def locked(action: Callable[..., Any], *arguments: Any) -> Any:
        with sqs._queues_lock:
            result = action(*arguments)
            save()
            return result

    for name, action in sqs._HANDLERS.items():
        if not asyncio.iscoroutinefunction(action):
            sqs._HANDLERS[name] = partial(locked, action)
    # A long poll cannot hold the lock while it waits, so each of its steps takes it.
    for name in ("_expire_retained", "_dlq_sweep", "_collect_msgs", "_delete_messages_for_esm"):
        _replace(sqs, name, partial(locked, getattr(sqs, name)))


def _lock_tables(save: Callable[[], None]) -> None:
    """The thread that removes expired items takes this lock too. The next request saves what it did."""
    _replace(dynamodb, "_lock", threading.RLock())
    handle_request = dynamodb.handle_request

    async def locked(*request: Any) -> Any:
        with dynamodb._lock:
            try:
                return await handle_request(*request)  # This never yields to another task.
            finally:
                save()

    _replace(dynamodb, "handle_request", locked)


def _watch_items(journal: Journal) -> None:
    """Every kind of write, and expiry too, goes through these two functions."""
    set_item, remove_item = dynamodb._set_item, dynamodb._remove_item

    def set_and_note(table: Any, partition_key: str, sort_key: str, item: Any) -> Any:
        journal.note_item(table, (partition_key, sort_key), item)
        return set_item(table, partition_key, sort_key, item)

    def remove_and_note(table: Any, partition_key: str, sort_key: str) -> Any:
        journal.note_item(table, (partition_key, sort_key), None)
        return remove_item(table, partition_key, sort_key)

    _replace(dynamodb, "_set_item", set_and_note)
    _replace(dynamodb, "_remove_item", remove_and_note)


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
    if failed:
        _print(function.get("config") or function, f"FAILED\n{text}")


def _print(config: dict[str, Any], text: str) -> None:
    name = config["Handler"].partition(".")[0]
    sys.stdout.write("".join(f"{name}: {line}\n" for line in text.splitlines()))
    sys.stdout.flush()


async def _app(journal: Journal | None, scope: dict[str, Any], receive: Any, send: Any) -> None:
    work: Callable[[], None]
    if scope.get("path") == "/_bellpull/warm":
        work = _start_workers
    elif scope.get("path") == "/_bellpull/restore" and journal:
        work = partial(journal.restore, **json.loads(await _body(receive)))
    else:
        await gateway.app(scope, receive, send)
        return
    try:
        await asyncio.to_thread(work)
        status, body = 200, ""
    except Exception as error:
        status, body = 500, str(error)
    await send({"type": "http.response.start", "status": status, "headers": []})
    await send({"type": "http.response.body", "body": body.encode()})


async def _body(receive: Any) -> bytes:
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    return b"".join(part["body"] for part in parts)


def _end_idle_workers() -> None:
    """Ends the workers that a burst has left behind, once they have been idle for five minutes."""
    for worker in _spare_workers:
        worker.last_used = time.time()
    lambda_runtime.reap_idle_workers()


def _start_workers() -> None:
    """Starts a worker for each queue and a spare, so that a slow message costs the next no cold start."""
    consumers = [mapping["FunctionName"] for mapping in lambda_svc._esms.values()]
    workers = [
        lambda_runtime.acquire_worker(name, function["config"], function["code_zip"])[0]
        for name, function in lambda_svc._functions.items()
        for _ in range(consumers.count(name) + 1)
    ]
    _spare_workers.extend(workers)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda_runtime.ensure_spawned, workers))
    finally:
        for worker in workers:
            lambda_runtime.release_worker(worker)
