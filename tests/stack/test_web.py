"""`bellpull demo --web` in a real browser. `make screenshot` saves the README's pictures from here."""

import os
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import suppress

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from bellpull_cli.demo.web import hosted_page
from bellpull_cli.demo.world import standins
from bellpull_cli.standins.github.accounts import BOT
from tests.stack.command_line import Running, bellpull, processes

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--no-proxy-server",
]
DESKTOP, PHONE = {"width": 1180, "height": 800}, {"width": 360, "height": 700}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    with browser.new_context(viewport=DESKTOP) as context:
        errors, requested = [], []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("request", lambda request: requested.append(request.url))
        yield context.new_page()
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in requested)


def comment(page: Page, text: str) -> None:
    page.get_by_role("textbox", name="Comment").fill(text)
    page.get_by_role("button", name="Comment", exact=True).click()


def links(page: Page) -> set[str]:
    return set(page.locator("a").evaluate_all("links => links.map(link => link.href)"))


def open_each(page: Page, urls: set[str]) -> dict[str, str]:
    """Checks that each address leads to a page, and to the part that it names. Returns each page's text."""
    texts = {}
    with page.context.new_page() as tab:
        for url in urls:
            tab.goto("about:blank")
            response = tab.goto(url)
            assert (response.status, response.headers["content-type"][:9]) == (200, "text/html"), url
            if "#" in url:
                expect(tab.locator(":target")).to_be_in_viewport()
            texts[url] = tab.locator("body").inner_text()
    return texts


def look_at_the_dashboard(page: Page) -> None:
    """Checks that each page fits a phone, and that the browser blocks nothing of it."""
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size(PHONE)
    for link, words in (
        ("#1501", "test_block_reuse"),
        ("Audit", "docs only"),
        ("Runs", "Now"),
        ("Insights", "Pass rate"),
    ):
        page.get_by_role("link", name=link, exact=True).first.press("Enter")
        expect(page.locator("main")).to_contain_text(words)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert complaints == []
    if folder := os.environ.get("BELLPULL_SCREENSHOTS"):
        page.set_viewport_size(DESKTOP)
        page.screenshot(path=f"{folder}/dashboard.png")


def terminate_with_a_busy_worker(demo: Running) -> None:
    """Sends SIGTERM to the functions' workers too, as a supervisor does, while one is handling a tick."""
    parents = processes()
    workers = [pid for pid in demo.descendants() if parents.get(pid) != demo.process.pid]
    for signal_number, pause in ((signal.SIGSTOP, 1.2), (signal.SIGTERM, 0), (signal.SIGCONT, 0.3)):
        for pid in workers:
            with suppress(ProcessLookupError):
                os.kill(pid, signal_number)
        time.sleep(pause)
    demo.process.terminate()


