"""Private repositories, and signing in through an App, at the wire."""

from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest
from werkzeug.test import Client

from bellpull_cli.standins.github import GitHub
from bellpull_cli.standins.github.accounts import key_pair

CALLBACK = "https://ci.example/ui/callback"
# These two are the example in RFC 7636.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


class Site:
    def __init__(self):
        self.clock = SimpleNamespace(now=1_800_000_000)
        self.github = GitHub(lambda: self.clock.now)
        self.github.browser_user = "alice"
        self.app = self.github.accounts.apps[self.github.add_app(key_pair()[1], callback_urls=[CALLBACK])]
        self.client = Client(self.github.app)

    def authorize(self, **changes):
        query = {"client_id": self.app.client_id, "redirect_uri": CALLBACK, "state": "a b&c"}
        query |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256"}
        return self.client.get("/login/oauth/authorize", query_string=query | changes)

    def consent(self, **changes):
        """Returns the query with which the browser comes back."""
        url, _, query = self.authorize(**changes).location.partition("?")
        assert url == CALLBACK
        return dict(parse_qsl(query))

    def exchange(self, code, accept="application/json", **changes):
        form = {"client_id": self.app.client_id, "client_secret": self.app.client_secret, "code": code}
        form |= {"redirect_uri": CALLBACK, "code_verifier": VERIFIER}
        answer = self.client.post(
            "/login/oauth/access_token", data=form | changes, headers={"Accept": accept}
        )
        assert answer.status_code == 200
        return answer

    def sign_in(self):
        return self.exchange(self.consent()["code"]).json["access_token"]

    def api(self, path, token, body=None, **headers):
        headers |= {"Authorization": f"Bearer {token}", "User-Agent": "test"}
        return self.client.open(path, method="POST" if body else "GET", json=body, headers=headers)

    def revoke(self, token, secret):
        client_id = self.app.client_id
        return self.client.delete(
            f"/applications/{client_id}/token",
            json={"access_token": token},
            auth=(client_id, secret),
            headers={"User-Agent": "test"},
        )


@pytest.fixture
def site():
    return Site()


def test_a_code_buys_one_token_that_lasts_eight_hours(site):
    back = site.consent()
    assert back["state"] == "a b&c"
    token = site.exchange(back["code"]).json["access_token"]
    assert token.startswith("ghu_")
    assert site.api("/user", token).json["login"] == "alice"
    assert site.exchange(back["code"]).json["error"] == "bad_verification_code"
    assert site.github.user_tokens == {token: "alice"}
    site.clock.now += 8 * 3600
    assert site.api("/user", token).status_code == 401
    assert site.github.user_tokens == {}


def test_the_answer_is_a_form_unless_json_is_asked_for(site):
    assert dict(parse_qsl(site.exchange(site.consent()["code"], "*/*").text))["token_type"] == "bearer"


@pytest.mark.parametrize(
    ("browser", "query", "error"),
    [
        ({"browser_user": None}, {}, "access_denied"),
        ({"denies_authorization": True}, {}, "access_denied"),
        ({}, {"redirect_uri": f"{CALLBACK}?next=1"}, "redirect_uri_mismatch"),
        ({}, {"code_challenge_method": "plain"}, "invalid_request"),
    ],
)
def test_a_refused_authorisation_comes_back_without_a_code(site, browser, query, error):
    vars(site.github).update(browser)
    back = site.consent(**query)
    assert (back["error"], back["state"], back.get("code")) == (error, "a b&c", None)


def test_the_browser_stays_on_github_without_a_known_app_and_callback(site):
    assert site.authorize(client_id="unknown").status_code == 404
    assert site.client.post("/api/v3/login/oauth/access_token").status_code == 404
    site.app.callback_urls.clear()
    assert site.authorize().status_code == 400


@pytest.mark.parametrize(
    ("seconds", "form", "error"),
    [
        (599, {}, None),
        (600, {}, "bad_verification_code"),
        (0, {"code_verifier": "other"}, "bad_verification_code"),
        (0, {"client_secret": "wrong"}, "incorrect_client_credentials"),
        (0, {"redirect_uri": "https://other.example/"}, "redirect_uri_mismatch"),
    ],
)
def test_what_the_exchange_refuses(site, seconds, form, error):
    code = site.consent()["code"]
    site.clock.now += seconds
    assert site.exchange(code, **form).json.get("error") == error
    assert len(site.github.user_tokens) == (0 if error else 1)


def test_an_app_revokes_only_its_own_users_tokens(site):
    token = site.sign_in()
    assert site.revoke(token, "wrong").status_code == 404
    assert site.revoke(site.github.token, site.app.client_secret).status_code == 404
    assert site.revoke(token, site.app.client_secret).status_code == 204
    assert site.api("/user", token).status_code == 401


def test_a_manifest_registers_callbacks(site):
    code = site.github.offer_manifest({"name": "new", "callback_urls": [CALLBACK]})
    made = site.client.post(f"/app-manifests/{code}/conversions", headers={"User-Agent": "test"}).json
    code = site.consent(client_id=made["client_id"])["code"]
    answer = site.exchange(code, client_id=made["client_id"], client_secret=made["client_secret"])
    assert site.github.user_tokens == {answer.json["access_token"]: "alice"}


def test_a_private_repository_needs_both_the_user_and_the_installation(site):
    public = site.github.add_repo("other/public")
    shared = site.github.add_repo("acme/shared", private=True)
    site.github.add_repo("acme/closed", private=True)
    site.github.add_repo("other/uninstalled", private=True).grant("alice", "admin")
    shared.grant("alice", "read")
    site.github.install("acme")
    query = """query($owner: String!) {
      public: repository(owner: "other", name: "public") { databaseId nameWithOwner }
      shared: repository(owner: $owner, name: "SHARED") { databaseId nameWithOwner }
      closed: repository(owner: $owner, name: "closed") { databaseId }
      uninstalled: repository(owner: "other", name: "uninstalled") { databaseId }
      missing: repository(owner: $owner, name: "missing") { databaseId }
    }"""
    answer = site.api("/graphql", site.sign_in(), {"query": query, "variables": {"owner": "acme"}}).json
    hidden = ("closed", "uninstalled", "missing")
    assert answer["data"] == {
        "public": {"databaseId": public.id, "nameWithOwner": "other/public"},
        "shared": {"databaseId": shared.id, "nameWithOwner": "acme/shared"},
        **dict.fromkeys(hidden),
    }
    assert [(e["type"], e["path"]) for e in answer["errors"]] == [("NOT_FOUND", [name]) for name in hidden]


def test_going_private_shows_in_answers_and_webhooks(site):
    repo, path = site.github.add_repo("acme/engine"), "/repos/acme/engine"
    before = site.api(path, site.github.token)
    assert (before.json["private"], before.json["visibility"]) == (False, "public")
    repo.private = True
    after = site.api(path, site.github.token, **{"If-None-Match": before.headers["ETag"]})
    assert (after.json["private"], after.json["visibility"]) == (True, "private")
    repo.open_pull("alice")
    assert site.github.deliveries[-1].payload["repository"]["private"] is True
    assert site.api(path, site.github.add_token("stranger")).status_code == 404
