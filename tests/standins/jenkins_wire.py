"""The Jenkins stand-in with one job, a clock to move, and a client that shows what is on the wire."""

from werkzeug.test import Client

from bellpull_cli.standins.jenkins import Jenkins


class Wire:
    def __init__(self):
        self.now = 1_800_000_000.0
        self.jenkins = Jenkins(lambda: self.now)
        self.job = self.jenkins.add_job("ci", ["ID"], choices={"OS": ["linux", "mac"]})
        self.client = Client(self.jenkins.app)

    def get(self, path, method="GET", **options):
        options.setdefault("auth", (self.jenkins.user, self.jenkins.token))
        return self.client.open(path, method=method, **options)

    def post(self, path, **options):
        return self.get(path, "POST", **options)

    def trigger(self, query="", **options):
        return self.post(f"/job/ci/buildWithParameters?{query}", **options)
