"""Connects PyGithub, a client that knows nothing of the stand-in, to it over HTTP."""

import pytest
from github import Auth, Github, GithubException

NO_RETRIES_OR_PAUSES = {"retry": None, "seconds_between_requests": None, "seconds_between_writes": None}


def connect(url, token):
    return Github(auth=Auth.Token(token), base_url=url, **NO_RETRIES_OR_PAUSES)


def refusal_status(action, *args, **kwargs):
    with pytest.raises(GithubException) as caught:
        action(*args, **kwargs)
    return caught.value.status
