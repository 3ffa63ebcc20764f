"""The site of this project's own accepted results, in real Chromium."""

import csv
import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.results import cell, probe

from crosspin.cells.staleness import Staleness
from crosspin.report.site import write_site
from crosspin.results.store import Store
from crosspin.workflows.report import tables_of
from crosspin.workflows.workspace import open_workspace

pytestmark = pytest.mark.xdist_group("site")
ROOT = Path(__file__).parents[2]
HOSTILE = '=1+1 </pre></script><img src=x onerror="document.title=1"> | [a](b) `c` {{ 7*7 }}'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_site(tables_of(open_workspace(ROOT, "linux-x86_64")), ROOT, folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    def open_page(url, **options):
        page = browser.new_context(**options).new_page()
        page.on("pageerror", errors.append)
        page.on("response", lambda response: responses.append(response))
        page.goto(url)
        return page

    errors = []
    responses = open_page.responses = []
    yield open_page
    for context in browser.contexts:
        context.close()
    assert not errors


def test_the_first_view_is_small_local_and_whole(visit, site):
    page = visit(site)
    assert page.locator(".heatmap a").count() == 1456
    assert page.locator(".crosspin h2").all_inner_texts()[:3] == ["Recommended", "Rules", "Every cell"]
    assert all(response.url.startswith(site) for response in visit.responses)
    assert sum(len(response.body()) for response in visit.responses if response.ok) < 1_000_000


def test_a_laptop_shows_the_whole_grid(visit, site):
    page = visit(site, viewport={"width": 1280, "height": 720})
    assert page.locator("#tf527-diffusers043").evaluate("cell => cell.getBoundingClientRect().right") < 1280
    assert page.locator(".scroller").evaluate("grid => grid.scrollWidth <= grid.clientWidth")


def test_typing_versions_and_the_keyboard_lead_to_a_cells_own_page(visit, site):
    page = visit(site, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_label("Your transformers").fill("4.34.0")
    page.get_by_label("Your diffusers").fill("0.29")
    page.keyboard.press("Enter")
    expect(page.locator("#tf434-diffusers029")).to_be_focused()
    expect(page.locator("output")).to_contain_text("not your patch release")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.wait_for_url("**/tf435-diffusers029.html")
    for text in ("2,926 -inf", "transformers 4.35.2", "Run on 20", "Nearest working cell"):
        expect(page.locator("main")).to_contain_text(text)
    page.get_by_role("button", name="Copy").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == "tox -e tf435-diffusers029"


def test_choosing_a_probe_a_workaround_and_a_matrix(visit, site):
    page = visit(site)
    masked = page.locator("#tf435-diffusers029")
    page.select_option("[name=workaround]", "mask-patch-old")
    expect(masked).to_have_text("∞")
    page.select_option("[name=workaround]", "mask-patch-new")
    expect(masked).to_have_text("+")
    page.select_option("[name=probe]", "coreml-unet")
    page.reload()
    expect(masked).to_have_text("✓")
    page.select_option("[name=matrix]", label="TVM through Relax")
    expect(page.locator("h1")).to_contain_text("TVM")


def test_without_javascript_a_plain_table_remains(visit, site):
    page = visit(site, java_script_enabled=False)
    expect(page.locator("#controls")).to_be_hidden()
    page.locator("#tf434-diffusers029").click()
    expect(page.locator("main")).to_contain_text("Forced to huggingface-hub==0.17.3")


@pytest.mark.parametrize("path", ["", "cells/coreml-linux-x86_64/tf444-diffusers028.html", "docs/running.html"])
def test_a_dark_phone_needs_no_sideways_scrolling(visit, site, path):
    page = visit(site + path, viewport={"width": 360, "height": 720}, color_scheme="dark", has_touch=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("+getComputedStyle(document.body).color.match(/\\d+/)[0]") > 180


def test_a_tools_text_stays_text_everywhere(project, crosspin, visit, monkeypatch):
    monkeypatch.setattr(Staleness, "is_current", lambda *_: True)  # these results are made up
    result = cell({"encoder": "1.1.0", "pipeline": "2.0.0"}, probe(status="error", error=HOSTILE), name="enc11-pipe20")
    clash = cell({"encoder": "1.0.1", "pipeline": "2.0.0"}, name="enc10-pipe20", reason=HOSTILE)
    Store(project.root / "reports", "linux-x86_64").accept([result, clash])
    crosspin("report", status=0)
    assert f"`` convert: {HOSTILE} ``" in (project.root / "docs/compatibility.md").read_text()
    project.write("out/index.html", "mine")
    assert "would be replaced" in crosspin("report", "--out=out", status=2).err
    crosspin("report", "--out=site", status=0)
    for path in ("index.html", "cells/sample-linux-x86_64/enc11-pipe20.html"):
        page = visit((project.root / "site" / path).as_uri())
        expect(page.locator("body")).to_contain_text(HOSTILE)
        assert page.locator("img[src=x]").count() == 0
    with (project.root / "site/results.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["reason"] == f"'{HOSTILE}"


def test_the_manuals_links_lead_to_its_pages_and_to_the_tables(visit, site):
    page = visit(site + "README.html")
    page.locator("main").get_by_role("link", name="Matrices").click()
    page.locator("main").get_by_role("link", name="Your own probes").click()
    expect(page.locator(":target")).to_have_text("Probes")
    page = visit(site + "README.html")
    page.locator("main").get_by_role("link", name="Compatibility", exact=True).click()
    expect(page.locator(".heatmap")).to_be_visible()
