"""`bellpull setup`, step by step. Each step stores its own result, so a rerun goes on where one stopped."""

from ..errors import CannotRun
from ..operating.clients import Clients
from ..operating.output import say
from ..operating.stack import Stack
from ..stack.credentials import read_key
from .app import adopt_app, create_app
from .choices import SetupOptions
from .dashboard import connect_dashboard
from .jenkins import connect_jenkins
from .pending_key import PendingAppKey
from .rotation import ensure_secret
from .token import store_token


def set_up(stack: Stack, clients: Clients, choices: SetupOptions) -> None:
    choices.check(clients.config.jenkins)
    if not stack.webhook_url:
        raise CannotRun(f"The stack {stack.name} ({stack.status}) has no webhook address. Deploy it first.")
    ensure_secret(stack)
    _connect_github(stack, clients, choices)
    connect_jenkins(stack, clients, choices.replace_jenkins)
    connect_dashboard(stack, clients, choices.replace_sign_in)
    say("Done. Check it all with `bellpull doctor`.")


def _connect_github(stack: Stack, clients: Clients, choices: SetupOptions) -> None:
    stored = stack.secret("github")
    pending_key = PendingAppKey(stack)
    has_credentials = bool(stored.get("token") or stored.get("private_key"))
    brings_credentials = bool(choices.token or choices.app_key)
    if not brings_credentials and (kept := pending_key.read()):
        say(f"GitHub: going on with the App {kept['app_id']}, whose key was kept in {pending_key.path}.")
        adopt_app(stack, clients, kept, pending_key)
    elif has_credentials and not choices.replace_github:
        what = f"the App {stored['app_id']}" if "app_id" in stored else "a token"
        say(f"GitHub: {what} is stored, and is kept. To replace it, add --replace-github.")
    elif choices.token:
        store_token(stack, clients)
    elif choices.app_key:
        key = read_key(choices.app_key, "--app-key")
        adopt_app(stack, clients, {"app_id": str(choices.app_id), "private_key": key})
    else:
        adopt_app(stack, clients, create_app(stack, clients, choices, pending_key), pending_key)
