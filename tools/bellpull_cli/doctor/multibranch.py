"""Checks a multibranch project, and the jobs of the pull requests that it has built most recently."""

import re

from bellpull.config.templates import RUN_ID_PARAMETER, with_run_id
from bellpull.jenkins import models
from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.models import JenkinsModel
from bellpull.records.observations import Fault
from bellpull.replies.faults import explanation
from bellpull.rules.branch_jobs import pull_job_name, required_parameters

from .findings import FindingCollector
from .plans import Plan

#: How many jobs are read, and how many builds of each.
_SAMPLE = 5
_PULL_JOB = re.compile(r"PR-(\d+)(-head|-merge)?")
_AUTOMATIC_CAUSES = ("BranchEventCause", "BranchIndexingCause")
_NAME_THE_PROJECT = "Let `job` name the multibranch project itself."
_SILENCE_BUILDS = (
    "Give the branch source the property Suppress automatic SCM triggering (`suppressAutomaticTriggering`)."
    " Set its `triggeredBranchesRegex` to `(?!PR-|gh-readonly-queue).*` if branches are to go on building."
    " Remove any `overrideIndexTriggers(true)` from the Jenkinsfile, since that overrides the property."
)
_SILENCE_STATUSES = (
    "Do not require those statuses. To turn them off, give the source `githubSkipNotifications` (plugin"
    " skip-notifications-trait), or `gitHubStatusChecks` with `skipNotifications` and `skip` (github-checks)."
)


class _Source(JenkinsModel):
    """Only a GitHub source tells its repository."""

    repo_owner: str | None = None
    repository: str | None = None


class _BranchSource(JenkinsModel):
    source: _Source = _Source()


class _Sources(JenkinsModel):
    sources: tuple[_BranchSource, ...] | None = None


def check_project(notes: FindingCollector, jenkins: Jenkins, job: models.Job, path: str, plan: Plan) -> None:
    """`job` is whatever Jenkins has at the path that the pipeline names."""
    project = jenkins.get(f"{job_path(path)}/api/json", models.Project, tree=models.PROJECT_TREE)
    if not project.is_multibranch:
        notes.fail("job", *_what_it_is_instead(job, path))
        return
    notes.ok("job", "It exists, and is a multibranch project.")
    _check_sources(notes, jenkins, path, plan.repo)

    pull_jobs = [listed for listed in project.jobs if _PULL_JOB.fullmatch(listed.name)]
    _check_names(notes, [listed.name for listed in pull_jobs if listed.buildable], path, plan)
    recent = [f"{path}/{name}" for name in _most_recently_built(pull_jobs)]
    if recent:
        _check_parameters(notes, {name: jenkins.job(name) for name in recent}, plan)
        _check_automatic_builds(notes, jenkins, recent)
    else:
        why = "No pull request has been built yet."
        notes.unchecked("parameters", why, "A job gets them from the Jenkinsfile, during its first build.")
        notes.unchecked("automatic builds", why, _SILENCE_BUILDS)

    _warn_of_settings(notes, plan)
    notes.unchecked(
        "Jenkins's own statuses",
        "Jenkins does not tell whether it posts `continuous-integration/jenkins/pr-head` or `pr-merge`.",
        _SILENCE_STATUSES,
    )
    notes.unchecked(
        "discovery and trust",
        "Jenkins does not tell which pull requests and branches it discovers, or whose Jenkinsfile it uses.",
        "See the source's behaviours. A merge queue needs its `gh-readonly-queue/` branches discovered.",
    )


def _warn_of_settings(notes: FindingCollector, plan: Plan) -> None:
    if required := required_parameters(plan.pipeline, flags=()):
        notes.warn(
            "first builds",
            f"The pipeline requires {', '.join(required)}, but a job has no parameters until it has been"
            " built. Until then, each run of its pull request is refused. Every merge group has a new job,"
            " so a merge queue cannot pass.",
            "Remove the pipeline's own `parameters`, or have each new job built once in Jenkins.",
        )
    if plan.pipeline.untrusted_forks:
        notes.warn(
            "forks",
            "`untrusted_forks` is on. A fork's author can push between a `run` and Jenkins's checkout, and"
            " that code then runs until Bellpull stops it.",
            "Turn it off, unless the agents are fit to run a stranger's code.",
        )


def _what_it_is_instead(job: models.Job, path: str) -> tuple[str, str]:
    """Returns the finding and the fix for a job that is not a multibranch project."""
    if "OrganizationFolder" in job.kind:
        return "It is an organisation folder.", f"{_NAME_THE_PROJECT} That is `{path}/REPOSITORY`."
    if job.is_folder:
        return "It is a folder.", _NAME_THE_PROJECT
    if job.multibranch:
        project = path.rpartition("/")[0]
        return "It is the job of one branch or pull request.", f"{_NAME_THE_PROJECT} That is `{project}`."
    return "It is not a multibranch project.", 'Remove `kind = "multibranch"`, or correct `job`.'


