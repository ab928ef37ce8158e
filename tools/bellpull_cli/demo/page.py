"""The pull request page: what it shows, and what a visitor can do there."""

import secrets
import time
from functools import lru_cache, partial

from flask import Flask, Response, abort, get_template_attribute, jsonify, render_template, request
from markupsafe import Markup
from pydantic import BaseModel, Field, ValidationError, field_validator

from ..standins.github import Comment
from ..standins.github.accounts import BOT
from ..standins.jenkins import Build
from . import markdown, pipeline
from .pipeline import FRAGILE_STAGE, Ending
from .world import AUTHOR, MAINTAINER, OUTSIDER, World

_BUILD_SECONDS = 5
_PEOPLE = {AUTHOR: "the author", MAINTAINER: "a maintainer", OUTSIDER: "no write access"}
_SUGGESTIONS = (
    "/bot run",
    f"/bot run --stage-list {FRAGILE_STAGE}",
    "/bot run --disable-fail-fast",
    "/bot kill",
    "/bot reuse-pipeline",
    '/bot skip --comment "docs only"',
    "/bot help",
)


class _NewComment(BaseModel):
    author: str = Field(pattern=f"^({'|'.join(_PEOPLE)})$")
    body: str = Field(pattern=r"\S", max_length=65536)  # GitHub's limit.


class _EndingChoice(BaseModel):
    ending: Ending

    @field_validator("ending", mode="before")
    @classmethod
    def _accept_former_label(cls, label: object) -> object:
        return Ending.FAIL if label == "Fails two tests" else label


class Page:
    """The Flask application that shows the demo's pull request, and ends its builds as the visitor chose."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._pull = world.pull
        # An open tab tells by this that the demo was restarted.
        self._conversation_id = secrets.token_hex(8)
        self._chosen_ending: Ending | None = None
        # Each push, with the number of comments that came before it.
        self._pushes: list[tuple[int, str]] = []
        world.jenkins.on_start = self._run_build

        self.app = app = Flask(__name__)
        # Another site cannot use the page: a rebound name is refused, and JSON needs a preflight.
        app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1 << 20)
        page_url = self._pull.html_url
        app.add_template_filter(lru_cache(1024)(partial(markdown.render, page_url=page_url)), "markdown")
        app.add_template_filter(partial(markdown.link_attributes, page_url=page_url), "link_attributes")
        app.add_template_filter(lambda moment: time.strftime("%H:%M:%S", time.localtime(moment)), "clock")
        app.get("/")(self._index)
        app.get("/fragments")(self._fragments)
        app.post("/comments")(self._comment)
        app.post("/pushes")(self._push)
        app.post("/ending")(self._choose_ending)
        app.register_error_handler(ValidationError, _bad_request)
        app.after_request(_add_security_policy)

    def _next_ending(self) -> Ending:
        """Returns the visitor's choice. Without one, builds fail until a test has failed, and then pass."""
        if self._chosen_ending:
            return self._chosen_ending
        has_failed = any(
            build.report and build.report.count("FAILED") for build in self._world.jenkins.builds
        )
        return Ending.PASS if has_failed else Ending.FAIL

    def _run_build(self, build: Build) -> None:
        ending = self._next_ending()
        pipeline.begin(build)
        self._world.jenkins.scheduler.at(
            build.started_at + _BUILD_SECONDS, lambda: pipeline.end(build, ending)
        )

    def _index(self) -> str:
        # The page arrives whole, so that the browser can return to its place after a reload.
        return render_template(
            "page.html",
            conversation_id=self._conversation_id,
            fragments=dict(self._rendered()),
            pull=self._pull,
            job_url=self._world.job.url,
            people=_PEOPLE,
            suggestions=_SUGGESTIONS,
            endings=Ending,
            chosen=self._next_ending(),
            seconds=_BUILD_SECONDS,
        )

    def _fragments(self) -> Response:
        response = jsonify(self._rendered())
        response.headers["Demo-Conversation"] = self._conversation_id
        response.headers["Demo-Ending"] = self._next_ending().value
        return response

    def _rendered(self) -> list[tuple[str, Markup]]:
        """Returns pairs of an element's id and its content. New ids join the timeline, in this order."""
        pull = self._pull
        with self._world.github.locked():
            events: list[Comment | str] = list(pull.comments)
            for position, sha in reversed(self._pushes):
                events.insert(position, sha)
            head, status = pull.head, pull.repo.status(pull.head)
        fragments = [_timeline_fragment(event) for event in events]
        builds = self._world.jenkins.builds[::-1][:8]
        fragments += [("status", _fragment("status", status, head)), ("builds", _fragment("builds", builds))]
        return fragments

    def _comment(self) -> tuple[str, int]:
        comment = _NewComment.model_validate(request.get_json())
        self._pull.comment(comment.author, comment.body)
        return "", 204

    def _push(self) -> tuple[str, int]:
        if not request.is_json:
            abort(415)
        with self._world.github.locked():
            self._pushes.append((len(self._pull.comments), self._pull.push()))
        return "", 204

    def _choose_ending(self) -> tuple[str, int]:
        self._chosen_ending = _EndingChoice.model_validate(request.get_json()).ending
        return "", 204


def _timeline_fragment(event: Comment | str) -> tuple[str, Markup]:
    """Returns the element id and the HTML for a comment, or for the SHA of a push."""
    if isinstance(event, Comment):
        return f"issuecomment-{event.id}", _fragment("comment", event, event.author == BOT)
    return f"commit-{event}", _fragment("push", AUTHOR, event)


def _fragment(macro: str, *arguments: object) -> Markup:
    return Markup(get_template_attribute("fragments.html", macro)(*arguments))


def _bad_request(error: ValidationError) -> tuple[str, int]:
    if error.errors()[0]["loc"] == ("body",):
        return "A comment needs some text, and at most 65,536 characters.", 400
    return "That is not one of the choices.", 400


def _add_security_policy(response: Response) -> Response:
    """The dashboard has a stricter policy of its own."""
    policy = "default-src 'self'; img-src data:; frame-ancestors 'none'"
    response.headers.setdefault("Content-Security-Policy", policy)
    return response
