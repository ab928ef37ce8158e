"""The stand-in as a whole, and the controls that belong to no repository."""

import time
from collections.abc import Callable, Iterable, Mapping
from wsgiref.types import StartResponse, WSGIEnvironment

from bellpull_cli.standins.faults import Faults

from .accounts import BOT, App, Caller, Team
from .api.server import serve
from .errors import Json
from .limits import Limits
from .repos import Repo
from .signin import SignIns
from .world import World


class GitHub(World):
    """A stand-in for one GitHub server. `app` is its WSGI application."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        super().__init__(clock)
        self.repos: dict[int, Repo] = {}
        self.limits = Limits(clock)
        #: This logs the time, method and path of each write that succeeded.
        self.writes: list[tuple[float, str, str]] = []
        #: The ids of the repositories that are archived.
        self.archived: set[int] = set()
        self.sign_ins = SignIns(self.accounts, self.now)
        #: This is who is signed in to GitHub in the browser, and whether they turn down an App that asks.
        self.browser_user: str | None = None
        self.denies_authorization = False
        self._hidden_until: dict[str, float] = {}
        self.token = self.add_token(BOT)
        self.app = self.faults = Faults(self._serve)

    def add_token(self, login: str) -> str:
        with self.locked():
            return self.accounts.add_token(Caller(login))

    @property
    def registered_app(self) -> App:
        """Returns the newest App."""
        return self.accounts.apps[max(self.accounts.apps)]

    @property
    def user_tokens(self) -> dict[str, str]:
        """Returns the live tokens that Apps got by signing people in, each with its person's login."""
        with self.locked():
            return {
                token: caller.login
                for token, caller in self.accounts.tokens.items()
                if caller.through and self.now() < caller.expires_at
            }

    def add_app(
        self, public_key_pem: str | bytes, slug: str = "bellpull", callback_urls: Iterable[str] = ()
    ) -> int:
        with self.locked():
            pem = public_key_pem.decode() if isinstance(public_key_pem, bytes) else public_key_pem
            app = self.accounts.add_app(pem, slug)
            app.callback_urls = list(callback_urls)
            return app.id

    def install(
        self,
        owner: str,
        app_id: int | None = None,
        permissions: Mapping[str, str] | None = None,
        events: Iterable[str] | None = None,
    ) -> int:
        """Installs an App (the newest, by default) on all of `owner`'s repositories."""
        with self.locked():
            app = self.accounts.apps[app_id] if app_id else self.registered_app
            granted = dict(app.permissions if permissions is None else permissions)
            subscribed = list(app.events if events is None else events)
            return self.accounts.install(app, owner, {"metadata": "read", **granted}, subscribed).id

    def expire_tokens(self) -> None:
        """Ends every installation token at once. Users' tokens stay."""
        with self.locked():
            tokens = self.accounts.tokens
            self.accounts.tokens = {token: caller for token, caller in tokens.items() if not caller.app}

    def delay_new_tokens(self, seconds: float, status: int = 401) -> None:
        """Each installation token made from here on is refused for its first seconds, with 401 or 403."""
        with self.locked():
            self.accounts.new_token_seconds, self.accounts.new_token_status = seconds, status

    def offer_manifest(self, manifest: Json) -> str:
        """Plays someone who accepts an App's manifest, and returns the code that GitHub redirects with."""
        with self.locked():
            return self.accounts.offer_manifest(manifest)

    def add_team(
        self,
        org: str,
        slug: str,
        members: Iterable[str],
        pending: Iterable[str] = (),
        parent: str | None = None,
    ) -> None:
        with self.locked():
            team = Team(set(map(str.lower, members)), set(map(str.lower, pending)), parent and parent.lower())
            self.accounts.teams[org.lower(), slug.lower()] = team
            self.accounts.organisations.add(org.lower())

    def add_repo(self, full_name: str, private: bool = False) -> Repo:
        """Creates a repository that belongs to an organisation."""
        with self.locked():
            repo = Repo(self, full_name)
            repo.private = private
            self.repos[repo.id] = repo
            self.accounts.organisations.add(repo.owner.lower())
            return repo

    def find_repo(self, full_name: str) -> Repo | None:
        """Returns the repository that has this name, or else one that once had it."""
        name, repos = full_name.lower(), list(self.repos.values())
        current = next((repo for repo in repos if repo.full_name.lower() == name), None)
        return current or next((repo for repo in repos if name in repo.former_names), None)

    def archive(self, repo: Repo) -> None:
        """Makes the repository refuse every write. It can still be read."""
        with self.locked():
            self.archived.add(repo.id)

    def hide_commit(self, sha: str, seconds: float) -> None:
        """Hides the commit from statuses and check runs for this long, as happens after a push to a fork."""
        with self.locked():
            self._hidden_until[sha] = self.clock() + seconds

    def is_hidden(self, sha: str) -> bool:
        return self.clock() < self._hidden_until.get(sha, 0)

    def rate_limit(self, seconds: float, secondary: bool = False) -> None:
        """Refuses every token's requests, reads included, for this long."""
        with self.locked():
            if secondary:
                self.limits.secondary_until = self.clock() + seconds
            else:
                self.limits.primary_until = self.clock() + seconds

    def _serve(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return serve(self, environ, start_response)
