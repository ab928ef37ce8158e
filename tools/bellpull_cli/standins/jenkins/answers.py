"""Builds the kinds of response that every part of Jenkins gives."""

import html
from typing import NoReturn

from werkzeug.exceptions import MethodNotAllowed, abort
from werkzeug.wrappers import Request, Response

from bellpull_cli.standins.jenkins import tree

_JSON = "application/json;charset=utf-8"


def json(value: object) -> Response:
    return Response(tree.dumps(value), content_type=_JSON)


def api(bean: tree.Bean, request: Request) -> Response:
    """Returns an object's `api/json`, narrowed by the request's `tree` or `depth`."""
    wanted = request.args.get("tree")
    selection = 1 - int(request.args.get("depth", "0")) if wanted is None else tree.parse(wanted)
    if bean.shape.streamed:
        return Response(tree.stream(bean, selection), content_type=_JSON)
    return json(tree.render(bean, selection))


def page(title: str, status: int = 200, body: str = "", headers: dict[str, str] | None = None) -> Response:
    title = html.escape(title)
    document = (
        f'<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>{title} - Jenkins</title></head>'
        f"<body><h1>{title}</h1>{body}</body></html>"
    )
    return Response(document, status, headers, mimetype="text/html")


def with_location(request: Request, status: int, path: str) -> Response:
    """Returns an empty response whose `Location` is `path`.

    Unlike the `url` fields of the API, `Location` is built from the address that was called.
    """
    return Response(status=status, headers={"Location": request.root_url + path})


def deny(user: str, permission: str) -> NoReturn:
    headers = {"X-You-Are-Authenticated-As": user, "X-Required-Permission": permission}
    abort(page(f"{user} is missing the {permission} permission", 403, headers=headers))


def require_post(request: Request) -> None:
    if request.method != "POST":
        raise MethodNotAllowed
