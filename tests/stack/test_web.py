"""`bellpull demo --web` in a real browser. `make screenshot` saves the README's picture from here."""

import os
import shutil
from collections.abc import Iterator

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from bellpull_cli.demo.page import Page as DemoPage
from bellpull_cli.demo.world import standins
from bellpull_cli.hosting import hosted
from bellpull_cli.standins.github.accounts import BOT
from tests.stack.command_line import bellpull

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--no-proxy-server",
]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture
def page() -> Iterator[Page]:
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1180, "height": 800})
        errors, requested = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requested.append(request.url))
        yield page
        browser.close()
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in requested)


def comment(page: Page, text: str) -> None:
    page.get_by_role("textbox", name="Comment").fill(text)
    page.get_by_role("button", name="Comment", exact=True).click()


def test_a_visitor_runs_pushes_and_picks_how_builds_end(page: Page) -> None:
    with bellpull("demo", "--web") as demo:
        page.goto(demo.prints(r"Open (http\S+)")[1])
        reply, status = page.locator(".by-bot").last, page.locator("#status")

        comment(page, "/bot run")
        expect(reply).to_contain_text("[ run ] triggered by Bot")
        expect(status).to_contain_text("Some checks have not completed yet")
        expect(reply).to_contain_text("completed with status: 'FAILURE'")
        expect(reply).to_contain_text("test_block_reuse")
        expect(status).to_contain_text("Some checks were not successful")
        if path := os.environ.get("BELLPULL_SCREENSHOT"):
            page.evaluate("window.scrollTo(0, 0)")
            page.screenshot(path=path, full_page=True)

        page.get_by_role("button", name="Push a commit").click()
        expect(page.locator(".push")).to_contain_text("dana pushed")
        expect(status).to_contain_text("Merging is blocked")

        page.get_by_label("Passes after a retried test").check()
        page.get_by_role("button", name="/bot run", exact=True).click()
        page.keyboard.press("Control+Enter")
        expect(reply).to_contain_text("Pipeline passed with automatic retried tests")
        expect(status).to_contain_text("All checks have passed")

        demo.process.terminate()
        assert demo.process.wait(60) == 0
        expect(page.get_by_role("alert")).to_contain_text("The demo has stopped")


def test_text_stays_text_and_folded_things_open(page: Page) -> None:
    with standins() as world, hosted(DemoPage(world).app) as url:
        page.goto(url)
        hostile = "<img src=x onerror=alert(1)> <script>alert(2)</script>"
        comment(page, hostile)
        expect(page.locator(".by-person .body").last).to_have_text(hostile)
        comment(page, " ")
        expect(page.get_by_role("alert")).to_contain_text("A comment needs some text")

        reply = world.pull.comment(
            BOT, "<details><summary>Log</summary>\n\n| a |\n|---|\n| cell |\n\n</details>"
        )
        page.get_by_text("Log", exact=True).click()
        world.pull.comment(BOT, "A later reply")
        expect(page.get_by_text("A later reply")).to_be_visible()
        expect(page.get_by_role("cell", name="cell")).to_be_visible()

        reply.minimized = True
        expect(page.get_by_text("Log", exact=True)).to_be_hidden()
        page.get_by_text("marked as outdated").click()
        expect(page.get_by_text("Log", exact=True)).to_be_visible()
