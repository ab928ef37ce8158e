"""The four real handlers, the emulator's table and queues, both stand-ins, and a clock that tests move."""

import base64
import json
import logging
import os
import tomllib
import uuid
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from bellpull.aws.queues import Queues
from bellpull.aws.secrets import StoredSecrets
from bellpull.aws.settings_table import SettingsTable, SettingsVersion
from bellpull.aws.store import Store
from bellpull.http import Http
from bellpull.live_config import ConfigSource, LiveConfig
from bellpull.registry import Registry
from bellpull.services import Services
from bellpull.telemetry import logger
from bellpull_cli.stack.storage import create_storage
from bellpull_cli.standins.github import GitHub
from bellpull_cli.standins.github.accounts import key_pair
from bellpull_cli.standins.jenkins import Jenkins
from dispatcher import handler as dispatcher
from parser.receive import Receiver
from poller import handler as poller
from reporter import handler as reporter

from .conversation import Conversation
from .mailroom import Mailroom

JOB = "LLM/main/L0_MergeRequest_PR"
DASHBOARD_URL = "https://dashboard.invalid"
WEBHOOK_SECRET = "a-webhook-secret"
HANDLERS = {"commands": dispatcher, "reports": reporter, "ticks": poller, "details": poller}


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


class _Crashes(logging.Handler):
    """Collects the exceptions that the handlers only log, which a test would not otherwise see."""

    def __init__(self):
        super().__init__(logging.ERROR)
        self.errors = []

    def emit(self, record):
        if record.exc_info:
            self.errors.append(record.exc_info[1])


@contextmanager
def quiet():
    """Silences the handlers' logs and metrics, which nothing captures outside pytest."""
    logging.getLogger().setLevel(logging.CRITICAL)
    logging.getLogger(logger.name).propagate = False
    logger.setLevel(logging.ERROR)
    logger.registered_handler.setLevel(logging.CRITICAL)
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        yield


def one_by_one(tasks):
    """Stands in for threads, so that calls always come in the same order."""
    for task in tasks:
        task()


