import pytest

from bellpull.records.failure_history import FailureHistory, Flake
from bellpull.rules.signatures import signature

SAME = {
    "times": ("2026-03-01T10:00:01.123Z lost at 10:00:01", "2026-04-12T23:59:59.9Z lost at 3:15:00"),
    "durations": ("timed out after 1m30.5s (took 250 ms)", "timed out after 45s (took 3 seconds)"),
    "ports": ("connect 10.0.3.17:40123 refused, port 80", "connect 10.2.0.9:51999 refused, port 81"),
    "ids": (
        "job 0b9e2c1a-77aa-4d1e-9c0b-2f6a1d3e4b5c in 3fa85f64 at 0x7ffe12ab3400, pid 12",
        "job ffffffff-0000-4d1e-9c0b-000000000001 in bc0ffee1 at 0x55d0c0ffee10, pid 907",
    ),
    "pods": ("pod agent-7d9f8b6c5d-x2kqz was evicted", "pod agent-5c6d7f9b8-mwq4t was evicted"),
    "temporary paths": ("no file '/tmp/pytest-3/a0/x.db'", "no file '/tmp/pytest-41/a1/x.db'"),
    "a temporary path on Windows": (r"locked: C:\Temp\ab12\x.db", r"locked: C:\Temp\zz\x.db"),
    "workspaces": ("/ci/workspace/e_PR-1/a.c: error", "/ci/workspace/e_PR-22@2/a.c: error"),
    "line numbers": ("a.c:3:7: error: x, b.cs(1,2), line 9", "a.c:31:17: error: x, b.cs(4,5), line 10"),
    "machines": ("[rank3] lost gpu-node-17", "[rank0] lost gpu-node-4"),
    "sizes": ("out of memory (77.21 GiB in use)", "out of memory (76.9 GiB in use)"),
    "a process": ("line 3: 812 Segmentation fault", "line 3: 377 Segmentation fault"),
    "the dates of syslog and glog": ("E1225 Dec 25 lost", "E0102 Jan 2 lost"),
    "IPv6": ("dial [2606:4700::1a23]:443", "dial [2606:4700::1b23]:443"),
    "a workspace in folders": ("/workspace/team/ci/PR-12/a.o", "/workspace/team/ci/PR-13@2/a.o"),
    "the number of a test or a build": ("not ok 12 net/a in #3", "not ok 13 net/a in #4"),
}
DIFFERENT = {
    "messages": ("a.c:3: error: 'x' undeclared", "a.c:3: error: 'y' undeclared"),
    "files": ("a.c:3: error: expected ';'", "b.c:3: error: expected ';'"),
    "exit codes": ("exit code 137", "exit code 1"),
    "values": ("expected 12, got 11", "expected 12, got 0"),
    "error codes": ("error TS2345: bad", "error TS2322: bad"),
    "large values": ("assert 1024 == 2048", "assert 1024 == 4096"),
    "fractions": ("0.9999123 != 1.0", "0.0001234 != 1.0"),
    "statuses": ('{"status":503}', '{"status":404}'),
    "arguments": ("exit(1)", "exit(139)"),
    "statuses of Windows": ("exit code 0xC0000005", "exit code 0xC0000135"),
    "codes with a prefix": ("ORA-12170", "ORA-00942"),
    "files in a temporary folder": ("no file /tmp/b/lock.txt", "no file /tmp/b/module.py"),
    "libraries": ("cannot find -lcrypt", "cannot find -lrdmcm"),
    "words that look like hashes": ("it is defaced", "it is effaced"),
}


@pytest.mark.parametrize(("line", "other"), SAME.values(), ids=SAME)
def test_what_varies_between_occurrences_is_left_out(line, other):
    assert signature([line]) == signature([other])


@pytest.mark.parametrize(("line", "other"), DIFFERENT.values(), ids=DIFFERENT)
def test_what_tells_causes_apart_is_kept(line, other):
    assert signature([line]) != signature([other])


def test_a_second_error_counts_but_order_and_repetition_do_not():
    assert signature(["a", "b", "a"]) == signature(["b", "a"]) != signature(["a"])


def test_a_frequent_flake_does_not_push_a_rare_one_out_of_the_history():
    history = FailureHistory(repo_id=1, name="stage:Test")
    for at, cause in enumerate(["rare"] + ["frequent"] * 20):
        history = history.with_flake(Flake(at=at, failed_url=str(at), passed_url="", signature=cause))
    assert [flake.at for flake in history.flakes] == [0, *range(12, 21)]
