"""The folder and the file of `serve --state-dir`."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from bellpull_cli.errors import CannotRun
from bellpull_cli.stack.state_file import Entry, StateFile
from bellpull_cli.stack.state_folder import FILE_NAME, claimed, folder_named


def item(key, text="text"):
    return Entry("item", "Table", key, {"body": {"S": text}})


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mode) for path in folder.iterdir()}


def refusal(folder):
    with pytest.raises(CannotRun) as raised, claimed(folder, wait_seconds=0):
        pass
    return str(raised.value)


def execute(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute(statement)


@pytest.fixture
def file(tmp_path):
    with claimed(tmp_path / "the state") as state, closing(StateFile(state.file)) as store:
        store.write(item(str(number), "x" * 3000) for number in range(20))
    return state.file


def test_the_last_write_of_each_entry_is_kept_in_order(tmp_path):
    with claimed(tmp_path) as state, closing(StateFile(state.file)) as store:
        store.write([item("c"), item("b"), item("a")])
        store.write([item("b")._replace(value=None), item("c", "Grüße \ud83d")])
    with claimed(tmp_path) as state, closing(StateFile(state.file)) as store:
        assert list(store.entries("item")) == [item("a"), item("c", "Grüße \ud83d")]
        assert list(store.entries("message")) == []


def test_a_write_that_fills_the_disk_leaves_no_part_of_itself(file):
    with closing(StateFile(file)) as store:
        before = list(store.entries("item"))
        store._connection.execute("PRAGMA max_page_count = 1")  # That is, no more than it has.
        with pytest.raises(sqlite3.Error, match="full"):
            store.write([item("0", "small"), item("large", "x" * 100_000)])
        assert list(store.entries("item")) == before


@pytest.mark.parametrize(("other_files", "mode"), [([], 0o700), (["notes.txt"], 0o755)])
def test_the_file_is_private_and_so_is_a_folder_that_holds_nothing_else(tmp_path, other_files, mode):
    tmp_path.chmod(0o755)
    for name in other_files:
        (tmp_path / name).touch()
    with claimed(tmp_path) as state:
        assert (tmp_path.stat().st_mode & 0o777, state.file.stat().st_mode & 0o777) == (mode, 0o600)


def test_a_creation_that_was_cut_short_is_begun_again(tmp_path):
    (tmp_path / f"{FILE_NAME}.new").write_text("half")
    with claimed(tmp_path):
        assert list(contents(tmp_path)) == [FILE_NAME]


def test_other_files_in_the_folder_are_left_alone(tmp_path):
    for name in ("state.newsletter.txt", f"{FILE_NAME}.new-york", f"{FILE_NAME}.bak"):
        (tmp_path / name).write_text(name)
    before = contents(tmp_path)
    for _ in ("created", "checked"):
        with claimed(tmp_path):
            assert contents(tmp_path).items() > before.items()


def test_a_write_that_was_cut_off_is_undone(tmp_path, file):
    with closing(sqlite3.connect(file)) as cut_off:
        cut_off.execute("PRAGMA cache_size = 1")  # So the change reaches the file before its commit.
        cut_off.execute("UPDATE entries SET value = value || value")
        as_killed = shutil.copytree(file.parent, tmp_path / "copy")
    assert (as_killed / FILE_NAME).read_bytes() != file.read_bytes()
    with claimed(as_killed) as state, closing(StateFile(state.file)) as store:
        assert list(store.entries("item")) == [item(str(number), "x" * 3000) for number in range(20)]


def test_a_folder_has_one_user_at_a_time_under_any_name(tmp_path, file):
    (tmp_path / "link").symlink_to(file.parent)
    (tmp_path / FILE_NAME).symlink_to(file)
    with claimed(file.parent):
        for folder in (tmp_path / "link", tmp_path):
            assert "Another `bellpull serve` is using" in refusal(folder)


@pytest.mark.parametrize(("name", "cause"), [("", "needs the name"), ("~nobody-here/state", "unknown user")])
def test_a_name_that_stands_for_no_folder_is_refused(name, cause):
    with pytest.raises(CannotRun, match=cause):
        folder_named(name)


def test_a_file_is_no_folder(file):
    assert "needs a folder" in refusal(file)
    assert "Not a directory" in refusal(file / "below")


@pytest.mark.skipif(os.getuid() == 0, reason="Root may write anywhere.")
def test_a_read_only_folder_is_refused(file):
    file.parent.chmod(0o500)
    assert "you may not write" in refusal(file.parent)
    assert "Permission denied" in refusal(file.parent / "below")


def make_foreign(file):
    file.unlink()
    execute(file, "CREATE TABLE entries (name)")


DAMAGE = {
    "empty": lambda file: file.write_bytes(b""),
    "text": lambda file: file.write_text("This is no database.\n" * 100),
    "cut at a page": lambda file: os.truncate(file, 8192),
    "cut by a few bytes": lambda file: os.truncate(file, file.stat().st_size - 10),
    "a page of zeros": lambda file: file.write_bytes(file.read_bytes()[:-4096] + bytes(4096)),
    "a changed letter": lambda file: file.write_bytes(file.read_bytes().replace(b'xx"}', b'xy"}')),
    "bytes that are no text": lambda file: file.write_bytes(file.read_bytes().replace(b"xxx", b"\xff" * 3)),
    "no table": lambda file: execute(file, "DROP TABLE entries"),
    "another program's": make_foreign,
    "only a journal": lambda file: file.rename(f"{file}-journal"),
    "empty, with a journal": lambda file: (shutil.copy(file, f"{file}-journal"), file.write_bytes(b"")),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_store_is_refused_and_left_as_it_is(file, damage):
    damage(file)
    before = contents(file.parent)
    message = refusal(file.parent)
    assert f"{file} is damaged" in message
    assert "xxx" not in message
    assert contents(file.parent) == before


def test_a_newer_store_is_refused_and_left_as_it_is(file):
    execute(file, "PRAGMA user_version = 2")
    before = contents(file.parent)
    assert "format 2, from a newer Bellpull" in refusal(file.parent)
    assert contents(file.parent) == before
