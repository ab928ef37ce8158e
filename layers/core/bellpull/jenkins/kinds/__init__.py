"""The kinds of Jenkins job that Bellpull can drive, with one module for each."""

from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.kinds.base import JobKind
from bellpull.jenkins.kinds.multibranch import MultibranchProject
from bellpull.jenkins.kinds.parameterized import ParameterizedJob
from bellpull.records.plan import Plan


def job_kind(jenkins: Jenkins, plan: Plan) -> JobKind:
    if plan.project:
        return MultibranchProject(jenkins, plan.project)
    return ParameterizedJob(jenkins, plan.job)
