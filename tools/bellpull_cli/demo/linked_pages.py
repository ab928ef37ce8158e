"""The pages that the bot links to and that the stand-ins lack, served at the stand-ins' own addresses."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, abort, redirect, render_template

from ..standins.faults import Faults
from .world import World


def add_linked_pages(world: World, page_url: str) -> None:
    """Gives GitHub the pull request, which is at `page_url`, and Jenkins the job and its test reports."""
    pull, job = world.pull, world.job
    github, jenkins = Flask(__name__, static_folder=None), Flask(__name__, static_folder=None)
    jenkins.jinja_env.globals.update(page_url=page_url, job=job)

    # The browser keeps the part of the address that names a comment.
    github.get(f"/{pull.repo.full_name}/pull/{pull.number}")(lambda: redirect(page_url))

    @jenkins.get(f"/{job.path}")
    def job_page() -> str:
        return render_template("jenkins.html", builds=world.jenkins.builds[::-1])

    @jenkins.get(f"/{job.path}<int:number>/testReport/")
    def test_report(number: int) -> str:
        build = next((build for build in world.jenkins.builds if build.number == number), None)
        if build is None or build.report is None:
            abort(404)
        return render_template("jenkins.html", build=build)

    _put_in_front(github, world.github.faults)
    _put_in_front(jenkins, world.jenkins.faults)


def _put_in_front(pages: Flask, server: Faults) -> None:
    """Lets `pages` answer the requests that it has a route for, and leaves all others to the stand-in."""
    standin, routes = server.app, pages.url_map.bind("")

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_page = routes.test(environ["PATH_INFO"], environ["REQUEST_METHOD"])
        return (pages if is_page else standin)(environ, start_response)

    server.app = dispatch
