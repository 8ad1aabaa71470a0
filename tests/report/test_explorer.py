"""The explorer, opened from its file in Chromium."""

import base64
import gzip
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from incongruity.report.explorer import write_explorer
from support import studies


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The two pages, and the rows behind them. `mvp4` is `tfidf` with its first ten decisions turned."""
    study, summary = studies.finished(tmp_path_factory.mktemp("explorer"))
    (board,) = summary.boards
    rows = board.comparison.rows["tfidf"].sort_values("id")
    turned, first = np.arange(100) < 10, np.arange(100) < 40
    gates = {"only_text": np.where(first, rows["label"], 0.5), "only_image": 0.5, "only_struct": 0.5}
    gated = board.comparison.rows["mvp4"] = rows.assign(pred=(rows["pred"] + turned) % 2, **gates)
    (study.out / "probes/posts").mkdir(parents=True)
    named = [["<u>sailors</u>", "bakers"][: number % 3] for number in range(100)]
    pd.DataFrame({"id": rows["id"], "communities": named}).to_parquet(
        study.out / "probes/posts/posts.parquet"
    )
    for name, corpora in (("ids", None), ("posts", study.corpora)):
        write_explorer(study.out / f"{name}.html", [board], summary.verdicts, study.out, "cpu", corpora)
    return study.out, gated.assign(first=first, turned=turned, named=np.arange(100) % 3)


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """Offline, and with its content policy off, so that escaping alone must keep markup from running."""
    page, faults = browser.new_context(offline=True, bypass_csp=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: (
            request.url.endswith(".html") or request.url.startswith("data:") or faults.append(request)
        ),
    )
    yield page
    assert not faults


def test_each_filter_keeps_the_posts_that_the_parquets_say(written, browser):
    folder, rows = written
    page = browser.new_context(offline=True).new_page()
    page.goto((folder / "ids.html").as_uri())
    expect(page.locator("#count")).to_have_text("100 of 100 posts")
    expect(page.locator("#leaderboards td").first).to_have_text("tfidf")
    expect(page.locator("#verdicts")).to_contain_text("HCIG beats late fusion")
    page.select_option("#model", "mvp4")
    wrong = rows["pred"] != rows["label"]
    for name, choice, kept in [
        ("error", "wrong", wrong),
        ("error", "false positive", wrong & (rows["label"] == 0)),
        ("rival", "tfidf", rows["turned"]),
        ("rival", "any other model", rows["turned"]),
        ("category", "Text Saved", rows["first"] & ~wrong),
        ("community", "bakers", rows["named"] == 2),
    ]:
        page.select_option(f"#{name}", choice)
        expect(page.locator("#count")).to_have_text(f"{kept.sum()} of 100 posts")
        expect(page.locator(".tabulator-cell").first).to_have_text(rows["id"][kept].iloc[0])
        page.select_option(f"#{name}", "")
    page.select_option("#error", "wrong")
    page.select_option("#community", "<u>sailors</u>")
    expect(page.locator("#count")).to_have_text(f"{(wrong & (rows['named'] > 0)).sum()} of 100 posts")


def test_only_the_page_that_was_asked_for_holds_posts(written):
    def holds(name):
        packed = re.search(r'octet-stream">([^<]*)', (written[0] / name).read_text(encoding="utf-8"))[1]
        data = gzip.decompress(base64.b64decode(packed))
        return b"post number" in data, b"thumbnail" in data

    assert (holds("ids.html"), holds("posts.html")) == ((False, False), (True, True))


def test_posts_wait_behind_the_warning_and_users_markup_stays_text(written, page):
    page.goto((written[0] / "posts.html").as_uri())
    page.fill("#search", "script")
    expect(page.locator("#count")).to_have_text("1 of 100 posts")
    expect(page.locator(".warning")).to_contain_text("Content warning")
    assert "post number" not in page.inner_text("body") and not page.locator("img").count()
    page.check("#reveal")
    expect(page.locator(".tabulator-cell[tabulator-field=text]")).to_contain_text(studies.SCRIPT)
    expect(page.locator(".tabulator-cell[tabulator-field=id]")).to_have_text(studies.SCRIPT)
    expect(page.locator("img")).to_have_js_property("naturalWidth", 160)
    assert page.title() != "run" and not page.locator("b, i, u").count()
