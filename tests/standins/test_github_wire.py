"""What a client library hides: headers, redirects, limits and webhooks."""

import hmac
import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import parse_qs

import jwt
import pytest
from werkzeug.test import Client

from bellpull_cli.standins.github import GitHub
from bellpull_cli.standins.github.accounts import key_pair

START = 1_800_000_000
REPO = "/repos/acme/engine"
COMMENTS = f"{REPO}/issues/1/comments"


@pytest.fixture
def clock():
    return SimpleNamespace(now=START)


@pytest.fixture
def github(clock):
    return GitHub(lambda: clock.now)


@pytest.fixture
def pull(github):
    return github.add_repo("acme/engine").open_pull("alice")


def send(github, path, body=None, method=None, token=None, headers=None):
    headers = {"Authorization": f"Bearer {token or github.token}", "User-Agent": "test", **(headers or {})}
    method = method or ("GET" if body is None else "POST")
    return Client(github.app).open(path, method=method, json=body, headers=headers)


def app_jwt(app_id, key=None, issued=-60, expires=540):
    claims = {"iss": str(app_id), "iat": START + issued, "exp": START + expires}
    return jwt.encode(claims, key or key_pair()[0], "RS256")


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/user", {"User-Agent": ""}, 403),
        ("/user", {"X-GitHub-Api-Version": "1999-01-01"}, 400),
        ("/user", {"Authorization": "token wrong"}, 401),
        ("/app", {}, 401),
        ("/nothing", {}, 404),
    ],
)
def test_bad_requests(github, path, headers, status):
    response = send(github, path, headers=headers)
    assert (response.status_code, response.json["status"]) == (status, str(status))
    assert response.headers["Date"] == "Fri, 15 Jan 2027 08:00:00 GMT"


@pytest.mark.parametrize(
    ("times", "status"), [({}, 200), ({"issued": 1}, 401), ({"expires": 0}, 401), ({"expires": 601}, 401)]
)
def test_jwts_are_checked_against_the_injected_clock(github, times, status):
    assert send(github, "/app", token=app_jwt(github.add_app(key_pair()[1]), **times)).status_code == status


def test_a_jwt_needs_its_own_signature(github):
    app_id = github.add_app(key_pair()[1])
    forged = app_jwt(app_id).rpartition(".")[0] + "." + app_jwt(app_id, issued=-1).rpartition(".")[2]
    assert send(github, "/app", token=forged).status_code == 401


def test_a_manifest_becomes_an_app_once(github):
    manifest = {"name": "Acme CI", "hook_attributes": {"url": "https://example.com/a"}}
    path = f"/app-manifests/{github.offer_manifest(manifest)}/conversions"
    app = send(github, path, {}, headers={"Authorization": ""}).json
    token = app_jwt(app["id"], app["pem"])
    send(github, "/app/hook/config", {"url": "https://example.com/b"}, "PATCH", token)

    config = send(github, "/app/hook/config", token=token).json
    assert (app["slug"], config["url"], config["secret"]) == ("acme-ci", "https://example.com/b", "********")
    assert send(github, path, {}).status_code == 404


def test_team_memberships(github):
    github.add_team("acme", "ci", ["ann"], pending=["pat"])
    github.add_team("acme", "gpu", ["Kid"], parent="ci")
    responses = [send(github, f"/orgs/acme/teams/ci/memberships/{who}") for who in ("ann", "kid", "pat", "x")]
    assert [response.json.get("state") for response in responses] == ["active", "active", "pending", None]


def test_rulesets_and_classic_protection_show_apart(github, pull):
    pull.repo.protect("main", ["ci"], ruleset=True)
    [rule] = send(github, f"{REPO}/rules/branches/main").json
    assert rule["parameters"]["required_status_checks"] == [{"context": "ci"}]
    assert not send(github, f"{REPO}/branches/main").json["protection"]["enabled"]


def test_a_renamed_repository_redirects(github, pull):
    pull.repo.rename("acme/motor")
    read, write = send(github, f"/api/v3{COMMENTS}?page=2"), send(github, COMMENTS, {"body": "x"})
    assert (read.status_code, write.status_code, pull.comments) == (301, 307, [])
    assert read.location == f"http://localhost/api/v3/repositories/{pull.repo.id}/issues/1/comments?page=2"
    assert send(github, write.location, {"body": "x"}).status_code == 201


def test_an_unchanged_list_is_free(github, pull, clock):
    first = send(github, f"{REPO}/pulls")
    condition = {"If-None-Match": first.headers["ETag"]}
    again = send(github, f"{REPO}/pulls", headers=condition)
    assert (again.status_code, again.headers["x-ratelimit-remaining"]) == (304, "4999")
    clock.now += 1
    pull.comment("bob", "bump")
    assert send(github, f"{REPO}/pulls", headers=condition).status_code == 200


def test_an_etag_holds_only_for_the_token_that_got_it(github, pull):
    condition = {"If-None-Match": send(github, f"{REPO}/pulls").headers["ETag"]}
    another = github.add_token("bellpull-bot")
    assert send(github, f"{REPO}/pulls", token=another, headers=condition).status_code == 200


