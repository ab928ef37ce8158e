"""How the handlers reach AWS and the stand-ins in scenarios: over loopback HTTP."""

from contextlib import ExitStack

from bellpull.http import new_session
from bellpull_cli.hosting import hosted


class Loopback(ExitStack):
    def __init__(self, emulator):
        super().__init__()
        self.clients = {name: emulator.client(name) for name in ("dynamodb", "sqs", "secretsmanager")}
        #: For the test's own use, apart from what is counted or made to fail.
        self.backstage = {name: emulator.client(name) for name in self.clients}

    def host(self, app):
        return self.enter_context(hosted(app))

    def session(self):
        return self.enter_context(new_session())
