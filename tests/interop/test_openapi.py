"""What the real handlers send, and what the stand-in answers and delivers, by GitHub's own description."""

import copy
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any

import pytest
from werkzeug.wrappers import Request, Response

from bellpull.github import Repository
from bellpull_cli.standins.github import Delivery
from bellpull_cli.standins.jenkins import Case, Stage
from parser.webhooks import WEBHOOKS
from tests.interop import tools
from tests.interop.openapi import Description, Exchange, Mismatch, decoded
from tests.support.network import Loopback
from tests.support.organisation import list_repositories, serve_everything
from tests.support.world import World

FAILURE = {
    "stages": [Stage("Build"), Stage("Test", "failure", log="boom\n")],
    "tests": [Case("suite", "test_one", "FAILED", "1 != 2", stage="Test")],
}
EITHER_WAY = {
    "git/get-commit",
    "issues/create-comment",
    "issues/list-comments",
    "issues/list-comments-for-repo",
    "issues/list-events-for-timeline",
    "pulls/get",
    "pulls/list",
    "reactions/create-for-issue-comment",
    "repos/compare-commits",
    "repos/create-commit-status",
    "repos/get",
    "repos/get-collaborator-permission-level",
    "repos/get-combined-status-for-ref",
    "teams/get-membership-for-user-in-org",
}
OPERATIONS = {
    "token": EITHER_WAY | {"users/get-authenticated", "repos/list-for-authenticated-user"},
    "app": EITHER_WAY
    | {"apps/create-installation-access-token", "apps/get-authenticated", "apps/get-repo-installation"}
    | {"apps/get-org-installation", "apps/list-repos-accessible-to-installation"}
    | {"checks/create", "checks/list-for-ref", "checks/update"},
}


def is_deliberate(mismatch: Mismatch) -> bool:
    """Where the stand-in does not follow the description."""
    # The description wants an account to be a user and an enterprise at once.
    if mismatch.operation in ("apps/get-repo-installation", "apps/get-org-installation"):
        return mismatch.where == "answer.account"
    # The REST description has no place for a deleted fork, though that of the webhooks has.
    return mismatch.where.endswith(".head.repo") and mismatch.message.startswith("None is not")


