"""Fills in the templates. Every value is escaped, and every address is checked."""

import hashlib
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, get_args
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bellpull.config.model import SOLE_PIPELINE
from bellpull.records.request import Result
from bellpull.replies.failures import LABEL_WORDS
from bellpull.replies.markup import counted, duration
from bellpull.views.base import utc_time

from . import charts

_FOLDER = Path(__file__).parent
_CODE_SPAN = re.compile(r"(`+) ?(.+?) ?\1(?!`)")
#: The words for the states and results whose names do not speak for themselves.
_STATE_WORDS = {
    "aborted": "stopped",
    "error": "no result",
    "lost": "no result",
    "unbuilt": "not built",
    "untouched": "not needed",
    "held": "not started",
}


class Asset(NamedTuple):
    media_type: str
    text: str


ASSETS = {
    name: Asset(f"{media_type}; charset=utf-8", (_FOLDER / "static" / name).read_text(encoding="utf-8"))
    for name, media_type in (("style.css", "text/css"), ("refresh.js", "text/javascript"))
}


def render(template: str, now: float, **variables: object) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(now=utc_time(now), **variables)


def _asset_url(name: str) -> str:
    return f"/ui/{name}?v={hashlib.sha256(ASSETS[name].text.encode()).hexdigest()[:10]}"


def _query(parameters: Mapping[str, str], **changes: object) -> str:
    """Returns the query string with these changes. None removes a parameter."""
    return "?" + urlencode({name: value for name, value in {**parameters, **changes}.items() if value})


def _is_web_address(url: str | None) -> bool:
    return url is not None and url.startswith(("https://", "http://"))


def _with_code_spans(markdown: str) -> Markup:
    """Returns text as HTML in which only its code spans are marked up."""
    html, position = Markup(), 0
    for span in _CODE_SPAN.finditer(markdown):
        html += Markup("{}<code>{}</code>").format(markdown[position : span.start()], span[2])
        position = span.end()
    return html + markdown[position:]


def _between(at: datetime, other: datetime) -> str:
    """Returns the time from one to the other, in days where hours would be too many to take in."""
    return _span(abs((other - at).total_seconds()))


def _span(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return counted(round(seconds / 86400), "day") if seconds >= 2 * 86400 else duration(seconds)


_TEMPLATES = Environment(
    loader=FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "asset_url": _asset_url,
    "query": _query,
    "charts": charts,
    "LABEL_WORDS": LABEL_WORDS,
    "RESULTS": get_args(Result),
    "SOLE_PIPELINE": SOLE_PIPELINE,
}
_TEMPLATES.filters |= {
    "between": _between,
    "span": _span,
    "counted": counted,
    "with_code_spans": _with_code_spans,
    "state_words": lambda state: _STATE_WORDS.get(state, state),
}
_TEMPLATES.tests["web_address"] = _is_web_address
