"""The two addresses of the sign-in flow. They belong to the web site, so none of the API's rules apply."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import urlencode

from werkzeug.utils import redirect
from werkzeug.wrappers import Request, Response

from .calls import encode

if TYPE_CHECKING:
    from ..service import GitHub


def authorize(github: GitHub, request: Request) -> Response:
    """Plays the person in the browser, who answers the consent page at once."""
    app = github.accounts.client(request.args.get("client_id"))
    if app is None:
        return Response("Not Found", 404)
    if not app.callback_urls:
        return Response("This GitHub App must be configured with a callback URL.", 400)
    login = None if github.denies_authorization else github.browser_user
    url, query = github.sign_ins.authorise(app, login, request.args)
    if "state" in request.args:
        query["state"] = request.args["state"]
    return redirect(f"{url}{'&' if '?' in url else '?'}{urlencode(query)}")


def access_token(github: GitHub, request: Request) -> Response:
    """Answers with status 200 even when it refuses. The fields may come as a query, a form or JSON."""
    body = request.get_json(silent=True)
    fields = {**request.values.to_dict(), **(body if isinstance(body, dict) else {})}
    answer = github.sign_ins.exchange({name: str(value) for name, value in fields.items()})
    if "application/json" in request.headers.get("Accept", ""):
        return Response(encode(answer), mimetype="application/json")
    return Response(urlencode(answer), content_type="application/x-www-form-urlencoded; charset=utf-8")


PAGES = (("GET", "/login/oauth/authorize", authorize), ("POST", "/login/oauth/access_token", access_token))
