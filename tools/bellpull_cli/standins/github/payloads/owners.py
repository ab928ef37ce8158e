"""Payloads of users, organisations, Apps and repositories."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..errors import Json
from .basics import LONG_AGO, id_of, links, plain

if TYPE_CHECKING:
    from ..accounts import App, Installation
    from ..repos import Repo
    from ..world import World

_USER_LINKS = plain("followers received_events repos subscriptions") | {
    "events": "/events{/privacy}",
    "following": "/following{/other_user}",
    "gists": "/gists{/gist_id}",
    "organizations": "/orgs",
    "starred": "/starred{/owner}{/repo}",
}
_ORGANISATION_LINKS = plain("events hooks issues repos") | plain("members public_members", "{/member}")
_REPOSITORY_LINKS = (
    plain("contributors deployments downloads events forks hooks languages merges")
    | plain("stargazers subscribers subscription tags teams")
    | plain("comments issues milestones pulls", "{/number}")
    | {
        "archive": "/{archive_format}{/ref}",
        "assignees": "/assignees{/user}",
        "blobs": "/git/blobs{/sha}",
        "branches": "/branches{/branch}",
        "collaborators": "/collaborators{/collaborator}",
        "commits": "/commits{/sha}",
        "compare": "/compare/{base}...{head}",
        "contents": "/contents/{+path}",
        "git_commits": "/git/commits{/sha}",
        "git_refs": "/git/refs{/sha}",
        "git_tags": "/git/tags{/sha}",
        "issue_comment": "/issues/comments{/number}",
        "issue_events": "/issues/events{/number}",
        "keys": "/keys{/key_id}",
        "labels": "/labels{/name}",
        "notifications": "/notifications{?since,all,participating}",
        "releases": "/releases{/id}",
        "statuses": "/statuses/{sha}",
        "trees": "/git/trees{/sha}",
    }
)
_REPOSITORY_CONSTANTS: Json = {
    **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
    **dict.fromkeys(("archived", "disabled", "has_discussions", "has_pages"), False),
    **dict.fromkeys(("has_downloads", "has_issues", "has_projects", "has_wiki"), True),
    **dict.fromkeys(("forks", "forks_count", "open_issues", "open_issues_count", "size"), 0),
    **dict.fromkeys(("stargazers_count", "watchers", "watchers_count"), 0),
    **dict.fromkeys(("created_at", "pushed_at", "updated_at"), LONG_AGO),
    "topics": [],
}


def user(world: World, login: str) -> Json:
    return _user(world.api_url, world.web_url, login, login.lower() in world.accounts.organisations)


@lru_cache(maxsize=1024)
def _user(api: str, web: str, login: str, is_organisation: bool) -> Json:
    return {
        "login": login,
        "id": id_of(login),
        "node_id": f"U_{id_of(login)}",
        "type": _account_type(login, is_organisation),
        "site_admin": False,
        "gravatar_id": "",
        "avatar_url": f"{web}/avatars/{id_of(login)}",
        "html_url": f"{web}/{quote(login)}",
        **links(f"{api}/users/{quote(login)}", _USER_LINKS),
    }


def _account_type(login: str, is_organisation: bool) -> str:
    if is_organisation:
        return "Organization"
    return "Bot" if login.endswith("[bot]") else "User"


def profile(world: World, login: str) -> Json:
    return {
        **user(world, login),
        **dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), LONG_AGO),
    }


def organisation(world: World, login: str) -> Json:
    account = user(world, login)
    return {
        **{key: account[key] for key in ("login", "id", "node_id", "avatar_url")},
        **links(f"{world.api_url}/orgs/{login}", _ORGANISATION_LINKS),
        "description": None,
    }


def repository(repo: Repo) -> Json:
    world = repo.world
    return _repository(
        world.api_url, world.web_url, repo.id, repo.full_name, repo.default_branch, True, False, repo.private
    )


def fork(repo: Repo, owner: str) -> Json:
    world, name = repo.world, f"{owner}/{repo.name}"
    of_organisation = owner.lower() in world.accounts.organisations
    fork_id = id_of(f"{owner}/{repo.id}")
    return _repository(
        world.api_url, world.web_url, fork_id, name, repo.default_branch, of_organisation, True, repo.private
    )


@lru_cache(maxsize=256)
def _repository(
    api: str,
    web: str,
    repo_id: int,
    full_name: str,
    branch: str,
    of_organisation: bool,
    is_fork: bool,
    private: bool,
) -> Json:
    owner, _, name = full_name.partition("/")
    host = web.partition("://")[2]
    return {
        "id": repo_id,
        "node_id": f"R_{repo_id}",
        "name": name,
        "full_name": full_name,
        "owner": _user(api, web, owner, of_organisation),
        "fork": is_fork,
        "private": private,
        "visibility": "private" if private else "public",
        "default_branch": branch,
        "html_url": f"{web}/{full_name}",
        "svn_url": f"{web}/{full_name}",
        "clone_url": f"{web}/{full_name}.git",
        "git_url": f"git://{host}/{full_name}.git",
        "ssh_url": f"git@{host}:{full_name}.git",
        **links(f"{api}/repos/{full_name}", _REPOSITORY_LINKS),
        **_REPOSITORY_CONSTANTS,
    }


def permissions(role: str, level: str) -> dict[str, bool]:
    push = level in ("admin", "write")
    return {
        "admin": level == "admin",
        "maintain": level == "admin" or role == "maintain",
        "push": push,
        "triage": push or role == "triage",
        "pull": level != "none",
    }


def app(world: World, app: App) -> Json:
    return {
        "id": app.id,
        "node_id": f"A_{app.id}",
        "client_id": app.client_id,
        "slug": app.slug,
        "name": app.slug,
        "description": None,
        "owner": user(world, "octocat"),
        "permissions": dict(app.permissions),
        "events": list(app.events),
        **dict.fromkeys(("external_url", "html_url"), f"{world.web_url}/apps/{app.slug}"),
        **dict.fromkeys(("created_at", "updated_at"), LONG_AGO),
    }


def installation(world: World, installation: Installation) -> Json:
    account = user(world, installation.owner)
    return {
        "id": installation.id,
        "app_id": installation.app.id,
        "app_slug": installation.app.slug,
        "account": account,
        "target_id": account["id"],
        "target_type": account["type"],
        "repository_selection": "all",
        "permissions": installation.permissions,
        "events": installation.events,
        "access_tokens_url": f"{world.api_url}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{world.api_url}/installation/repositories",
        "html_url": f"{world.web_url}/settings/installations/{installation.id}",
        **dict.fromkeys(("single_file_name", "suspended_at", "suspended_by")),
        **dict.fromkeys(("created_at", "updated_at"), LONG_AGO),
    }


def hook(repo: Repo, settings: Json) -> Json:
    return {
        "type": "Repository",
        "name": "web",
        "last_response": {"code": None, "status": "unused", "message": None},
        **links(f"{repo.api_url}/hooks/{settings['id']}", {"ping": "/pings", "test": "/test"}),
        **dict.fromkeys(("created_at", "updated_at"), LONG_AGO),
        **settings,
    }
