"""Takes the operator to GitHub, and comes back with the code that stands for the new App."""

import hmac
import queue
import re
import secrets
import webbrowser
from urllib.parse import parse_qs, urlsplit

import typer
from flask import Flask, request

from ..errors import CannotRun
from ..hosting import hosted
from ..operating import private_files
from ..operating.output import say
from .manifest import Registration, html_page

#: GitHub allows an hour for the whole exchange.
_TIMEOUT_SECONDS = 3600
#: Browsers refuse to connect to this port, so the code stays in the address bar and goes nowhere.
_DEAD_END_URL = "http://127.0.0.1:9/created"
_CODE = re.compile(r"[\w-]{8,200}", re.ASCII)


def obtain_code(registration: Registration, browser: bool) -> str:
    """Returns the code that GitHub gives for the new App, once the operator has created it."""
    state = secrets.token_urlsafe(24)
    if browser and (code := _code_by_redirect(registration, state)):
        return code
    return _code_by_pasting(registration, state)


def _code_by_redirect(registration: Registration, state: str) -> str | None:
    """Has GitHub redirect the browser to a local server. Returns None if there is no browser to open."""
    codes: queue.Queue[str] = queue.Queue()
    app = Flask(__name__, static_folder=None)
    # The page holds the state, so other users and sites must not be able to guess its address.
    path = f"/start/{secrets.token_urlsafe(16)}"

    @app.get(path)
    def start() -> str:
        return registration.page(f"{url}/created", state)

    @app.get("/created")
    def created() -> tuple[str, int]:
        code = request.args.get("code", "")
        if not _is_same_state(request.args.get("state", ""), state) or not _CODE.fullmatch(code):
            return html_page("<p>This answer is not for the setup that is running, and was ignored.</p>"), 400
        codes.put(code)
        return html_page("<p>The App is created. Carry on in the terminal.</p>"), 200

    with hosted(app) as url:
        if not webbrowser.open(url + path):
            return None
        say(f"Carry on in your browser, at {url}{path}")
        say("If it is on another machine, press Ctrl-C and run this again with --no-browser.")
        try:
            return codes.get(timeout=_TIMEOUT_SECONDS)
        except queue.Empty:
            raise CannotRun("GitHub did not answer within an hour. Run this again.") from None


def _code_by_pasting(registration: Registration, state: str) -> str:
    """Has the operator use a browser elsewhere, and paste the address that GitHub redirects it to."""
    path = private_files.folder() / "create-app.html"
    with private_files.create(path) as file:
        file.write(registration.page(_DEAD_END_URL, state))
    say(f"Copy {path} to a machine with a browser, open it there, and create the App.")
    say("GitHub then sends you to a page that does not load. Copy that page's address.")
    try:
        while True:
            # Hidden, because the code can be exchanged for the App's key.
            pasted = str(typer.prompt("The address, or its code (hidden)", hide_input=True)).strip()
            if _CODE.fullmatch(pasted):
                return pasted
            query = parse_qs(urlsplit("?" + pasted.partition("?")[2]).query)
            code = query.get("code", [""])[0]
            if _CODE.fullmatch(code) and _is_same_state(query.get("state", [""])[0], state):
                return code
            say("That address has no code, or its state is from another setup.")
    finally:
        path.unlink(missing_ok=True)


def _is_same_state(given: str, state: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), state.encode())
