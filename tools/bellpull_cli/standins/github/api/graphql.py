"""The GraphQL endpoint, for what REST lacks, such as hiding a comment or asking about many things at once.

A failure is a 200 response that lists `errors`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from ..errors import Json, Refusal
from ..issues import Comment
from ..payloads.basics import stamp
from ..pulls import Pull
from ..reactions import CONTENTS, add_reaction
from ..reviews import Review
from .calls import Call, Route
from .conversations import may_change, need_right_to_react

if TYPE_CHECKING:
    from graphql import GraphQLError, GraphQLSchema

_SCHEMA = """
enum ReportedContentClassifiers { ABUSE DUPLICATE OFF_TOPIC OUTDATED RESOLVED SPAM }
input MinimizeCommentInput {
  subjectId: ID!, classifier: ReportedContentClassifiers!, clientMutationId: String
}
type Minimizable { isMinimized: Boolean!, minimizedReason: String, viewerCanMinimize: Boolean! }
type MinimizeCommentPayload { clientMutationId: String, minimizedComment: Minimizable }
enum ReactionContent { CONFUSED EYES HEART HOORAY LAUGH ROCKET THUMBS_DOWN THUMBS_UP }
input AddReactionInput { subjectId: ID!, content: ReactionContent!, clientMutationId: String }
type Reaction { content: ReactionContent! }
type AddReactionPayload { clientMutationId: String, reaction: Reaction }
type Mutation {
  addReaction(input: AddReactionInput!): AddReactionPayload
  minimizeComment(input: MinimizeCommentInput!): MinimizeCommentPayload
}
interface Actor { login: String! }
type User implements Actor { login: String! }
type Bot implements Actor { login: String! }
scalar BigInt
scalar DateTime
scalar GitObjectID
scalar URI
interface Node { id: ID! }
type IssueComment implements Node { id: ID!, lastEditedAt: DateTime }
type Commit { oid: GitObjectID! }
enum PullRequestReviewState { APPROVED CHANGES_REQUESTED COMMENTED DISMISSED PENDING }
type PullRequestReview implements Node {
  id: ID!, fullDatabaseId: BigInt, body: String!, url: URI!, commit: Commit
  author: Actor, submittedAt: DateTime, editor: Actor, lastEditedAt: DateTime
}
type PageInfo { hasPreviousPage: Boolean!, startCursor: String }
type PullRequestReviewConnection { nodes: [PullRequestReview], pageInfo: PageInfo! }
type PullRequest implements Node {
  id: ID!
  reviews(last: Int, before: String, states: [PullRequestReviewState!]): PullRequestReviewConnection
}
type Repository { databaseId: Int, nameWithOwner: String!, isPrivate: Boolean! }
type Query {
  viewer: User!, nodes(ids: [ID!]!): [Node]!, repository(owner: String!, name: String!): Repository
}
"""
NODES = 100


class _Failure(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@cache
def _schema() -> GraphQLSchema:
    # The library is imported here because it is slow to load, and most processes never need it.
    from graphql import build_schema

    return build_schema(_SCHEMA)


def execute(call: Call) -> Json:
    from graphql import graphql_sync

    query, variables = call.body.get("query"), call.body.get("variables") or {}
    if not isinstance(query, str) or not isinstance(variables, dict):
        return {"errors": [{"message": "A query attribute must be specified and must be a string."}]}
    root = {
        "viewer": {"login": call.caller.login},
        "nodes": lambda _, ids: _nodes(call, ids),
        "repository": lambda _, owner, name: _repository(call, f"{owner}/{name}"),
        "addReaction": lambda _, input: _react(call, input),
        "minimizeComment": lambda _, input: _minimize(call, input),
    }
    operation = call.body.get("operationName")
    result = graphql_sync(_schema(), query, root, variable_values=variables, operation_name=operation)
    response: Json = {} if result.data is None else {"data": result.data}
    if result.errors:
        response["errors"] = [_error(error) for error in result.errors]
    return response


def _repository(call: Call, full_name: str) -> Json:
    """Returns the repository that has this name or once had it. A hidden one looks like a missing one."""
    repo = call.github.find_repo(full_name)
    if repo is None or not call.reaches(repo):
        raise _Failure("NOT_FOUND", f"Could not resolve to a Repository with the name '{full_name}'.")
    return {"databaseId": repo.id, "nameWithOwner": repo.full_name, "isPrivate": repo.private}


def _nodes(call: Call, ids: list[str]) -> list[Json | _Failure]:
    """Returns the nodes with these ids. One that is not found becomes null, with an error of its own."""
    if len(ids) > NODES:
        raise _Failure("ARGUMENT_LIMIT", f"You may not provide more than {NODES} node ids.")
    nodes: list[Json | _Failure] = []
    for node_id in ids:
        try:
            nodes.append(_node(call, node_id))
        except _Failure as failure:
            nodes.append(failure)
    return nodes


def _node(call: Call, node_id: str) -> Json:
    if node_id.startswith("PR_"):
        return {
            "__typename": "PullRequest",
            "id": node_id,
            "reviews": partial(_reviews, _pull(call, node_id)),
        }
    edited_at = stamp(_comment(call, node_id).edited_at)
    return {"__typename": "IssueComment", "id": node_id, "lastEditedAt": edited_at}


def _reviews(
    pull: Pull, _: object, last: int = 0, before: str | None = None, states: list[str] | None = None
) -> Json:
    """Returns the page of reviews that ends before the cursor."""
    if not last:
        raise _Failure("MISSING_PAGINATION_BOUNDARIES", "You must provide a `first` or `last` value.")
    if last > NODES:
        raise _Failure("EXCESSIVE_PAGINATION", f"Requesting {last} records exceeds the limit of {NODES}.")
    matching = [
        review
        for review in pull.reviews
        if (not states or review.state.upper() in states) and (not before or review.id < int(before))
    ]
    page = matching[-last:]
    page_info = {"hasPreviousPage": len(matching) > last, "startCursor": str(page[0].id) if page else None}
    return {"nodes": [_review_node(review) for review in page], "pageInfo": page_info}


def _review_node(review: Review) -> Json:
    return {
        "id": review.node_id,
        "fullDatabaseId": str(review.id),
        "body": review.body,
        "url": review.html_url,
        "commit": {"oid": review.commit} if review.commit else None,
        "author": _actor(review.author),
        "submittedAt": stamp(review.submitted_at),
        "editor": _actor(review.editor) if review.editor else None,
        "lastEditedAt": stamp(review.edited_at),
    }


def _actor(login: str) -> Json:
    """Unlike REST, GraphQL gives a bot's login without its suffix."""
    return {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


def _comment(call: Call, node_id: str) -> Comment:
    serial = node_id.removeprefix("IC_")
    comment_id = int(serial) if node_id.startswith("IC_") and serial.isdecimal() else 0
    repo = next((repo for repo in call.github.repos.values() if comment_id in repo.comments), None)
    if repo is None or not call.reaches(repo):
        raise _not_found(node_id)
    return repo.comments[comment_id]


def _pulls(call: Call) -> Iterator[Pull]:
    """Yields every pull request that the caller can see."""
    for repo in filter(call.reaches, call.github.repos.values()):
        yield from repo.pulls.values()


def _pull(call: Call, node_id: str) -> Pull:
    for pull in _pulls(call):
        if pull.node_id == node_id:
            return pull
    raise _not_found(node_id)


def _review(call: Call, node_id: str) -> Review:
    for review in (review for pull in _pulls(call) for review in pull.reviews):
        if review.node_id == node_id:
            return review
    raise _not_found(node_id)


def _not_found(node_id: str) -> _Failure:
    return _Failure("NOT_FOUND", f"Could not resolve to a node with the global id of '{node_id}'")


def _react(call: Call, fields: Json) -> Json:
    node_id = fields["subjectId"]
    subject = _review(call, node_id) if node_id.startswith("PRR_") else _comment(call, node_id)
    issue = subject.pull if isinstance(subject, Review) else subject.issue
    try:
        need_right_to_react(call, issue)
    except Refusal as refusal:
        raise _Failure("FORBIDDEN", str(refusal)) from None
    add_reaction(issue.world, subject.reactions, call.caller.login, CONTENTS[fields["content"]])
    return {"clientMutationId": fields.get("clientMutationId"), "reaction": {"content": fields["content"]}}


def _minimize(call: Call, fields: Json) -> Json:
    comment = _comment(call, fields["subjectId"])
    if not may_change(call, comment):
        raise _Failure("FORBIDDEN", f"{call.caller.login} may not execute `MinimizeComment`")
    comment.minimized = True
    reason = fields["classifier"].lower().replace("_", "-")
    return {
        "clientMutationId": fields.get("clientMutationId"),
        "minimizedComment": {"isMinimized": True, "minimizedReason": reason, "viewerCanMinimize": True},
    }


def _error(error: GraphQLError) -> Json:
    cause = error.original_error
    return {**error.formatted, **({"type": cause.kind} if isinstance(cause, _Failure) else {})}


ROUTES = (
    Route("POST", "/graphql", execute, resource="graphql"),
    Route("POST", "/api/graphql", execute, resource="graphql"),
)
