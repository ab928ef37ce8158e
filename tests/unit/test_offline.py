"""`bellpull parse` and `bellpull check`."""

import json

import pytest
from typer.testing import CliRunner

from bellpull.markers import marker
from bellpull_cli.main import app

TWO_REPOSITORIES = """
[jenkins.main]
url = "https://ci.example.com/"
[repos."Acme/Engine"]
job = "https://ci.example.com/job/a/job/b/"
[repos."acme/site"]
prefix = "/ci"
pipelines.docs.job = "docs"
"""


def bellpull(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def parsed(stdin, *arguments):
    result = bellpull("parse", *arguments, stdin=stdin)
    answer = json.loads(result.stdout)
    assert result.exit_code == ("error" in answer)
    return answer


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "ci.toml"
    path.write_text(TWO_REPOSITORIES, encoding="utf-16")
    return path


def test_parse_prints_a_command_nothing_or_an_error():
    assert parsed("/bot run --stage-list A, B --reuse-test 7") == {
        "command": "run",
        "options": {"stage_list": ["A", "B"], "reuse_test": 7},
        "partial": True,
    }
    assert parsed("Thanks") == parsed("") == {"command": None}
    assert parsed(f"/bot run\n\n{marker('comment-1', 'ack')}") == {"command": None}
    assert parsed("/bot rnu") == {"error": "There is no command `rnu`. Did you mean `run`? Try: /bot run"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_parse_reads_a_file_or_standard_input_in_any_unicode(tmp_path, encoding):
    path = tmp_path / "comment.txt"
    path.write_bytes("/bot skip --comment “Zoë’s”\r\n".encode(encoding))
    for answer in (parsed(None, path), parsed(path.read_bytes()), parsed(path.read_bytes(), "-")):
        assert answer["options"] == {"comment": "Zoë’s"}


def test_parse_names_what_it_cannot_read(tmp_path):
    assert "absent: cannot be read" in parsed(None, tmp_path / "absent")["error"]
    assert "absent: cannot be read" in parsed("/bot run", "--config", tmp_path / "absent")["error"]
    assert "Save it as UTF-8" in parsed(b"/bot skip --comment Zo\xeb")["error"]


def test_parse_takes_the_commands_of_one_repository(config):
    assert parsed("/ci run docs", "--config", config, "--repo", "ACME/site")["pipelines"] == ["docs"]
    for choice in ([], ["--repo", "acme/other"]):
        assert "--repo: acme/engine, acme/site" in parsed("/ci run", "--config", config, *choice)["error"]
    assert "Add --config" in parsed("/ci run", "--repo", "acme/site")["error"]


def test_check_prints_the_effective_settings(config):
    result = bellpull("check", "--config", config)
    settings = json.loads(result.stdout)
    assert (result.exit_code, settings["poll_seconds"]) == (0, 10)
    assert settings["jenkins"]["main"]["url"] == "https://ci.example.com"
    assert settings["repos"]["acme/engine"]["pipelines"]["default"]["job"] == "a/b"


def test_check_warns_of_flags_that_no_parameter_carries_and_leaves_them_out(config):
    assert bellpull("check", "--config", config).stderr == ""

    config.write_text(f'{TWO_REPOSITORIES}parameters = {{ sha1 = "{{sha}}", FULL = "{{flag.post_merge}}" }}')
    result = bellpull("check", "--config", config)
    (warning,) = result.stderr.splitlines()
    assert result.exit_code == 0
    assert warning.startswith(f'{config}: warning: repos."acme/site": No Jenkins parameter carries')
    assert all(text in warning for text in ("--skip-test", "`{options}`", "`{flag.NAME}`", "`drop_flags`"))
    assert "--post-merge" not in warning

    repos = json.loads(result.stdout)["repos"]
    assert "skip-test" in repos["acme/engine"]["flags"]
    assert "skip-test" not in repos["acme/site"]["flags"]
    assert "post-merge" in repos["acme/site"]["flags"]

    site = ("--config", config, "--repo", "acme/site")
    assert "No Jenkins parameter carries `--skip-test`" in parsed("/ci run --skip-test", *site)["error"]
    assert parsed("/ci run --post-merge", *site)["options"] == {"post_merge": True}


def test_check_lists_each_mistake_on_standard_error(config):
    config.write_text(f"poll_second = 5\n{TWO_REPOSITORIES}lable = 'x'")
    result = bellpull("check", "--config", config)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.splitlines() == [
        f'{config}: repos."acme/site".lable: is not a setting. The nearest is label.',
        f"{config}: poll_second: is not a setting. The nearest is poll_seconds.",
    ]
