"""Redaction of long logs: no secret gets through, and nothing else is lost."""

from base64 import b64encode
from hashlib import shake_128
from textwrap import wrap

import pytest

from bellpull.config import Repo, patterns
from bellpull.replies.redaction import UNCHECKED, Redactor
from bellpull.rules.excerpts import Excerpter
from bellpull.rules.failure_messages import shortened_message, shortened_output

BEGIN, END = "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"
BODY = wrap(b64encode(shake_128(b"not a key").digest(300)).decode(), 64)
HEADERS = ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00", ""]
FIRST, LAST = "cloning the repository", "error: the key was refused"

KEYS = {
    "whole": [BEGIN, *BODY, END],
    "with no end": [BEGIN, *BODY],
    "with headers and no end": [BEGIN, *HEADERS, *BODY],
    "with no beginning": [*BODY, END],
    "with no end, among other output": [BEGIN, *(line for part in BODY for line in ("job 2 runs", part))],
    "on one line": ["\\n".join([BEGIN, *BODY, END])],
    "on one line, with no end": ["\\n".join([BEGIN, *BODY])],
    "only its first line": [BEGIN],
    "its first line, and then a whole key": [BEGIN, LAST, BEGIN, *BODY, END],
}


def redact(text, *own_patterns):
    return Redactor([], own_patterns)(text)


@pytest.mark.parametrize(
    "prefix", ["", "    ", "[2026-01-02T03:04:05.678Z] ", "03:04:05  [arm] ", "#7 1.23 "]
)
@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_a_private_key_is_hidden_and_the_rest_is_not(key, prefix):
    shown = redact("\n".join(prefix + line for line in [FIRST, *key, LAST]))
    assert not any(part[-12:] in shown for part in BODY)
    assert shown.startswith(prefix + FIRST)
    assert shown.endswith(prefix + LAST)


def test_a_stray_marker_hides_no_paths_or_commits():
    line = f"/home/jenkins/agent/workspace/project/src/kernels/a.c:3: error: not in {'1f' * 20}\n"
    assert redact(f"{BEGIN}\n{line * 9}") == f"[redacted]\n{line * 9}"


def test_markers_far_apart_do_not_hide_what_is_between_them():
    assert redact(f"{BEGIN}\n" + f"{LAST}\n" * 5000 + END).count(LAST) == 5000


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("İİ PASSWORD=hunter22 ok", "İİ PASSWORD=[redacted] ok"),
        ('{"api_key": "hunter22"}', '{"api_key": "[redacted]"}'),
        ("Authorization: Basic aHVudGVyMjI=", "Authorization: Basic [redacted]"),
        (f"MY_TOKEN=ghp_{'a' * 36}!more", "MY_TOKEN=[redacted]"),
        (f"https://me:ghp_{'a' * 36}@host/", "https://[redacted]@host/"),
        (f"ASIA{'A' * 16} sk-{'a' * 32} 11{'a' * 32}", "[redacted] [redacted] [redacted]"),
        (f"task-{'a' * 32} subtoken=visible", f"task-{'a' * 32} subtoken=visible"),
    ],
)
def test_known_forms_of_secret(text, shown):
    assert redact(text) == shown


def test_a_long_text_gets_more_time(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS_EACH", 0)
    monkeypatch.setattr(patterns, "SECONDS_PER_MILLION", 1000)
    assert redact("a line of the log\n" * 20_000 + "db.corp", r"\S+\.corp").endswith("log\n[redacted]")


def test_logs_that_use_up_their_time_leave_the_names_theirs(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS_IN_ALL", 0.1)
    slow = patterns.Patterns([r"(a|aa)+$"], seconds_for_long_texts=0.1)
    for log in ("a" * 30_000 + "!", "b" * 30_000):
        with pytest.raises(TimeoutError):
            slow.replaced(log, "")
    assert slow.replaced("Build", "") == "Build"


def test_a_long_log_that_a_pattern_cannot_check_is_hidden():
    assert redact(("a" * 200 + "!") * 150, r"(a|aa)+$") == UNCHECKED


def test_a_blob_is_hidden_so_that_an_ordinary_pattern_has_time_for_the_rest():
    assert redact(f"{'QUJD' * 50_000}\nerror: db.corp", r"\S+\.corp") == "[redacted]\nerror: [redacted]"


def test_a_long_message_without_spaces_still_shows_its_beginning():
    message = shortened_message("expected:" + '{"size":1},' * 900)
    assert Excerpter(Repo.model_construct(), redact).of_test(message).text.startswith('expected:{"size":1}')


SECRETS = {
    "a token": f"ghp_{'Z' * 36}",
    "a token longer than the margin": f"eyJ{'Z' * 2500}.{'Z' * 9}.Z",
    "several lines": "<<\n" + "error: ZZZ\n" * 40 + ">>",
}


@pytest.mark.parametrize("shorten", [shortened_message, shortened_output])
@pytest.mark.parametrize("secret", SECRETS.values(), ids=SECRETS)
def test_no_part_of_a_secret_is_shown_wherever_a_tests_text_is_cut(secret, shorten):
    excerpter = Excerpter(Repo.model_construct(), Redactor([], [r"(?s)<<.*?>>"]))
    for kept in (12, len(secret) // 2, len(secret) - 12):
        for cut in (3000, 4000):
            head = f"{' ' * (cut - kept - 7)}error: {secret}{' ' * 9000}"
            tail = f"{' ' * 9000}{secret}{' ' * (4000 - kept)}"
            assert "Z" not in f"{excerpter.of_test(shorten(head))}{excerpter.of_test(shorten(tail))}"


def test_a_pattern_can_be_anchored_to_a_line():
    assert redact("+ env\nLICENCE abcd\ndone", "^LICENCE .*") == "+ env\n[redacted]\ndone"


def test_a_secret_key_is_hidden():
    assert redact("SECRET_KEY=abcdefgh1234") == "SECRET_KEY=[redacted]"


@pytest.mark.parametrize("filler", ["\x1b[31m \x1b[0m\x1b[32m1\x1b[0m\x1b[2m,\x1b[22m" * 200, "期" * 4000])
def test_a_long_message_keeps_its_beginning(filler):
    excerpt = Excerpter(Repo(), redact).of_test(shortened_message(f"期待{filler}"))
    assert excerpt.text.startswith("期待")
