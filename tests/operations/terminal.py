"""Someone at a terminal, whose stack is the world's table, queues and secrets."""

import io
import json
import zipfile

import boto3
from typer.testing import CliRunner

from bellpull_cli.main import app
from bellpull_cli.operating import configuration, connection
from bellpull_cli.operating.stack import Resource, Stack
from tests.support.world import JOB

WEBHOOK_URL = "https://hooks.invalid/Prod/github"


def bellpull(*arguments, typed=None, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=typed, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


class Operator:
    def __init__(self, world, monkeypatch, folder):
        self.world, self.folder, self._monkeypatch = world, folder, monkeypatch
        names = world.environment
        ids = {"Table": names["BELLPULL_TABLE"], "SettingsTable": names["BELLPULL_SETTINGS_TABLE"]}
        for name in ("Webhook", "GitHub", "Jenkins"):
            ids[f"{name}Secret"] = names[f"BELLPULL_{name.upper()}_SECRET_ID"]
        for name in ("Commands", "Reports", "Details"):
            url = ids[f"{name}Queue"] = names[f"BELLPULL_{name.upper()}_QUEUE"]
            ids[f"{name}DeadLetters"] = url.replace(f"-{name.lower()}", f"-{name.lower()}-dead")
        self.description = {
            "StackName": "bellpull",
            "StackId": "arn:aws:cloudformation:us-east-1:000000000000:stack/bellpull/1",
            "StackStatus": "CREATE_COMPLETE",
            "Outputs": [{"OutputKey": "WebhookUrl", "OutputValue": WEBHOOK_URL}],
        }
        self.resources = {name: Resource("", physical_id) for name, physical_id in ids.items()}
        self.stack = Stack(self.client, self.description, self.resources)
        self._clients = dict(world.network.backstage)
        monkeypatch.setattr(connection, "connect", lambda target: self.stack)

    def client(self, service):
        if service not in self._clients:
            self._clients[service] = boto3.Session().client(service)
        return self._clients[service]

    def sees_the_deployed_file(self):
        """Gives the stack a configuration layer, which holds whatever the world is configured with."""

        def download(stack):
            with zipfile.ZipFile(content := io.BytesIO(), "w") as layer:
                layer.writestr("python/bellpull_config/bellpull.toml", self.world.config_text)
            return content.getvalue()

        self._monkeypatch.setattr(configuration, "_download_config_layer", download)
        self._monkeypatch.setattr(Stack, "config_layer", property(lambda stack: self.world.config_layer))

    def run(self, *arguments, **options):
        return bellpull(*arguments, **options).output

    def json(self, *arguments, **options):
        return json.loads(bellpull(*arguments, "--json", **options).stdout)

    def config(self, repo="", job=JOB, more="", api_path=""):
        """Writes a configuration with these settings, and returns the option that names it."""
        path = self.folder / "bellpull.toml"
        path.write_text(f"""
            [github]
            api_url = "{self.world.github.url}{api_path}"
            [jenkins.main]
            url = "{self.world.jenkins_url}"
            {more}
            [repos."acme/engine"]
            job = "{job}"
            {repo}""")
        return f"--config={path}"