def _check_sources(notes: FindingCollector, jenkins: Jenkins, path: str, repo: str) -> None:
    tree = "sources[source[repoOwner,repository]]"
    listed = jenkins.get(f"{job_path(path)}/api/json", _Sources, tree=tree).sources
    sources = [entry.source for entry in listed or ()]
    followed = [f"{source.repo_owner}/{source.repository}" for source in sources if source.repository]
    if repo.casefold() in map(str.casefold, followed):
        notes.ok("repository", f"It follows {repo}.")
    elif listed is None or len(followed) < len(sources):
        advice = f"Check that it has a GitHub source for {repo}. A plain Git source finds no pull requests."
        notes.unchecked("repository", "Jenkins does not tell which repository it follows.", advice)
    else:
        notes.fail(
            "repository",
            f"It follows {', '.join(followed) or 'nothing'}, and not {repo}.",
            "Correct `job`, or the project's branch source.",
        )


def _check_names(notes: FindingCollector, names: list[str], path: str, plan: Plan) -> None:
    """`names` are those of the pull request jobs that can be built."""
    if not names:
        advice = "Check that the project is enabled and discovers pull requests, and open one."
        notes.unchecked("job names", "It has no pull request job that can be built.", advice)
        return
    strategy = plan.pipeline.checkout_strategy
    expected = {name: pull_job_name(int(name.split("-")[1]), strategy) for name in names}
    misfits = [name for name in names if expected[name] not in expected]
    if not misfits:
        notes.ok("job names", f"They fit `checkout_strategy`, as {expected[names[0]]} does.")
        return
    found, wanted = misfits[0], expected[misfits[0]]
    fix = explanation(
        Fault(cause="checkout-strategy", detail=found), f"{path}/{wanted}", plan.pipeline.server
    )
    if len(misfits) < len(names):
        fix = "Give pull requests from forks and from the repository itself the same strategies in Jenkins."
    notes.fail("job names", f"A run would look for {wanted}, but the job is called {found}.", fix)


def _most_recently_built(jobs: list[models.ListedJob]) -> list[str]:
    built = [(job.last_build.timestamp, job.name) for job in jobs if job.last_build]
    return [name for _, name in sorted(built, reverse=True)[:_SAMPLE]]


def _check_parameters(notes: FindingCollector, jobs: dict[str, models.Job], plan: Plan) -> None:
    """Judges the job that declares the most, since an older pull request may have an older Jenkinsfile."""
    templates = with_run_id(plan.pipeline.parameters)
    path = max(jobs, key=lambda path: len(jobs[path].parameters.keys() & templates.keys()))
    job = jobs[path]
    required = required_parameters(plan.pipeline, flags=())
    fix = "Declare them in the Jenkinsfile's `parameters`. A job takes them on during its next build."

    missing = [name for name in templates if name not in job.parameters]
    if lacking := [name for name in missing if name in required]:
        notes.fail("parameters", f"{path} does not declare {', '.join(lacking)}, so runs are refused.", fix)
    elif RUN_ID_PARAMETER in missing or any(templates[name] == "{options}" for name in missing):
        detail = f"{path} does not declare {', '.join(missing)}. Flags are refused, and no stage is reused."
        notes.warn("parameters", detail, fix)
    else:
        declared = ", ".join(name for name in templates if name not in missing)
        notes.ok("parameters", f"{path} declares {declared}.")

    if RUN_ID_PARAMETER in job.parameters:
        for choice in job.refused_choices({name: plan.filled(text) for name, text in templates.items()}):
            fix = explanation(Fault(cause="choice", detail=choice), path, plan.pipeline.server)
            notes.fail("parameters", "The Jenkins job refuses a value.", fix)


def _check_automatic_builds(notes: FindingCollector, jenkins: Jenkins, paths: list[str]) -> None:
    tree = f"builds[number,actions[causes[shortDescription]]]{{0,{_SAMPLE}}}"
    for path in paths:
        for build in jenkins.get(f"{job_path(path)}/api/json", models.Builds, tree=tree).builds:
            causes = (cause for action in build.actions for cause in action.causes)
            if any(cause.kind.endswith(_AUTOMATIC_CAUSES) for cause in causes):
                detail = (
                    f"Jenkins started {path} #{build.number} by itself. Such a build needs nobody's approval,"
                    " and Bellpull does not stop it."
                )
                notes.warn("automatic builds", detail, _SILENCE_BUILDS)
                return
    notes.ok("automatic builds", "Jenkins started none of the recent builds of pull requests by itself.")