class World:
    """A whole installation that serves acme/engine.

    `dana` and `sam` have write access to it. Everyone else is an outsider.
    """

    def __init__(self, network):
        self.network = network
        self.clock = Clock()
        self.github, self.jenkins = GitHub(self.clock), Jenkins(self.clock)
        self.github.url = network.host(self.github.app)
        self.jenkins_url = network.host(self.jenkins.app)
        self.repo = self.github.add_repo("acme/engine")
        self.repo.grant("dana", "write")
        self.repo.grant("sam", "write")
        self.job = self.jenkins.add_job(JOB, next_build=3670)

        self.environment = create_storage(network.backstage["dynamodb"], network.backstage["sqs"])
        self.mailroom = Mailroom(network, self.environment, self.clock)
        self.store_secret("webhook", {"current": WEBHOOK_SECRET})
        self.store_secret("github", {"token": self.github.token})
        self.store_secret("jenkins", {"main": {"user": self.jenkins.user, "token": self.jenkins.token}})

        #: What becomes of each webhook: "deliver", "hold" (until `release_webhooks`) or "lose".
        self.webhooks = "deliver"
        #: Queues whose messages never arrive.
        self.losing = set()
        #: The webhooks that are about to be delivered, and those that are held back.
        self.outbox, self.held = [], []
        self.github.on_delivery = self._route_webhook
        self.conversations = []
        self.crashes = _Crashes()
        logger.addHandler(self.crashes)
        network.callback(logger.removeHandler, self.crashes)
        self.next_minute = self.clock()
        self.configure()

    # Setting up

    def configure(self, repo="", top="", job=JOB):
        """Writes the configuration. The TOML in `repo` goes in the repository's table, and `top` first."""
        job_line = f'job = "{job}"' if job else ""
        self.use_config(f"""{top}
            [github]
            api_url = "{self.github.url}"
            [jenkins.main]
            url = "{self.jenkins_url}"
            [repos."acme/engine"]
            {job_line}
            {repo}""")

    def use_config(self, text):
        self.config_text, self.document = text, tomllib.loads(text)
        self.deployed, self.config_layer = ConfigSource.of(text), f"layer:{uuid.uuid4().hex}"
        self.config = self.deployed.config
        self.cold_start()

    def push_config(self, text):
        """Stores the text as a new version. The functions stay warm, and keep their deployed file."""
        table = SettingsTable(self.network.backstage["dynamodb"], self.environment["BELLPULL_SETTINGS_TABLE"])
        number = len(list(table.history())) + 1
        deployed = {"deployed_digest": self.deployed.digest, "deployed_layer": self.config_layer}
        assert table.add(SettingsVersion(number=number, text=text, **deployed))

    def cold_start(self):
        """Gives each function new services of its own, so that it forgets all that it had in memory."""
        self.services = {handler: self.new_services() for handler in (dispatcher, poller, reporter)}
        parser_services = self.new_services()
        self.receiver = Receiver(
            Registry.from_document(self.document),
            parser_services.secrets,
            parser_services.queues,
            self.clock,
            self.settings_table().has_versions,
        )
        self.store = Store(self.network.backstage["dynamodb"], self.environment["BELLPULL_TABLE"], self.clock)

    def new_services(self):
        aws = self.network.clients
        return Services(
            config=self.config,
            clock=self.clock,
            store=Store(aws["dynamodb"], self.environment["BELLPULL_TABLE"], self.clock),
            queues=Queues(aws["sqs"], self.environment),
            secrets=StoredSecrets(aws["secretsmanager"], self.clock, self.environment),
            http=Http(self.network.session()),
            side_by_side=one_by_one,
            live_config=LiveConfig(self.settings_table(), self.deployed, self.config_layer),
        )

    def settings_table(self):
        return SettingsTable(self.network.clients["dynamodb"], self.environment["BELLPULL_SETTINGS_TABLE"])

    def store_secret(self, name, value):
        variable, client = f"BELLPULL_{name.upper()}_SECRET_ID", self.network.backstage["secretsmanager"]
        if variable in self.environment:
            client.put_secret_value(SecretId=self.environment[variable], SecretString=json.dumps(value))
        else:
            self.environment[variable] = f"{name}-{uuid.uuid4().hex}"
            client.create_secret(Name=self.environment[variable], SecretString=json.dumps(value))

    def limit_writes(self, per_hour, per_minute=80):
        github = self.config.github.replace(writes_per_hour=per_hour, writes_per_minute=per_minute)
        self.config = self.config.replace(github=github)
        self.cold_start()

    def become_app(self, callback_urls=()):
        """Makes Bellpull sign in as a GitHub App, and not with a token."""
        private, public = key_pair()
        app_id = self.github.add_app(public, callback_urls=callback_urls)
        self.github.install("acme")
        self.store_secret("github", {"app_id": str(app_id), "private_key": private})
        self.cold_start()
        return self.github.registered_app

    def turn_on_dashboard(self, access="public", repo="", top="", job=JOB):
        """With `github` access Bellpull becomes an App, through which people sign in."""
        secret = {"cookie_key": "a-cookie-key"}
        if access == "github":
            app = self.become_app(callback_urls=[f"{DASHBOARD_URL}/ui/callback"])
            secret |= {"client_id": app.client_id, "client_secret": app.client_secret}
        self.store_secret("dashboard", secret)
        self.configure(repo, f"{top}\n[dashboard]\naccess = '{access}'\nurl = '{DASHBOARD_URL}'", job)
        self.wait(60)

    def open_pull(self, author="dana", repo=None, **options):
        self.settle()
        pull = (repo or self.repo).open_pull(author, **options)
        self.conversations.append(Conversation(self, pull))
        self.wait(1)
        return self.conversations[-1]

    # Letting things happen

    def _route_webhook(self, delivery):
        if self.webhooks == "deliver":
            self.outbox.append(delivery)
        elif self.webhooks != "lose":
            self.held.append(delivery)

    def release_webhooks(self, order=list):
        self.outbox += order(self.held)
        self.webhooks, self.held = "deliver", []
        self.settle()

    def post_webhook(self, delivery, form=False):
        headers, body = delivery.request(WEBHOOK_SECRET, form)
        return self.post(headers, body)

    def post(self, headers, body):
        event = {"headers": headers, "body": base64.b64encode(body).decode(), "isBase64Encoded": True}
        return self.receiver.receive(event)

    def invoke(self, handler, event):
        handler.handle(event, None, self.services[handler])
        return True

    def settle(self):
        """Runs all that can run without the clock moving."""
        while self.step():
            pass

    def step(self):
        """Delivers one webhook or message, or fires the schedule. Returns whether anything was due."""
        if self.outbox:
            self.send_webhook(self.outbox.pop(0))
        elif ready := self.mailroom.ready():
            self.deliver(ready)
        elif self.clock() >= self.next_minute:
            self.next_minute = self.clock() + 60
            self.invoke(poller, {})
        else:
            return False
        return True

    def send_webhook(self, delivery):
        assert self.post_webhook(delivery)["statusCode"] in (200, 202)

    def upcoming(self):
        """Returns the times at which the schedule fires next and the waiting messages become visible."""
        return [self.next_minute, *(letter.visible_at for letter in self.mailroom.letters)]

    def deliver(self, ready):
        """Hands the first of the ready messages to its function."""
        letter = ready[0]
        if letter.queue in self.losing:
            self.mailroom.letters.remove(letter)
            return
        self.mailroom.deliver(letter, lambda event: self.invoke(HANDLERS[letter.queue], event))

    def wait(self, seconds):
        """Lets time pass, with every tick and schedule that falls in it."""
        end = self.clock() + seconds
        self.settle()
        while self.clock() < end:
            self.clock.now = min(due for due in (end, *self.upcoming()) if due > self.clock())
            self.settle()

    def tick(self):
        self.wait(self.config.poll_seconds)

    def jump(self, seconds):
        """Lets time pass in one leap, so that the poller sees only the end of it."""
        self.clock.now += seconds
        self.settle()

    # Inspecting

    @property
    def build(self):
        """The newest build in Jenkins."""
        return self.jenkins.builds[-1]

    @property
    def options(self):
        """The flags that the newest build was given."""
        return json.loads(self.build.parameters["BOT_OPTIONS"])

    def finish(self, result="SUCCESS", build=None, **details):
        """Ends a build, by default the newest, and lets the poller notice."""
        (build or self.build).finish(result, **details)
        self.tick()

    def github_quota(self):
        headers = {"Authorization": f"Bearer {self.github.token}"}
        return self.network.session().get(f"{self.github.url}/rate_limit", headers=headers).json()["rate"]

    def unfinished(self):
        return list(self.store.unfinished())