@dataclass
class Recording:
    exchanges: list[Exchange] = field(default_factory=list)
    #: Not in the description. The stand-in checks these against a schema of its own.
    graphql: list[Exchange] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    methods: set[str] = field(default_factory=set)

    def around(self, app: Any) -> Any:
        @Request.application
        def recorded(request: Request) -> Response:
            body = request.get_data()
            replay = Request.from_values(data=body).environ["wsgi.input"]
            answer = Response.from_app(app, request.environ | {"wsgi.input": replay}, buffered=True)
            asked = (request.method, request.path, request.args.to_dict(), decoded(body))
            exchange = Exchange(*asked, answer.status_code, decoded(answer.get_data()))
            (self.graphql if request.path == "/graphql" else self.exchanges).append(exchange)
            return answer

        return recorded

    def noting(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def noted(*arguments: Any, **options: Any) -> Any:
            self.methods.add(method.__name__)
            return method(*arguments, **options)

        return noted

    def first(self, method: str, part: str) -> Exchange:
        return copy.deepcopy(next(one for one in self.exchanges if one.method == method and part in one.path))


def client_methods() -> dict[str, Callable[..., Any]]:
    return {name: one for name, one in inspect.getmembers(Repository, inspect.isfunction) if name[0] != "_"}


def runs_and_reuse(world: World) -> None:
    pr = world.open_pull(files={"src/a.py": "a\n", "logo.png": b"\0\1"})
    pr.run(result="FAILURE", **FAILURE)
    pr.run("--skip-test")
    pr.run()
    world.repo.advance()
    pr.rebase()
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline", "Reusing")
    pr.start()
    pr.say("/bot kill")
    world.tick()
    pr.expect("`ABORTED`")
    pr.expect_both("kill")


def forks_and_teams(world: World) -> None:
    world.github.add_team("acme", "release", ["rita"])
    world.configure('access.skip.teams = ["release"]')
    pr = world.open_pull("eve", fork_owner="eve")
    pr.reword()
    pr.label("urgent")
    pr.unlabel("urgent")
    pr.run()
    pr.say("/bot skip --comment waived", by="eve")
    pr.expect("may not")
    pr.delete_fork()
    pr.say("/bot skip --comment waived", by="rita")
    pr.expect_both("skip")


def lost_answers_and_webhooks(world: World) -> None:
    pr = world.open_pull()
    for write in ("comments", "statuses", "check-runs"):
        world.github.faults.lose_answer(f"POST .*/{write}")
    pr.start()
    world.wait(120)
    world.finish()
    pr.expect("Passed")
    world.webhooks = "lose"
    # Enough for a second page.
    for _ in range(100):
        pr.pull.comment("sam", "Nice.")
    doubtful = pr.pull.comment("dana", "/bot help")
    world.clock.now += 1
    pr.touch_comment(doubtful)
    pr.say("/bot status")
    pr.review("dana", "/bot kill")
    world.wait(60)
    pr.expect_both("kill")
    pr.expect("### Commands")
    pr.expect("is **success**")
    world.webhooks = "deliver"


def the_life_of_a_pull_request(world: World) -> None:
    pr = world.open_pull(draft=True)
    pr.ready()
    pr.push()
    pr.edit_title("Improve it more")
    pr.retarget("release")
    pr.open_above("dana").stack_on(pr.pull)
    pr.close()
    pr.reopen()
    comment = pr.say("A typo")
    pr.edit_comment(comment, "No typo")
    pr.delete_comment(comment)
    group = pr.enqueue()
    world.finish()
    group.destroy("merged")
    world.repo.open_issue("sam").comment("sam", "/bot run")
    world.wait(60)


def reactions(world: World) -> None:
    pr, repository = world.open_pull(), Repository(world.new_services().github, "acme/engine")
    comment, review = pr.say("A remark"), pr.review("sam", "Fine.", state="approved")
    for _ in range(2):
        repository.react(comment.id)
        repository.react_to_review(review.node_id)
    pr.edit_review(review, "Very fine.")
    pr.dismiss_review(review)


def ancestry(world: World) -> None:
    """The client's calls that check the merge commit of a multibranch build."""
    pr, repository = world.open_pull(), Repository(world.new_services().github, "acme/engine")
    base = world.repo.advance()
    assert repository.parents(pr.merge_ref()) == [base, pr.head]
    assert repository.branch_contains("main", base)


def buttons(world: World) -> None:
    pr = world.open_pull()
    pr.run(result="FAILURE", **FAILURE)
    repo, check = world.repo, world.repo.check_runs[-1]
    for press in (
        lambda: repo.press(check, "sam", "rerun-everything"),
        lambda: repo.rerequest(check, "sam"),
        lambda: repo.rerequest_suite(pr.head, "sam"),
    ):
        press()
        world.settle()
        pr.expect("triggered")
        world.finish("FAILURE", **FAILURE)
        pr.expect("Failed")


def played(network: Loopback, identity: str) -> Recording:
    recording = Recording()
    with network, pytest.MonkeyPatch.context() as patch:
        for name, method in client_methods().items():
            patch.setattr(Repository, name, recording.noting(method))
        world = World(network)
        world.github.faults.app = recording.around(world.github.faults.app)
        if identity == "app":
            world.become_app()
            buttons(world)
        for play in (runs_and_reuse, forks_and_teams, lost_answers_and_webhooks, the_life_of_a_pull_request):
            play(world)
        reactions(world)
        ancestry(world)
        serve_everything(world)
        list_repositories(world)
    assert world.crashes.errors == []
    recording.deliveries += world.github.deliveries
    return recording


@pytest.fixture(scope="module")
def description() -> Description:
    return Description(tools.OPENAPI.read())


@pytest.fixture(scope="module")
def recordings(network: Loopback) -> dict[str, Recording]:
    return {identity: played(network, identity) for identity in OPERATIONS}


def unexplained(mismatches: Iterator[Mismatch]) -> str:
    return "\n".join(map(str, sorted({one for one in mismatches if not is_deliberate(one)})))


@pytest.mark.parametrize("identity", OPERATIONS)
def test_every_request_and_answer_fits(
    description: Description, recordings: dict[str, Recording], identity: str
) -> None:
    exchanges = recordings[identity].exchanges
    print(f"{len(exchanges)} exchanges")
    found = unexplained(one for exchange in exchanges for one in description.judge(exchange))
    assert not found, found


@pytest.mark.parametrize("identity", OPERATIONS)
def test_every_webhook_fits(
    description: Description, recordings: dict[str, Recording], identity: str
) -> None:
    sent = recordings[identity].deliveries
    print(f"{len(sent)} webhooks")
    found = unexplained(one for hook in sent for one in description.judge_webhook(hook.event, hook.payload))
    assert not found, found


@pytest.mark.parametrize("identity", OPERATIONS)
def test_every_operation_was_seen_to_succeed(
    description: Description, recordings: dict[str, Recording], identity: str
) -> None:
    recording = recordings[identity]
    found = filter(None, (description.operation(one) for one in recording.exchanges if one.status < 300))
    assert {operation["operationId"] for operation, _ in found} == OPERATIONS[identity]
    assert {200, 201, 304, 404} <= {one.status for one in recording.exchanges}
    assert any(one.query.get("page") == "2" for one in recording.exchanges)
    assert {tuple(one.answer) for one in recording.graphql} == {("data",)}


def test_the_conversations_reach_all_of_the_client_and_the_parser(recordings: dict[str, Recording]) -> None:
    """A new call or event fails here until a conversation plays it."""
    assert recordings["app"].methods == client_methods().keys()
    read = {(event, action) for event, webhook in WEBHOOKS.items() for action in webhook.actions}
    sent = {(one.event, one.payload.get("action")) for one in recordings["app"].deliveries}
    assert read - sent == {("pull_request", "synchronized")}, "only Gitea's spelling"


def test_only_two_mismatches_are_let_through(
    description: Description, recordings: dict[str, Recording]
) -> None:
    found = (one for exchange in recordings["app"].exchanges for one in description.judge(exchange))
    assert {one.where.rpartition(".")[2] for one in found if is_deliberate(one)} == {"account", "repo"}


def test_the_validator_can_fail(description: Description, recordings: dict[str, Recording]) -> None:
    recording = recordings["app"]
    status, check = recording.first("POST", "/statuses/"), recording.first("PATCH", "/check-runs/")
    pull, comments = recording.first("GET", "/pulls/"), recording.first("GET", "/issues/comments")
    button = {"label": "x" * 21, "identifier": "x", "description": "x"}
    spoilt = [
        ("path", replace(status, path=status.path.replace("statuses", "status"))),
        ("path", replace(status, method="PUT")),
        ("path.pull_number", replace(pull, path=pull.path + "x")),
        ("query.after", replace(comments, query={"after": "1"})),
        ("query.since", replace(comments, query={"since": "yesterday"})),
        ("body", replace(status, body=None)),
        ("body.state", replace(status, body=status.body | {"state": "cancelled"})),
        ("body.url", replace(status, body=status.body | {"url": "misspelt"})),
        ("body.actions.0.label", replace(check, body=check.body | {"actions": [button]})),
        ("status", replace(status, status=200)),
        ("answer", replace(pull, answer={key: pull.answer[key] for key in pull.answer.keys() - {"base"}})),
        ("answer.title", replace(pull, answer=pull.answer | {"title": None})),
        ("answer.user.id", replace(pull, answer=pull.answer | {"user": pull.answer["user"] | {"id": "1"}})),
    ]
    for where, exchange in spoilt:
        assert [one.where for one in description.judge(exchange) if not is_deliberate(one)] == [where]

    hook = next(one for one in recording.deliveries if one.event == "pull_request")
    for where, change in (("payload.number", {"number": "1"}), ("event", {"action": "synchronized"})):
        assert [one.where for one in description.judge_webhook(hook.event, hook.payload | change)] == [where]