def test_a_visitor_runs_follows_the_advice_and_opens_every_link(page: Page) -> None:
    with bellpull("demo", "--web") as demo:
        page.goto(demo.prints(r"Open (http\S+)")[1])
        reply, status = page.locator(".by-bot").last, page.locator("#status")

        with page.expect_popup() as popup:
            page.get_by_role("link", name="Dashboard", exact=True).click()
        dashboard = popup.value
        expect(dashboard.get_by_text("are made up")).to_be_visible()
        dashboard.get_by_label("Person").fill("half typed")

        page.get_by_role("note").filter(has_text="Start here").get_by_role("button").press("Enter")
        page.keyboard.press("Control+Enter")
        expect(reply).to_contain_text("[ run ] triggered by Bot")
        expect(status).to_contain_text("Some checks have not completed yet")
        expect(reply).to_contain_text("completed with status: 'FAILURE'")
        expect(reply).to_contain_text("test_block_reuse")
        expect(status).to_contain_text("Some checks were not successful")
        expect(page.get_by_label("Passes", exact=True)).to_be_checked()
        if folder := os.environ.get("BELLPULL_SCREENSHOTS"):
            page.evaluate("document.activeElement.blur(); window.scrollTo(0, 0)")
            page.screenshot(path=f"{folder}/demo.png", full_page=True)

        page.get_by_label("Passes after a retried test").check()
        comment(page, reply.locator("pre").last.inner_text())
        expect(reply).to_contain_text("Pipeline passed with automatic retried tests")
        expect(status).to_contain_text("All checks have passed")
        rerun_report = reply.get_by_role("link", name="rerun report").get_attribute("href")

        page.get_by_role("button", name="Push a commit").click()
        expect(page.locator(".push")).to_contain_text("dana pushed")
        expect(status).to_contain_text("Merging is blocked")

        urls = set()
        for command, answer, description in (
            ("/bot reuse-pipeline", "Reusing", "All checks have passed"),
            ("/bot kill", "Nothing was running", "All checks have passed"),
            ('/bot skip --comment "docs only"', "Skipping testing", "docs only"),
        ):
            comment(page, command)
            expect(reply).to_contain_text(answer)
            expect(status).to_contain_text(description)
            urls |= links(page)
        assert "test_block_reuse[fp8]" in open_each(page, urls)[rerun_report]
        page.get_by_role("link", name="PR_Github #1505").last.click()
        expect(page.locator(":target")).to_contain_text("/bot skip")

        expect(dashboard.locator("#recent")).to_contain_text("#1501")
        expect(dashboard.get_by_label("Person")).to_have_value("half typed")
        look_at_the_dashboard(dashboard)

        terminate_with_a_busy_worker(demo)
        assert demo.process.wait(60) == 0
        assert "FAILED" not in demo.output
        expect(page.get_by_role("alert")).to_contain_text("The demo has stopped")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_page_follows_replies_and_keeps_its_place(page: Page, viewport: dict[str, int]) -> None:
    def say(text: str):
        reply = world.pull.comment(BOT, "A line\n\n" * 40 + text)
        expect(page.get_by_text(text)).to_be_attached()
        return reply

    with standins() as world, hosted_page(world) as url:
        page.set_viewport_size(viewport)
        page.goto(url)
        say("The first reply")
        failure = say("The second reply")
        expect(page.get_by_text("The second reply")).to_be_in_viewport()

        failure.minimized = True
        expect(page.get_by_text("marked as outdated")).to_be_in_viewport()
        expect(page.get_by_role("textbox")).to_be_in_viewport()

        # Someone who reads further up stays there, through a reply and a reload.
        page.evaluate("scrollTo(0, 500)")
        say("The third reply")
        assert page.evaluate("scrollY") == 500
        page.reload()
        page.wait_for_function("() => scrollY === 500")

        page.keyboard.press("Tab")
        page.get_by_role("link", name="Skip to the comment box").press("Enter")
        expect(page.get_by_role("textbox")).to_be_focused()


def test_on_a_phone_buttons_stand_apart_and_flags_stay_whole(page: Page) -> None:
    with standins() as world, hosted_page(world) as url:
        page.set_viewport_size(PHONE)
        for length in range(15, 35):
            world.pull.comment("dana", f"{'x' * length} --disable-fail-fast")
        page.goto(url)
        flags = page.locator("#timeline").get_by_text("--disable-fail-fast", exact=True)
        assert flags.evaluate_all("flags => flags.map(flag => flag.getClientRects().length)") == [1] * 20
        push, send = (button.bounding_box() for button in page.locator("#composer button").all())
        assert push["y"] == send["y"]
        assert send["x"] - push["x"] - push["width"] >= 8
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_tabs_share_the_choice_and_start_afresh_after_a_restart(page: Page) -> None:
    with standins() as world, hosted_page(world) as url, page.context.new_page() as other:
        world.pull.comment("dana", "A first comment")
        world.pull.comment("dana", "Before the restart")
        page.goto(url)
        other.goto(url)
        other.get_by_role("radio", checked=True).focus()
        other.keyboard.press("ArrowDown")
        other.keyboard.press("ArrowDown")
        expect(page.get_by_label("Is aborted in Jenkins")).to_be_checked()
        expect(other.get_by_label("Is aborted in Jenkins")).to_be_checked()

    with standins() as world, hosted_page(world, int(url.rpartition(":")[2])):
        world.pull.comment("dana", "After the restart")
        expect(page.get_by_text("After the restart")).to_be_visible()
        expect(page.get_by_text("Before the restart")).to_have_count(0)


def test_text_stays_text_and_folded_things_open(page: Page) -> None:
    with standins() as world, hosted_page(world) as url:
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
