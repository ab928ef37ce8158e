"""`bellpull explain`."""

import gzip
import json

import pytest
from typer.testing import CliRunner

from bellpull.rules import excerpts
from bellpull_cli.main import app

CAUSE = "größe.c:3:1: error: expected ';'"
LOG = f"+ make\n{CAUSE}\nGATE closed on corp-7\nmake: *** [all] Error 1\n"
CONFIG = """
[jenkins.main]
url = "https://jenkins.test"

[repos."acme/plain"]
job = "plain"

[repos."acme/gated"]
job = "gated"
error_patterns = ['^GATE']
infrastructure = ['GATE closed']
redact = ['corp-\\d+']
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.log").write_text(LOG, encoding="utf-8")
    (tmp_path / "bellpull.toml").write_text(CONFIG)


def explain(*arguments, input=None):
    return CliRunner().invoke(app, ["explain", *arguments], input=input)


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_cause_comes_first():
    assert explain("a.log").stdout == f"Cause: {CAUSE}\n\n{LOG}"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_log_reads_the_same_however_it_was_saved(encoding, line_end):
    result = explain("--json", input=LOG.replace("\n", line_end).encode(encoding))
    assert objects(result) == [{"file": "-", "excerpt": LOG.strip(), "cause": CAUSE, "infrastructure": False}]


def test_stray_bytes_do_no_harm():
    assert objects(explain("--json", input=b"caf\xe9\n" + LOG.encode()))[0]["cause"] == CAUSE


def test_a_repositorys_patterns_are_applied():
    [found] = objects(explain("--json", "--config", "bellpull.toml", "--repo", "Acme/Gated", "a.log"))
    assert (found["cause"], found["infrastructure"]) == ("GATE closed on [redacted]", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "bellpull.toml"], "Choose a repository with --repo: acme/plain, acme/gated."),
        (["--config", "bellpull.toml", "--repo", "acme/gone"], "Choose a repository with --repo"),
        (["--config", "gone.toml"], "gone.toml: cannot be read"),
        (["--repo", "acme/plain"], "Add --config."),
    ],
)
def test_a_mistake_in_the_options_is_explained(arguments, message):
    result = explain(*arguments, "a.log")
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_missing_file_does_not_lose_the_others():
    result = explain("--json", "a.log", "gone.log", "a.log")
    assert [found.get("cause") for found in objects(result)] == [CAUSE, None, CAUSE]
    assert (result.exit_code, result.stderr) == (1, "gone.log: cannot be read: No such file or directory.\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_only_the_end_is_read_and_never_half_a_line(monkeypatch, tmp_path, encoding):
    monkeypatch.setattr(excerpts, "MAX_LOG_BYTES", 30)
    (tmp_path / "a.log").write_text(f"{LOG * 9}ghp_{'a' * 36}\nthe end\n", encoding=encoding)
    assert objects(explain("--json", "a.log"))[0]["excerpt"] == "the end"


def test_no_control_character_reaches_the_terminal():
    shown = explain(input="error: \x1b[2Ja\x07b\x9bc\u202ed\n").stdout
    assert shown == "Cause: error: abc\\u202ed\n\nerror: abc\\u202ed\n"


def test_a_compressed_log_is_refused(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(LOG.encode()))
    result = explain("a.gz")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "a.gz: cannot be read: It is compressed" in result.stderr
