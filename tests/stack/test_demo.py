"""`bellpull demo` checks its own conversation, so its exit status is the test."""

from bellpull_cli.hosting import hosted
from bellpull_cli.standins.faults import Faults
from tests.stack.command_line import bellpull


def test_the_demo_goes_right_whatever_the_users_aws_and_proxy_settings() -> None:
    decoy = Faults(lambda environ, start_response: [])
    decoy.refuse()
    with hosted(decoy) as url:
        names = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SQS", "HTTP_PROXY", "http_proxy", "ALL_PROXY")
        with bellpull("demo", **dict.fromkeys(names, url), NO_PROXY="", no_proxy="") as demo:
            assert demo.process.wait(120) == 0
            assert "Every reply and status was right" in demo.output
            assert demo.temporary_files() == []
    assert decoy.seen == []
