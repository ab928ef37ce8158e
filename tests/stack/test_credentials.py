"""The variables that `bellpull serve` reads."""

from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from bellpull_cli.errors import CannotRun
from bellpull_cli.stack.credentials import secrets_from

COMMON = {
    "BELLPULL_WEBHOOK_SECRET": "hook",
    "BELLPULL_GITHUB_TOKEN": "token",
    "BELLPULL_JENKINS_USER": "bot",
    "BELLPULL_JENKINS_TOKEN": "common",
}


def test_a_servers_own_variable_beats_the_common_one() -> None:
    secrets = secrets_from(COMMON | {"BELLPULL_JENKINS_GPU_FARM_TOKEN": "own"}, ["main", "gpu-farm"])
    assert secrets.jenkins == {
        "main": {"user": "bot", "token": "common"},
        "gpu-farm": {"user": "bot", "token": "own"},
    }


def test_an_apps_key_is_pem_or_a_path(tmp_path: Path) -> None:
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
    (tmp_path / "app.pem").write_text(pem)
    for value in (pem, pem.replace("\n", "\\n"), str(tmp_path / "app.pem")):
        app = {"BELLPULL_GITHUB_APP_ID": "7", "BELLPULL_GITHUB_APP_KEY": value}
        assert secrets_from(COMMON | app, []).github == {"app_id": "7", "private_key": pem}


@pytest.mark.parametrize("value", ["no/such/MIIE.pem", "-----BEGIN RSA PRIVATE KEY-----\nMIIE", "MIIE" * 500])
def test_a_bad_key_is_refused_without_being_shown(value: str) -> None:
    with pytest.raises(CannotRun, match="BELLPULL_GITHUB_APP_KEY must be") as refusal:
        secrets_from(COMMON | {"BELLPULL_GITHUB_APP_ID": "7", "BELLPULL_GITHUB_APP_KEY": value}, [])
    assert "MIIE" not in str(refusal.value)


def test_signing_in_needs_the_client_id_and_secret() -> None:
    client = {"BELLPULL_GITHUB_CLIENT_ID": "id", "BELLPULL_GITHUB_CLIENT_SECRET": "secret"}
    assert secrets_from(COMMON | client, [], True).dashboard == {"client_id": "id", "client_secret": "secret"}
    with pytest.raises(CannotRun, match=r'(?s)CLIENT_ID.*CLIENT_SECRET, since .* access = "github"'):
        secrets_from(COMMON, [], True)


def test_half_an_app_is_not_ignored() -> None:
    with pytest.raises(CannotRun, match="BELLPULL_GITHUB_APP_KEY"):
        secrets_from(COMMON | {"BELLPULL_GITHUB_APP_ID": "7"}, [])
