"""A repository: its people, branches, pull requests, statuses and check runs."""

from collections.abc import Iterable

from .accounts import BOT, App
from .checks import CheckRun, Status
from .errors import Json
from .git import Commit, Files, History
from .issues import Comment, Issue
from .payloads import checks, commits, conversations, owners
from .pulls import Pull
from .world import World

#: This maps each built-in role to the coarser level that the API calls `permission`.
LEVELS = {
    "admin": "admin",
    "maintain": "write",
    "write": "write",
    "triage": "read",
    "read": "read",
    "none": "none",
}


class Repo:
    default_branch = "main"

    def __init__(self, world: World, full_name: str) -> None:
        self.world = world
        self.id = world.next_id()
        self.full_name = full_name
        self.created_at = world.now()
        #: A private repository can be read only by those who were granted a role.
        self.private = False
        self.former_names: set[str] = set()
        self.history = History(self.id)
        root = self.commit(None, {"README.md": f"# {self.name}\n"}, "Initial commit", "octocat")
        self.branches = {self.default_branch: root}
        self.protections: dict[str, list[str]] = {}
        self.rulesets: dict[str, list[str]] = {}
        #: The App from which a required status must come, by branch and context.
        self.required_apps: dict[tuple[str, str], int | None] = {}
        #: How many minutes each branch's merge queue waits for a status.
        self.merge_queue_timeouts: dict[str, int] = {}
        self.hooks: list[Json] = []
        self.issues: dict[int, Issue] = {}
        self.pulls: dict[int, Pull] = {}
        self.comments: dict[int, Comment] = {}
        self.status_log: list[Status] = []
        self.check_runs: list[CheckRun] = []
        self._statuses: dict[str, list[Status]] = {}
        self._suites: dict[tuple[int, str], int] = {}
        self._roles = {BOT: ("write", "write")}

    def __repr__(self) -> str:
        return f"<Repo {self.full_name}>"

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0]

    @property
    def name(self) -> str:
        return self.full_name.partition("/")[2]

    @property
    def api_url(self) -> str:
        return f"{self.world.api_url}/repos/{self.full_name}"

    @property
    def html_url(self) -> str:
        return f"{self.world.web_url}/{self.full_name}"

    # People and settings

    def grant(self, login: str, role: str, base: str | None = None) -> None:
        """Gives someone a role. A custom role needs the `base` role that it extends."""
        with self.world.locked():
            self._roles[login.lower()] = (role, LEVELS[base or role])

    def access(self, login: str) -> tuple[str, str]:
        """Returns the name of the user's role, and its level: `admin`, `write`, `read` or `none`."""
        return self._roles.get(login.lower(), ("none", "none") if self.private else ("read", "read"))

    def has_collaborator(self, login: str) -> bool:
        """Returns whether the user was given a role, which reading a public repository does not take."""
        _, level = self._roles.get(login.lower(), ("none", "none"))
        return level != "none"

    def can_push(self, login: str) -> bool:
        _, level = self.access(login)
        return level in ("admin", "write")

    def rename(self, new_full_name: str) -> None:
        with self.world.locked():
            changes = {"repository": {"name": {"from": self.name}}}
            self.former_names.add(self.full_name.lower())
            self.full_name = new_full_name
            self.world.accounts.organisations.add(self.owner.lower())
            self.announce("repository", "octocat", action="renamed", changes=changes)

    def protect(
        self, branch: str, contexts: Iterable[str], ruleset: bool = False, app_id: int | None = None
    ) -> None:
        """Requires statuses, by classic protection or by a ruleset. Each shows at its own endpoint only.

        With `app_id`, the statuses must come from that App.
        """
        with self.world.locked():
            self.tip(branch)
            required = list(contexts)
            (self.rulesets if ruleset else self.protections)[branch] = required
            self.required_apps |= {(branch, context): app_id for context in required}

    def require_merge_queue(self, branch: str, timeout_minutes: int = 60) -> None:
        """Adds the merge queue's rule to the branch's ruleset."""
        with self.world.locked():
            self.tip(branch)
            self.merge_queue_timeouts[branch] = timeout_minutes

    def add_hook(self, url: str, events: Iterable[str], content_type: str = "form") -> None:
        """Adds to the list of hooks that admins see. Nothing is sent to `url`."""
        with self.world.locked():
            config = {"url": url, "content_type": content_type, "insecure_ssl": "0", "secret": "********"}
            self.hooks.append(
                {"id": self.world.next_id(), "active": True, "events": list(events), "config": config}
            )

    # Commits

    def tip(self, branch: str) -> Commit:
        """Returns the branch's newest commit. An unknown branch is created at the default branch's tip."""
        return self.branches.setdefault(branch, self.branches[self.default_branch])

    def resolve(self, ref: str) -> Commit | None:
        branch = ref.removeprefix("refs/").removeprefix("heads/")
        return self.branches.get(branch) or self.history.find(ref)

    def commit(
        self, parent: Commit | None, files: Files, message: str, author: str, date: int | None = None
    ) -> Commit:
        return self.history.commit(parent, files, message, author, self.world.now() if date is None else date)

    def some_edit(self, branch: str) -> Files:
        """Returns an edit that was never made before, and that conflicts with no other branch's."""
        return {f"src/{branch}.txt": f"revision {len(self.history.commits)}\n"}

    def advance(self, branch: str = "main", files: Files | None = None, by: str = "octocat") -> str:
        """Pushes a commit straight to a branch, and returns its SHA."""
        with self.world.locked():
            edits = self.some_edit(branch) if files is None else files
            commit = self.branches[branch] = self.commit(self.tip(branch), edits, f"Advance {branch}", by)
            self.announce("push", by, **commits.push(self, branch, commit))
            return commit.sha

    # Conversations

    def open_pull(
        self,
        author: str,
        base: str = "main",
        fork_owner: str | None = None,
        draft: bool = False,
        body: str = "",
        title: str = "Improve the engine",
        files: Files | None = None,
        head: str | None = None,
    ) -> Pull:
        with self.world.locked():
            if head is None:
                edits = self.some_edit(f"topic-{len(self.issues) + 1}") if files is None else files
                head = self.commit(self.tip(base), edits, title, author).sha
            pull = Pull(self, author, title, body, base, head, fork_owner, draft)
            self.issues[pull.number] = self.pulls[pull.number] = pull
            pull.announce("opened")
            return pull

    def open_issue(self, author: str, title: str = "Something is wrong", body: str = "") -> Issue:
        with self.world.locked():
            issue = Issue(self, author, title, body)
            self.issues[issue.number] = issue
            self.announce("issues", author, action="opened", issue=conversations.issue(issue))
            return issue

    # Statuses and check runs

    def set_status(
        self,
        sha: str,
        state: str,
        context: str = "ci/jenkins",
        description: str | None = None,
        target_url: str | None = None,
        by: str = "other-ci",
    ) -> Status:
        with self.world.locked():
            now = self.world.now()
            status = Status(self.world.next_id(), sha, state, context, description, target_url, now, by)
            self._statuses.setdefault(sha, []).append(status)
            self.status_log.append(status)
            return status

    def statuses(self, sha: str) -> list[Status]:
        """Returns every status of the commit, oldest first."""
        with self.world.locked():
            return list(self._statuses.get(sha, ()))

    def status(self, sha: str, context: str = "ci/jenkins") -> Status | None:
        """Returns the commit's newest status for this context, which is the one that counts."""
        newest_first = reversed(self.statuses(sha))
        return next((status for status in newest_first if status.context.lower() == context.lower()), None)

    def suite_id(self, app: App, sha: str) -> int:
        if (app.id, sha) not in self._suites:
            self._suites[app.id, sha] = self.world.next_id()
        return self._suites[app.id, sha]

    def press(self, check_run: CheckRun, login: str, identifier: str) -> None:
        """Plays someone who presses one of a check run's buttons."""
        self._send_check_run_event(
            check_run, login, "requested_action", requested_action={"identifier": identifier}
        )

    def rerequest(self, check_run: CheckRun, login: str) -> None:
        self._send_check_run_event(check_run, login, "rerequested")

    def rerequest_suite(self, sha: str, login: str) -> None:
        with self.world.locked():
            installation = self.world.accounts.installation(self.owner)
            if installation is None:
                raise ValueError(f"no App is installed on {self.full_name}, so it has no check suite")
            suite = checks.suite(self, installation.app, sha)
            self.announce("check_suite", login, installation.app, action="rerequested", check_suite=suite)

    def _send_check_run_event(self, run: CheckRun, login: str, action: str, **more: object) -> None:
        with self.world.locked():
            payload = checks.run(self, run) | {"check_suite": checks.suite(self, run.app, run.head_sha)}
            self.announce("check_run", login, run.app, action=action, check_run=payload, **more)

    def announce(self, event: str, sender: str, app: App | None = None, /, **fields: object) -> None:
        """Sends a webhook. Call with the lock held."""
        payload: Json = {
            **fields,
            "repository": owners.repository(self),
            "organization": owners.organisation(self.world, self.owner),
            "sender": owners.user(self.world, sender),
        }
        if installation := self.world.accounts.installation(self.owner, app):
            payload["installation"] = {"id": installation.id, "node_id": f"II_{installation.id}"}
        self.world.emit(event, payload)