def test_a_hidden_commit_takes_no_status_for_a_while(github, pull, clock):
    github.hide_commit(pull.head, 3)
    early = send(github, f"{REPO}/statuses/{pull.head}", {"state": "pending"})
    assert (early.status_code, early.json["message"]) == (422, f"No commit found for SHA: {pull.head}")
    clock.now += 3
    assert send(github, f"{REPO}/statuses/{pull.head}", {"state": "pending"}).status_code == 201


def test_an_archived_repository_is_read_only(github, pull):
    github.archive(pull.repo)
    assert send(github, COMMENTS).status_code == 200
    assert send(github, COMMENTS, {"body": "x"}).json["message"] == "Repository was archived so is read-only."


def test_the_primary_limit(github, clock):
    github.limits.requests_per_hour = 2
    assert [send(github, "/user").status_code for _ in range(3)] == [200, 200, 403]
    assert send(github, "/rate_limit").json["rate"]["reset"] == START + 3600
    assert send(github, "/user", token=github.add_token("bob")).status_code == 200
    clock.now += 3600
    assert send(github, "/user").status_code == 200


@pytest.mark.parametrize(("pause", "accepted", "wait"), [(0, 80, 60), (1, 500, 3100)])
def test_the_limits_on_creating_content(github, pull, clock, pause, accepted, wait):
    while (response := send(github, COMMENTS, {"body": "x"})).status_code == 201:
        clock.now += pause
    assert (len(github.writes), response.status_code, response.headers["retry-after"]) == (
        accepted,
        403,
        str(wait),
    )
    assert send(github, COMMENTS).status_code == 200
    clock.now += wait
    assert send(github, COMMENTS, {"body": "x"}).status_code == 201


@pytest.mark.parametrize(
    ("counts", "accepted", "as_content"), [("every write", 80, True), ("comments", 180, False)]
)
def test_statuses_create_content_under_one_reading_only(github, pull, counts, accepted, as_content):
    github.limits.counts = counts
    while (response := send(github, f"{REPO}/statuses/{pull.head}", {"state": "pending"})).status_code == 201:
        pass
    assert (len(github.writes), "content creation" in response.json["message"]) == (accepted, as_content)
    assert send(github, COMMENTS, {"body": "x"}).status_code == (403 if as_content else 201)


def test_a_graphql_query_is_a_read(github):
    github.limits.writes_per_minute = 0
    assert send(github, "/graphql", {"query": "query { viewer { login } }"}).json["data"]["viewer"]
    assert send(github, "/graphql", {"query": "\nmutation { nothing }"}).status_code == 403


def test_one_failed_mutation_spares_the_others(github, pull):
    first, second = pull.comment("bob", "1"), pull.comment("bob", "2")
    subjects = {"a": f'"{first.node_id}"', "b": '"IC_1"', "c": "$id"}
    mutations = " ".join(
        f"{alias}: minimizeComment(input: {{subjectId: {id_}, classifier: OUTDATED}}) {{ clientMutationId }}"
        for alias, id_ in subjects.items()
    )
    body = {"query": f"mutation($id: ID!) {{ {mutations} }}", "variables": {"id": second.node_id}}
    response = send(github, "/api/graphql", body)

    assert (response.status_code, first.minimized, second.minimized) == (200, True, True)
    assert [(error["type"], error["path"]) for error in response.json["errors"]] == [("NOT_FOUND", ["b"])]
    github.rate_limit(5)
    assert send(github, "/graphql", body).json["errors"][0]["type"] == "RATE_LIMITED"


def test_actions_make_deliveries(github, pull):
    old, new = pull.head, pull.push()
    pull.retarget("next")
    pull.enqueue().destroy("invalidated")
    pull.close()
    pull.push()

    payloads = [delivery.payload for delivery in github.deliveries]
    actions = ["opened", "synchronize", "edited", "enqueued", "checks_requested", "destroyed", "closed"]
    assert [payload["action"] for payload in payloads] == actions
    assert (payloads[0]["pull_request"]["head"]["sha"], payloads[1]["after"], pull.head) == (old, new, new)
    assert payloads[2]["changes"]["base"]["ref"] == {"from": "main"}


@pytest.mark.parametrize("form", [False, True])
def test_deliveries_are_signed(github, pull, form):
    pull.comment("bob", "/bot run “x”")
    headers, body = github.deliveries[-1].request("secret", form)
    assert headers["X-Hub-Signature-256"] == "sha256=" + hmac.new(b"secret", body, "sha256").hexdigest()
    assert headers["X-GitHub-Event"] == "issue_comment"
    assert (
        json.loads(parse_qs(body.decode())["payload"][0] if form else body) == github.deliveries[-1].payload
    )


def test_editing_a_payload_changes_no_other(github, pull):
    github.deliveries[0].payload["sender"]["login"] = "mallory"
    pull.push()
    assert b"mallory" in github.deliveries[0].request("secret")[1]
    assert github.deliveries[1].payload["sender"]["login"] == "alice"


def test_a_receiver_can_call_back_from_another_thread(github, pull):
    comment_counts = []
    with ThreadPoolExecutor(1) as pool:
        github.on_delivery = lambda _: comment_counts.append(
            len(pool.submit(send, github, COMMENTS).result(5).json)
        )
        pull.comment("bob", "by a person")
        send(github, COMMENTS, {"body": "by the bot"})
    assert comment_counts == [1, 2]
