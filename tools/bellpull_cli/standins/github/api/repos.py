"""Endpoints about a repository's settings, and about who has access."""

from urllib.parse import quote

from ..errors import Json, Refusal, not_for_integration, not_found
from ..payloads import commits, owners
from ..payloads.basics import stamp
from ..repos import Repo
from .calls import REPO, Call, Route, found


def get_repo(call: Call, repo: Repo) -> Json:
    return _for_caller(call, repo) | {"network_count": 0, "subscribers_count": 0}


def list_user_repos(call: Call) -> list[Json]:
    """Lists those in which the user has a role, of whatever owner, by name."""
    if call.caller.installation:
        raise not_for_integration()
    repos = [repo for repo in call.github.repos.values() if repo.has_collaborator(call.caller.login)]
    repos.sort(key=lambda repo: repo.full_name.lower())
    return [_for_caller(call, repo) for repo in call.page(repos)]


def list_installation_repos(call: Call) -> Json:
    if not call.caller.installation:
        raise Refusal(403, "You must authenticate with an installation access token.")
    repos = [repo for repo in call.github.repos.values() if call.reaches(repo)]
    return {
        "total_count": len(repos),
        "repository_selection": "all" if call.caller.repo_ids is None else "selected",
        "repositories": [_for_caller(call, repo) for repo in call.page(repos)],
    }


def _for_caller(call: Call, repo: Repo) -> Json:
    # The permissions describe a user's role, so an installation sees them all false.
    access = ("none", "none") if call.caller.installation else repo.access(call.caller.login)
    more = {"permissions": owners.permissions(*access), "archived": repo.id in call.github.archived}
    return owners.repository(repo) | more | {"created_at": stamp(repo.created_at)}


def list_hooks(call: Call, repo: Repo) -> list[Json]:
    if not call.caller.installation and repo.access(call.caller.login)[1] != "admin":
        raise not_found()
    return [owners.hook(repo, hook) for hook in call.page(repo.hooks)]


def get_branch(call: Call, repo: Repo, branch: str) -> Json:
    if branch not in repo.branches:
        raise Refusal(404, "Branch not found")
    url, classic = f"{repo.api_url}/branches/{quote(branch)}", branch in repo.protections
    contexts = repo.protections.get(branch, [])
    required = {
        "enforcement_level": "non_admins" if classic else "off",
        "contexts": contexts,
        "checks": [
            {"context": context, "app_id": repo.required_apps.get((branch, context))} for context in contexts
        ],
    }
    return {
        "name": branch,
        "commit": commits.commit(repo, repo.branches[branch]),
        "protected": classic or branch in repo.rulesets or branch in repo.merge_queue_timeouts,
        "protection": {"enabled": classic, "required_status_checks": required},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{repo.html_url}/tree/{quote(branch)}"},
    }


def list_rules(call: Call, repo: Repo, branch: str) -> list[Json]:
    rules = {}
    if branch in repo.rulesets:
        rules["required_status_checks"] = {
            "required_status_checks": [_required_check(repo, branch, each) for each in repo.rulesets[branch]],
            "strict_required_status_checks_policy": False,
        }
    if branch in repo.merge_queue_timeouts:
        rules["merge_queue"] = {
            "check_response_timeout_minutes": repo.merge_queue_timeouts[branch],
            "grouping_strategy": "ALLGREEN",
            "max_entries_to_build": 5,
            "max_entries_to_merge": 5,
            "merge_method": "MERGE",
            "min_entries_to_merge": 1,
            "min_entries_to_merge_wait_minutes": 5,
        }
    source = {"ruleset_id": 1, "ruleset_source_type": "Repository", "ruleset_source": repo.full_name}
    return [{"type": kind, "parameters": parameters, **source} for kind, parameters in rules.items()]


def _required_check(repo: Repo, branch: str, context: str) -> Json:
    app_id = repo.required_apps.get((branch, context))
    return {"context": context, "integration_id": app_id} if app_id else {"context": context}


def get_permission(call: Call, repo: Repo, login: str) -> Json:
    if not call.can_push(repo):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    if login.lower() == "copilot" or login.lower() in call.github.accounts.organisations:
        raise Refusal(404, f"{login} is not a user")
    role, level = repo.access(login)
    more = {"role_name": role, "permissions": owners.permissions(role, level)}
    return {"permission": level, "role_name": role, "user": owners.user(call.github, login) | more}


def get_membership(call: Call, org: str, slug: str, login: str) -> Json:
    # A team that the caller may not see looks just like one without this member.
    installation = call.caller.installation
    if installation and not (installation.owner.lower() == org.lower() and call.may("read", "members")):
        raise not_found()
    state = found(call.github.accounts.membership(org, slug, login))
    url = f"{call.github.api_url}/orgs/{org}/teams/{slug}/memberships/{quote(login)}"
    return {"state": state, "role": "member", "url": url}


ROUTES = (
    Route("GET", "/user/repos", list_user_repos),
    Route("GET", "/installation/repositories", list_installation_repos),
    Route("GET", REPO, get_repo),
    Route("GET", f"{REPO}/hooks", list_hooks, "repository_hooks"),
    Route("GET", f"{REPO}/branches/<path:branch>", get_branch, "contents"),
    Route("GET", f"{REPO}/rules/branches/<path:branch>", list_rules),
    Route("GET", f"{REPO}/collaborators/<login>/permission", get_permission),
    Route("GET", "/orgs/<org>/teams/<slug>/memberships/<login>", get_membership),
)
