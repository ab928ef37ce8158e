"""Tries a Jenkins user and token, for `setup` and `doctor` alike."""

from collections.abc import Mapping

from bellpull.http import ServiceError
from bellpull.jenkins.api import Jenkins, JenkinsRejected
from bellpull.jenkins.models import JenkinsModel

_WHO_AM_I = "/whoAmI/api/json"


class BadLogin(Exception):
    """Jenkins responded, and Bellpull cannot work with these credentials."""


class _WhoAmI(JenkinsModel):
    name: str
    anonymous: bool = False


def has_user_and_token(entry: object) -> bool:
    """Returns whether one server's entry in the Jenkins secret is complete."""
    return isinstance(entry, Mapping) and bool(entry.get("user") and entry.get("token"))


def sign_in(jenkins: Jenkins) -> str:
    """Returns the user's name. Raises `BadLogin`, or a `ServiceError` if Jenkins did not judge the login."""
    try:
        caller = jenkins.get(_WHO_AM_I, _WhoAmI)
    except JenkinsRejected as rejection:
        if rejection.status == 401:
            raise BadLogin("Jenkins refused the user and token (401).") from None
        raise
    if caller.anonymous:
        raise BadLogin("Jenkins saw an anonymous caller. Its security is off, or a proxy drops the token.")
    try:
        # A password passes every read, but lacks the crumb that a POST needs. This POST changes nothing.
        with jenkins.open("POST", _WHO_AM_I, tolerate=(404, 405)):
            pass
    except ServiceError as error:
        if isinstance(error, JenkinsRejected) and error.status == 403:
            raise BadLogin(
                "Jenkins refused a POST (403), as it does for a password. Use an API token."
            ) from None
        raise
    return caller.name
