"""Promises of the template and the pins that no deployment would notice being broken."""

from bellpull_cli.stack.template import ROOT, resources, template


def test_no_function_outlasts_a_minute() -> None:
    default = template()["Globals"]["Function"]["Timeout"]
    functions = resources(template(), "AWS::Serverless::Function").values()
    assert max(function.get("Timeout", default) for function in functions) <= 60


def test_an_update_has_no_value_to_write_over_stored_credentials() -> None:
    secrets = resources(template(), "AWS::SecretsManager::Secret")
    for name in ("GitHubSecret", "JenkinsSecret"):
        assert not secrets[name].keys() & {"SecretString", "GenerateSecretString"}


def test_the_layer_ships_the_versions_that_are_tested() -> None:
    def pins(path: str) -> set[str]:
        return {line.split()[0] for line in (ROOT / path).read_text().splitlines()}

    assert pins("layers/core/requirements.txt") <= pins("requirements-dev.txt")
