"""The kinds of Jenkins job that Bellpull can drive, with one module for each."""

from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.kinds.base import JobKind
from bellpull.jenkins.kinds.parameterized import ParameterizedJob


def job_kind(jenkins: Jenkins, path: str) -> JobKind:
    return ParameterizedJob(jenkins, path)
