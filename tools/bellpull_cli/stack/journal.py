"""Copies every change of the emulator's tables and queues to the store, inside the emulator's process.

A change is on the disk before anyone can see it, since the lock under which it was made is held until then.
If the disk refuses it, the lock is never given back and the emulator ends.
"""

import json
import sqlite3
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ministack.services import dynamodb, sqs

from .state_file import Entry, StateFile

Item = dict[str, Any]


class Journal:
    """It writes nothing until `restore` has named the tables and queues. `stop` ends the emulator."""

    def __init__(self, path: Path, stop: Callable[[], None]) -> None:
        self._path = path
        self._file = StateFile(path)
        self._stop = stop
        #: The logical id of each table, by its name.
        self._table_ids: dict[str, str] = {}
        self._changed_items: list[Entry] = []
        #: The emulator's own state of each queue, and the ids of its stored messages, by logical id.
        self._queues: dict[str, dict[str, Any]] = {}
        self._stored_messages: dict[str, set[str]] = {}

    def restore(self, tables: Mapping[str, str], queues: Mapping[str, str]) -> None:
        """Fills these tables and queues, whose names and addresses are given by logical id."""
        # No function is given a message before all the items are back.
        with dynamodb._lock, sqs._queues_lock:
            self._restore_items(tables)
            self._restore_messages(queues)

    def _restore_items(self, tables: Mapping[str, str]) -> None:
        for entry in self._file.entries("item"):
            if entry.resource in tables and entry.value:
                table = dynamodb._tables[tables[entry.resource]]
                dynamodb._set_item(table, *_key_of(table, entry.value), entry.value)
        self._table_ids = {name: logical_id for logical_id, name in tables.items()}

    def _restore_messages(self, queues: Mapping[str, str]) -> None:
        """Sends the messages again, in order. One that was being handled is thus not held back."""
        self._queues = {logical_id: sqs._get_q(url) for logical_id, url in queues.items()}
        self._stored_messages = {logical_id: set() for logical_id in queues}
        for entry in self._file.entries("message"):
            if entry.resource in queues and entry.value:
                sqs._act_send_message(
                    entry.value | {"MessageDeduplicationId": entry.key}, queues[entry.resource]
                )
                self._queues[entry.resource]["messages"][-1]["id"] = entry.key
                self._stored_messages[entry.resource].add(entry.key)

    def note_item(self, table: dict[str, Any], key: tuple[str, str], item: Item | None) -> None:
        """Notes that an item was written or, with None, deleted. The caller holds the tables' lock."""
        if logical_id := self._table_ids.get(table["TableName"]):
            self._changed_items.append(Entry("item", logical_id, json.dumps(key), item))

    def save_items(self) -> None:
        """Saves what was noted, in one transaction. The caller holds the tables' lock."""
        self._write(self._changed_items)
        self._changed_items = []

    def save_messages(self) -> None:
        """Saves how the queues differ from the store, in one transaction. The caller holds their lock."""
        changes = []
        for logical_id, queue in self._queues.items():
            stored, messages = self._stored_messages[logical_id], queue["messages"]
            # A new message goes to the end, so a long queue that has not changed need not be read through.
            if len(messages) == len(stored) and (not messages or messages[-1]["id"] in stored):
                continue
            present = self._stored_messages[logical_id] = {message["id"] for message in messages}
            changes += [Entry("message", logical_id, gone, None) for gone in stored - present]
            changes += [
                Entry("message", logical_id, message["id"], _arguments_to_send(message))
                for message in messages
                if message["id"] not in stored
            ]
        self._write(changes)

    def _write(self, changes: list[Entry]) -> None:
        if not changes:
            return
        try:
            self._file.write(changes)
        except sqlite3.Error as error:
            with suppress(OSError):
                print(f"Cannot write to {self._path}: {error}.", flush=True)
            self._stop()
            threading.Event().wait()


def _key_of(table: dict[str, Any], item: Item) -> tuple[str, str]:
    partition_key = dynamodb._extract_key_val(item[table["pk_name"]])
    sort_key = dynamodb._extract_key_val(item[table["sk_name"]]) if table["sk_name"] else "__no_sort__"
    return partition_key, sort_key


def _arguments_to_send(message: dict[str, Any]) -> dict[str, Any]:
    return {"MessageBody": message["body"], "MessageGroupId": message["group_id"]}
