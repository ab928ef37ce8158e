"""The demo page shows what GitHub would, and runs nothing."""

import pytest

from bellpull_cli.demo.markdown import render


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<details><summary>Log</summary>\n\n`x`\n\n</details>", "<details><summary>Log</summary>"),
        ("| a |\n|---|\n| b |", "<td>b</td>"),
        ("```\n<b>\n```", "<pre><code>&lt;b&gt;"),
        ("one\ntwo", "one<br>"),
        ("[build](http://127.0.0.1/1)", '<a href="http://127.0.0.1/1"'),
        ("<details>never closed", "</details>"),
    ],
)
def test_markdown_is_rendered(text: str, expected: str) -> None:
    assert expected in render(text, html=True)


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        ("<!-- marker -->", "marker"),
        ("<script>alert(1)</script>", "<script"),
        ("<img src=x onerror=alert(1)>", "<img"),
        ("![picture](http://127.0.0.1/x.png)", "<img"),
        ('<a href="javascript:alert(1)">x</a>', "href"),
        ('<b onclick="alert(1)" style="color: red">x</b>', "="),
        ("</div></details>", "</"),
    ],
)
def test_only_harmless_html_is_kept(text: str, dropped: str) -> None:
    assert dropped not in render(text, html=True)


def test_a_visitors_tags_stay_text() -> None:
    assert render("<b>bold</b>", html=False) == "<p>&lt;b&gt;bold&lt;/b&gt;</p>\n"


def test_a_flag_is_marked_so_that_it_stays_on_one_line() -> None:
    shown = render(f"well--known --skip-test --{'long' * 20}", html=False)
    assert shown.count("<span") == 1
    assert '<span class="flag">--skip-test</span>' in shown


def test_only_a_link_to_a_comment_on_the_same_page_opens_in_place() -> None:
    shown = render("[a](http://h/pull/1#c) [b](http://h/pull/12#c)", html=True, page_url="http://h/pull/1")
    assert '<a href="#c">a</a>' in shown
    assert '<a href="http://h/pull/12#c" target="_blank"' in shown
