"""The types of the settings that are checked or tidied as they are read.

A check raises `ValueError` with the rest of a sentence that begins with the setting's key.
"""

import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

import regex
from pydantic import AfterValidator


def plain_url(text: str) -> str:
    """Returns an http(s) address with its host in lower case and no final slash.

    Its errors never repeat the text, which may hold a password.
    """
    if "@" in text:
        raise ValueError("holds credentials. Remove them; secrets never go in this file")
    with suppress(ValueError):
        parts = urlsplit(text.strip())
        is_web_address = parts.scheme in ("http", "https") and parts.hostname
        # Reading `port` raises `ValueError` if it is not a valid number.
        if is_web_address and not parts.query and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
    raise ValueError('must be a plain http(s) address, such as "https://ci.example.com"')


def _check_api_url(url: str) -> str:
    if urlsplit(url).hostname in ("github.com", "www.github.com"):
        raise ValueError('is the web site. Use "https://api.github.com"')
    return url


def _check_server_url(url: str) -> str:
    if page := re.search("/(job|view|blue/organizations)/|/(login|manage)$", url):
        raise ValueError(f'is the address of a page in Jenkins. Use "{url[: page.start()]}"')
    return url


def _check_site_url(url: str) -> str:
    if path := urlsplit(url).path:
        raise ValueError(f'must have no path. Use "{url.removesuffix(path)}"')
    return url


def _check_pattern(text: str) -> str:
    try:
        if regex.compile(text).fullmatch("") and text != ".*":
            raise ValueError("matches even empty text. Make it more exact")
    except regex.error as error:
        raise ValueError(f"is not a regular expression ({error}). Escape special characters") from None
    return text


def _must_match(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {advice}")
        return text

    return AfterValidator(check)


Url = Annotated[str, AfterValidator(plain_url)]
ApiUrl = Annotated[Url, AfterValidator(_check_api_url)]
ServerUrl = Annotated[Url, AfterValidator(_check_server_url)]
SiteUrl = Annotated[Url, AfterValidator(_check_site_url)]
JobPath = Annotated[str, _must_match(r"[^/]+(/[^/]+)*", 'a job\'s path, such as "folder/job"')]
StatusContext = Annotated[str, _must_match(r"\S.{0,199}", "1 to 200 characters")]
Prefix = Annotated[str, _must_match(r"[/!@][\w-]{1,39}", 'one word after /, ! or @, such as "/bot"')]
Label = Annotated[str, _must_match(r"\w[\w .-]{0,39}", "up to 40 letters, digits, spaces or . _ -")]
Pattern = Annotated[str, AfterValidator(_check_pattern)]
Name = Annotated[str, _must_match(r"[A-Za-z][\w-]{0,39}", "a letter, then up to 39 letters, digits, - or _")]
