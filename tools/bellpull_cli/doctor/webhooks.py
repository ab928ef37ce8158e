"""Checks that GitHub sends the right events, signed, to the right address."""

from collections.abc import Collection, Iterable

from bellpull.github import GitHub
from bellpull.github.models import Page
from bellpull.http import Rejected
from bellpull_cli.operating.github_needs import EVENTS

from ..operating.app_webhook import InactiveWebhook, call_hook_config
from . import models
from .findings import FindingCollector

#: A check's buttons reach only the App that made it.
_TOKEN_EVENTS = ("issue_comment", "pull_request", "pull_request_review", "merge_group")
_GIVE_SECRET = (
    "Give GitHub the stack's secret with `bellpull rotate-webhook-secret`."
    " For `serve`, enter BELLPULL_WEBHOOK_SECRET's value in the webhook's settings."
)


def check_events(
    notes: FindingCollector, subscribed: Collection[str], needed: Iterable[str], merge_queue: bool, where: str
) -> None:
    """Checks that each needed event is sent. `where` names the settings page on which to tick one."""
    missing = [event for event in needed if event not in subscribed and "*" not in subscribed]
    for event in missing:
        is_essential = event in ("issue_comment", "pull_request") or (event == "merge_group" and merge_queue)
        report = notes.fail if is_essential else notes.warn
        report("events", f"`{event}` is not sent. It is needed for {EVENTS[event]}.", f"Tick it in {where}.")
    if not missing:
        notes.ok("events", "All are sent.")


def check_app_webhook(notes: FindingCollector, github: GitHub, url: str | None) -> None:
    """Checks the App's own webhook. `url` is the stack's address, or None if that is not known."""
    with notes.attempt("webhook"):
        try:
            hook = call_hook_config(github, "GET", url).parsed(models.HookConfig)
        except InactiveWebhook as inactive:
            notes.fail("webhook", inactive.cause, inactive.fix)
            return
        if not hook.url:
            notes.fail(
                "webhook",
                "The App has no webhook.",
                f"In its settings, set the URL to {_address_in_words(url)}.",
            )
            return
        if url and hook.url != url:
            # This is only a warning, since a domain of the operator's own may stand in front.
            notes.warn("webhook", f"It goes to {hook.url}.", f"Unless that leads there, set it to {url}.")
        _check_address_and_secret(notes, hook, url)
        with notes.attempt("deliveries", "The App's Advanced page shows whether they are accepted."):
            response = github.call_as_app("GET", "/app/hook/deliveries", params={"per_page": 1})
            latest = response.parsed(Page[models.Delivery]).root
            _check_last_delivery(notes, latest[0].status_code if latest else None)


def check_repository_webhook(
    notes: FindingCollector, github: GitHub, repo: models.Repository, url: str | None, merge_queue: bool
) -> None:
    """Checks the webhook that a token needs, on the repository or on its organisation."""
    events = ", ".join(_TOKEN_EVENTS)
    advice = f"It needs a webhook to {_address_in_words(url)}, with the secret, for {events}."
    with notes.attempt("webhook and events", advice):
        repo_hooks = _list_hooks(github, repo, f"/repos/{repo.full_name}")
        org_hooks: list[models.Hook] | None = []
        if repo.owner.type != "User":
            org_hooks = _list_hooks(github, repo, f"/orgs/{repo.full_name.partition('/')[0]}")
        if hook := _bellpulls_hook([*(repo_hooks or ()), *(org_hooks or ())], url):
            if not hook.active:
                notes.fail("webhook", "It is switched off.", "Tick Active in its settings.")
            _check_address_and_secret(notes, hook.config, url)
            check_events(notes, hook.events, _TOKEN_EVENTS, merge_queue, "the webhook's settings")
            _check_last_delivery(notes, hook.last_response.code)
        elif repo_hooks is None:
            notes.unchecked("webhook and events", "Only an admin's token can list webhooks.", advice)
        elif org_hooks is None or not url:
            detail = "The repository has none that leads to Bellpull. Its organisation may have."
            notes.warn("webhook", detail, advice)
        else:
            notes.fail("webhook", "None leads to Bellpull.", advice)


def _bellpulls_hook(hooks: list[models.Hook], url: str | None) -> models.Hook | None:
    """Returns a webhook that leads to Bellpull, and an active one if there is a choice."""
    if url:
        ours = [hook for hook in hooks if hook.config.url == url]
    else:
        ours = [hook for hook in hooks if (hook.config.url or "").endswith("/github")]
    if not ours:
        return None
    return next((hook for hook in ours if hook.active), ours[0])


def _list_hooks(github: GitHub, repo: models.Repository, owner_path: str) -> list[models.Hook] | None:
    """Returns the webhooks of a repository or an organisation, or None if the token may not list them."""
    try:
        response = github.call(repo.full_name, "GET", f"{owner_path}/hooks", params={"per_page": 100})
    except Rejected:
        return None
    return response.parsed(Page[models.Hook]).root


def _address_in_words(url: str | None) -> str:
    return url or "Bellpull's /github"


def _check_address_and_secret(notes: FindingCollector, hook: models.HookConfig, url: str | None) -> None:
    if not url:
        notes.unchecked("webhook", f"It goes to {hook.url}. Whether that leads to Bellpull is not known.")
    elif hook.url == url:
        notes.ok("webhook", "It goes to the stack.")
    if not hook.secret:
        notes.fail("webhook", "It has no secret, so every delivery is refused.", _GIVE_SECRET)


def _check_last_delivery(notes: FindingCollector, status: int | None) -> None:
    """Judges the latest delivery's status. GitHub hides its secret, so only this shows that it is ours."""
    if status is None:
        notes.unchecked("deliveries", "There has been none, so the secret is untried.")
    elif 200 <= status < 300:
        notes.ok("deliveries", "The latest was accepted.")
    elif status == 401:
        fix = f"Redeliver it, in case it came before the setup had ended. Otherwise: {_GIVE_SECRET}"
        notes.fail("deliveries", "The latest was refused for its signature (401).", fix)
    else:
        fix = "Read the answer under Recent Deliveries on GitHub, remove the cause, and redeliver it."
        notes.fail("deliveries", f"The latest failed ({status or 'no response'}).", fix)
