"""Who may see which repository on the dashboard."""

from urllib.parse import parse_qs, quote, urlsplit

import pytest

from tests.support.browser import Browser
from tests.support.world import DASHBOARD_URL

REPO = "/ui/acme/engine"
SESSION = "__Host-bellpull-session"
OTHER_REPO = "[repos.'acme/secret']\njob = 'secret'"


@pytest.fixture
def browser(world):
    """`dana` is at the browser. Both repositories are private, and she may read only acme/engine."""
    world.repo.private = True
    world.jenkins.add_job("secret")
    world.secret = world.github.add_repo("acme/secret", private=True)
    world.secret.grant("sam", "write")
    world.turn_on_dashboard("github", top=OTHER_REPO)
    world.github.browser_user = "dana"
    return Browser(world)


def callback_of(browser, page=REPO):
    """Begins a sign-in, and returns the address to which GitHub sends the browser back."""
    return browser.at_github(browser.send(f"/ui/login?next={quote(page)}").headers["Location"])


def test_a_visitor_signs_in_and_lands_on_the_page_that_was_wanted(world, browser):
    world.open_pull().run()
    assert "No run matches" in browser.read(f"{REPO}?by=sam")
    assert "#1 passed" in browser.read(f"{REPO}/runs/1")
    assert list(browser.cookies) == [SESSION]
    assert world.github.user_tokens == {}


def test_the_cookies_are_out_of_reach_of_scripts_and_other_sites(browser):
    for cookie in browser.send(callback_of(browser)).cookies:
        assert {"HttpOnly", "Secure", "SameSite=Lax", "Path=/"} <= set(cookie.split("; "))


@pytest.mark.parametrize("path", ["/ui/", REPO, f"{REPO}/runs/1", f"{REPO}/audit", "/ui/acme/nothing"])
def test_nothing_is_told_before_signing_in(browser, path):
    assert browser.send(path).headers["Location"].startswith(f"{DASHBOARD_URL}/ui/login?")
    assert browser.send(f"{path}?format=json").status == 401


def test_another_repository_and_its_runs_are_as_if_they_did_not_exist(world, browser):
    world.secret.open_pull("sam").comment("sam", "/bot run")
    world.wait(1)
    assert "secret" not in browser.read("/ui/")
    nothing = browser.send("/ui/acme/nothing")
    for path in ("/ui/acme/secret", "/ui/acme/secret/runs/1", "/ui/ACME/Secret/insights", f"{REPO}/runs/1"):
        assert (browser.send(path).status, browser.send(path).text) == (404, nothing.text)
    assert browser.json(REPO)["active"] == []

    world.github.browser_user = "sam"
    assert "#1 running" in Browser(world).read("/ui/acme/secret/runs/1")


def test_a_forged_cookie_opens_nothing(world, browser):
    browser.read(REPO)
    genuine = browser.cookies[SESSION]
    browser.send("/ui/login")
    attempt = next(value for name, value in browser.cookies.items() if name != SESSION)
    world.github.browser_user = "sam"
    sam = Browser(world)
    sam.read(REPO)
    spliced = f"{sam.cookies[SESSION].rpartition('.')[0]}.{genuine.rpartition('.')[2]}"
    for forged in (spliced, genuine.rpartition(".")[0], attempt, "", "é.é", "..."):
        browser.cookies = {SESSION: forged}
        assert browser.send(f"{REPO}?format=json").status == 401


def test_a_cookie_ends_after_an_hour_or_with_a_new_key(world, browser):
    browser.read(REPO)
    world.clock.now += 3599
    assert browser.send(REPO).status == 200
    world.clock.now += 1
    assert browser.send(REPO).status == 302
    browser.read(REPO)
    world.store_secret("dashboard", {"cookie_key": "another"})
    assert browser.send(f"{REPO}?format=json").status == 401


def test_signing_out_removes_the_cookie(browser):
    browser.read(REPO)
    assert "You are signed out" in browser.send("/ui/logout", "POST").text
    assert browser.cookies == {}


def test_a_callback_needs_the_state_that_this_browser_was_given(world, browser):
    callback = callback_of(browser)
    (state,) = parse_qs(urlsplit(callback).query)["state"]
    assert Browser(world).send(callback).status == 400
    for wrong in ("0" * 32, "", "session"):
        assert browser.send(callback.replace(state, wrong)).status == 400
    world.clock.now += 600
    assert browser.send(callback).status == 400
    assert SESSION not in browser.cookies


def test_a_code_from_another_sign_in_is_refused(world, browser):
    own, other = callback_of(browser), callback_of(Browser(world))
    codes = [parse_qs(urlsplit(callback).query)["code"][0] for callback in (own, other)]
    assert browser.send(own.replace(*codes)).status == 403
    assert SESSION not in browser.cookies


def test_two_tabs_can_sign_in_at_once(browser):
    callbacks = {page: callback_of(browser, page) for page in (f"{REPO}/audit", f"{REPO}/insights?days=7")}
    for page, callback in callbacks.items():
        assert browser.send(callback).headers["Location"] == DASHBOARD_URL + page


@pytest.mark.parametrize(
    "page",
    [
        "https://evil.invalid/",
        "//evil.invalid",
        ".evil.invalid",
        "@evil.invalid",
        "/ui\\evil",
        "/ui/a/b\r\nX: y",
    ],
)
def test_signing_in_leads_to_no_other_site(browser, page):
    assert browser.send(callback_of(browser, page)).headers["Location"] == f"{DASHBOARD_URL}/ui"


def test_a_refusal_at_github_and_a_missing_client_are_explained(world, browser):
    world.github.denies_authorization = True
    assert "GitHub did not sign you in" in browser.open(REPO).text
    world.store_secret("dashboard", {"cookie_key": "a-cookie-key"})
    answer = browser.open(REPO)
    assert answer.status == 503
    assert "bellpull doctor" in answer.text


def test_the_token_is_revoked_and_logged_nowhere_if_github_fails(world, browser, caplog):
    world.github.faults.refuse("POST /graphql")
    answer = browser.open(REPO)
    assert (answer.status, world.github.user_tokens) == (502, {})
    assert "A sign-in failed" in caplog.text
    assert "ghu_" not in answer.body + str([vars(record) for record in caplog.records])


# A public dashboard


def test_a_public_dashboard_never_shows_or_links_a_private_repository(world):
    world.repo.private = True
    world.turn_on_dashboard()
    pr, browser = world.open_pull(), Browser(world)
    assert "dashboard" not in pr.run()
    assert "engine" not in browser.read("/ui/")
    assert {browser.send(REPO + path).status for path in ("", "/runs/1", "/insights", "/audit")} == {404}

    world.repo.private = False
    world.wait(300)
    assert "#1 passed" in browser.read(f"{REPO}/runs/1")


@pytest.mark.parametrize(("has_pulls", "seconds"), [(True, 60), (False, 300)])
def test_a_repository_that_is_made_private_disappears(world, has_pulls, seconds):
    world.turn_on_dashboard()
    if has_pulls:
        world.open_pull()
    assert Browser(world).send(REPO).status == 200
    world.repo.private = True
    world.wait(seconds)
    assert Browser(world).send(REPO).status == 404


def test_a_repository_disappears_if_github_has_not_been_asked_for_long(world):
    world.turn_on_dashboard()
    world.clock.now += 1800
    assert Browser(world).send(REPO).status == 404


def test_a_repository_that_has_left_the_configuration_is_gone(world):
    world.turn_on_dashboard()
    world.use_config(world.config_text.replace("acme/engine", "acme/other"))
    assert Browser(world).send(REPO).status == 404
