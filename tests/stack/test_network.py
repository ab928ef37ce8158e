"""`bellpull serve`, with a Jenkins that has a private certificate and lies behind a proxy."""

from pathlib import Path
from urllib.parse import urlsplit

import pytest

from bellpull_cli.demo.world import AUTHOR, standins
from bellpull_cli.errors import CannotRun
from bellpull_cli.stack.network import network_from
from tests.stack.certificates import Authority
from tests.stack.command_line import bellpull, eventually
from tests.stack.proxy import PASSWORD, proxying
from tests.stack.test_serve import Served, variables


def test_serve_passes_the_authority_the_proxy_and_the_public_address_on(tmp_path: Path) -> None:
    authority, config = Authority(), tmp_path / "bellpull.toml"
    (tmp_path / "company.crt").write_bytes(authority.pem)
    with standins() as world, authority.hosting(world.jenkins.app) as secure, proxying() as proxy:
        world.jenkins.root_url = secure
        config.write_text(world.config)
        given = variables(world) | {
            "BELLPULL_CA_FILE": str(tmp_path / "company.crt"),
            "BELLPULL_PROXY": proxy.url,
            "BELLPULL_NO_PROXY": urlsplit(world.github.url).netloc,
            "BELLPULL_JENKINS_PUBLIC_URL": "https://ci.example.com",
        }
        with bellpull("serve", "--config", config, "--port", 0, **given) as command:
            url = command.prints(r"webhooks to (\S+)/github")[1]
            world.github.on_delivery = Served(world, command, url).deliver
            world.pull.comment(AUTHOR, "/bot run")
            eventually(lambda: world.jenkins.builds)[0].finish("SUCCESS")
            eventually(lambda: "completed" in world.pull.comments[-1].body)
            assert "(https://ci.example.com/job/" in world.pull.comments[-1].body
            assert PASSWORD not in command.output
    assert set(proxy.seen) == {("CONNECT", urlsplit(secure).port)}


@pytest.mark.parametrize("name", ["BELLPULL_CA_FILE", "BELLPULL_PROXY", "BELLPULL_JENKINS_PUBLIC_URL"])
def test_a_bad_variable_is_named(name: str) -> None:
    with pytest.raises(CannotRun, match=name):
        network_from({name: "nonsense"})
