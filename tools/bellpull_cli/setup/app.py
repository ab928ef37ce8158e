"""Creates a GitHub App, and connects a new or an existing App to the stack."""

from pydantic import Field

from bellpull.github import GitHub, models
from bellpull.github.auth import find_installation
from bellpull.github.web_flow import web_url
from bellpull.http import Rejected, ServiceError
from bellpull.value import Value

from ..errors import CannotRun
from ..operating.app_webhook import call_hook_config
from ..operating.clients import Clients, without_metrics
from ..operating.connection import aws_errors
from ..operating.output import say
from ..operating.sign_in import CLIENT_FIELDS, callback_url, has_client
from ..operating.stack import Stack
from .choices import SetupOptions
from .dashboard import store_client
from .handshake import obtain_code
from .manifest import Registration, owners
from .pending_key import PendingAppKey


class _CreatedApp(Value):
    id: int
    pem: str = Field(repr=False)
    client_id: str = ""
    client_secret: str = Field("", repr=False)


class _App(models.App):
    html_url: str


class _Hook(Value):
    url: str | None = None


def create_app(
    stack: Stack, clients: Clients, choices: SetupOptions, keepsake: PendingAppKey
) -> dict[str, str]:
    """Has the operator create an App on GitHub, and returns its credentials, for `adopt_app`.

    GitHub hands them out only once, so they are written to `keepsake` before this returns.
    """
    keepsake.check_writable()
    org = None if choices.personal else choices.org or owners(clients.config)[0]
    whose = f"the organisation {org} (if that is a user, use --personal)" if org else "your account"
    say(f"GitHub: creating an App for {whose}.")
    callback = callback_url(clients.config, stack.dashboard_url)
    registration = Registration(clients.config, stack.name, stack.webhook_url or "", org, callback)
    created = _exchange_code(clients, obtain_code(registration, choices.browser))
    secret = {"app_id": str(created.id), "private_key": created.pem}
    if stack.dashboard_url:
        secret |= {"client_id": created.client_id, "client_secret": created.client_secret}
    try:
        keepsake.write(secret)
    except OSError:
        # The stack is now the only place for the key, so it goes there before anything else can fail.
        _store_at_once(stack, secret)
        keepsake.discard()
    return secret


def _store(stack: Stack, secret: dict[str, str]) -> None:
    """Stores the App's key and, if they came with it, its client id and secret, each in its own secret."""
    stack.store_secret("github", {name: secret[name] for name in secret if name not in CLIENT_FIELDS})
    if has_client(secret) and stack.dashboard_url:
        store_client(stack, secret)


def _store_at_once(stack: Stack, secret: dict[str, str]) -> None:
    try:
        with aws_errors():
            _store(stack, secret)
    except CannotRun as error:
        raise CannotRun(
            f"{error}\nNor could the key be written to disk. Generate another in the App's settings, and run"
            f" `bellpull setup --app-id {secret['app_id']} --app-key FILE`."
        ) from None


def _exchange_code(clients: Clients, code: str) -> _CreatedApp:
    """Trades the code from the operator's browser for the new App's id and key."""
    api_url = clients.config.github.api_url
    try:
        response = clients.http.call("POST", f"{api_url}/app-manifests/{code}/conversions", 30)
        if response.status == 201:
            return response.parsed(_CreatedApp)
        cause = (
            "the code is wrong, used or over an hour old" if response.status == 404 else str(response.status)
        )
    except ServiceError as error:
        cause = str(error).replace(code, "CODE")
    raise CannotRun(
        f"GitHub did not hand over the App's key: {cause}.\nIf the App is listed in its owner's developer"
        f" settings on {web_url(api_url)}, generate a key there, and run"
        " `bellpull setup --app-id ID --app-key FILE`."
    )


def adopt_app(
    stack: Stack, clients: Clients, secret: dict[str, str], keepsake: PendingAppKey | None = None
) -> None:
    """Stores the App's key in the stack, and gives its webhook the stack's secret. It is safe to repeat.

    `keepsake` keeps the key on disk until this has succeeded.
    """
    try:
        with aws_errors(), without_metrics():
            lines = _adopt(stack, clients, secret)
    except (CannotRun, ServiceError) as error:
        lines = [str(error)]
        if keepsake and keepsake.path.exists():
            lines.append(f"The App's key is safe in {keepsake.path}.")
            lines.append("Run `bellpull setup` again to go on, or delete that file to give up this App.")
        raise CannotRun("\n".join(lines)) from None
    if keepsake:
        keepsake.discard()
    for line in lines:
        say(line)


def _adopt(stack: Stack, clients: Clients, secret: dict[str, str]) -> list[str]:
    """Returns the lines to print, since its own standard output is discarded."""
    github = clients.github(secret)
    app = github.call_as_app("GET", "/app").parsed(_App)
    not_installed_on = [name for name in clients.config.repos if not _is_installed(github, name)]
    install_advice = f"Install the App on {', '.join(not_installed_on)}: {app.html_url}/installations/new"
    stored = stack.secret("github")
    has_credentials = bool(stored.get("token") or stored.get("app_id"))
    replaces_credentials = has_credentials and stored.get("app_id") != secret["app_id"]
    if not_installed_on and replaces_credentials:
        raise CannotRun(
            f"{install_advice}\nUntil then it could do nothing, so the stored credentials stay in use."
        )

    hook = call_hook_config(github, "GET", stack.webhook_url).parsed(_Hook)
    _store(stack, secret)
    lines = [f"GitHub: the key of the App {app.slug} ({secret['app_id']}) is stored."]
    if hook.url in (None, "", stack.webhook_url):
        # The App takes the stack's secret, and not the reverse, so a webhook that has it keeps working.
        current = stack.secret("webhook")["current"]
        settings = {"url": stack.webhook_url, "content_type": "json", "secret": current}
        call_hook_config(github, "PATCH", stack.webhook_url, json=settings)
        lines.append("GitHub: its webhooks are signed with the stack's secret.")
    else:
        # It may be another stack's App, which a new secret would cut off.
        lines.append(
            f"Its webhook goes to {hook.url}, and is left alone. To use it for this stack, make it lead to"
            f" {stack.webhook_url} and run `bellpull rotate-webhook-secret`."
        )
    return [*lines, install_advice] if not_installed_on else lines


def _is_installed(github: GitHub, repo: str) -> bool:
    try:
        find_installation(repo, lambda url: github.call_as_app("GET", url))
    except Rejected as error:
        if error.status == 404:
            return False
        raise
    return True
