"""The site of this project's own accepted results, in real Chromium."""

import csv
import functools
import html
import json
import posixpath
import random
import re
import shutil
import subprocess
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from playwright.sync_api import expect, sync_playwright
from support.results import cell, probe

from crosspin.answers.error_lookup import explanations
from crosspin.answers.jobs import Inquiry, joined
from crosspin.answers.matching import essence
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.pins import pins_of
from crosspin.answers.result_sets import result_sets
from crosspin.report.site import write_site
from crosspin.results.store import Store
from crosspin.specs.staleness import Staleness
from crosspin.workflows.report import tables_of
from crosspin.workflows.workspace import open_workspace

pytestmark = pytest.mark.xdist_group("site")
ROOT = Path(__file__).parents[2]
HOSTILE = '=1+1 </pre></script><img src=x onerror="document.title=1"> | [a](b) `c` {{ 7*7 }}'
MAIN = "coreml-linux-x86_64.html"
CELLS = "cells/coreml-linux-x86_64"
PHONE = {"viewport": {"width": 360, "height": 720}, "color_scheme": "dark", "has_touch": True}
INFINITY = "ValueError: Input X contains infinity or a value too large for dtype('float64')."
KINDS = [
    *("index.html", MAIN, f"{CELLS}/tf435-diffusers029.html", "exports.html", "architectures/t5.html", "errors.html"),
    *("pairs/pair-peft-transformers-linux-x86_64.html", "ranges.html", "changes.html", "docs/running.html"),
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]

expect.set_options(timeout=60_000)  # on a busy machine, the main table's page can take more than the default 5 s


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "under"
    write_site(tables_of(open_workspace(ROOT, "linux-x86_64")), ROOT, folder)
    return folder


@pytest.fixture(scope="module")
def site(built):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=built.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/under/"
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


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("needs npm on PATH, to fetch axe-core")
    folder = tmp_path_factory.mktemp("axe")
    subprocess.run(["npm", "pack", "--silent", "axe-core@4.10.3"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        return package.extractfile("package/axe.min.js").read().decode()


def ask(page, text):
    page.locator("#question").fill(text)
    return page.locator("#answer")


def with_data(page):
    page.evaluate("loadData().then(() => null)")
    return page


def test_the_first_view_is_small_and_local_and_says_what_this_is(visit, site):
    page = visit(site, **PHONE)
    expect(page.locator(".lead")).to_contain_text("runs them")
    expect(page.locator("#question")).to_be_in_viewport()
    assert sum(len(response.body()) for response in visit.responses) < 300_000
    expect(ask(page, "secret==1.0 torch==2.2.2 numpy==2.1.3")).to_contain_text("fail")
    assert all(response.url.startswith(site) and "secret" not in response.url for response in visit.responses)


def test_the_infinity_error_leads_to_code_to_copy_and_back_restores_it(visit, site):
    page = visit(site, permissions=["clipboard-read", "clipboard-write"])
    answer = ask(page, INFINITY)
    answer.get_by_role("button", name="Copy").first.click()
    assert "def finite_causal_mask" in page.evaluate("navigator.clipboard.readText()")
    answer.get_by_role("link").first.click()
    expect(page).to_have_title(INFINITY)
    page.go_back()
    expect(answer).to_contain_text("mask-patch-new")


def test_a_patch_that_clashes_is_not_taken_for_its_minor(visit, site):
    expect(ask(visit(site), "transformers==4.35.0\ndiffusers==0.29.2")).to_contain_text("import: conflict")


@pytest.mark.parametrize(
    ("typed", "found"),
    [("whisper", "Export whisper"), ("peft", "peft with transformers"), ("tf435-diffusers029", "tf435-diffusers029:")],
)
def test_a_word_finds_its_pages(visit, site, typed, found):
    expect(ask(visit(site), typed).get_by_role("link", name=found).first).to_be_visible()


def test_the_box_and_check_agree(visit, site):
    (known,) = result_sets(None, "linux-x86_64")
    chance, asked = random.Random(0), [pins_of(each) for each in known.matrices["coreml"][::40] if each.ran]
    for _ in range(300):
        tables = chance.sample(known.pairs, chance.choice([1, 2]))
        asked.append({name: chance.choice(each.versions[name]) for each in tables for name in each.packages})
    texts = ["\n".join(f"{name}=={version}" for name, version in each.items()) for each in asked]
    script = "texts => texts.map(text => checkVersions(readVersions(text, crosspinData), crosspinData).verdict)"
    shown = with_data(visit(site)).evaluate(script, texts)
    said = []
    for versions in asked:
        verdict = joined(
            [each.judgement for each in Inquiry([known], Environment(versions), "linux-x86_64", ()).parts()]
        )
        said.append("fails" if verdict.fails else {"pass": "works"}.get(verdict.status, "unknown"))
    assert [each for each in zip(texts, shown, said, strict=True) if each[1] not in (each[2], "unknown")] == []
    assert sum(one == other for one, other in zip(shown, said, strict=True)) > 0.85 * len(asked)


def test_in_the_box_a_missing_undeclared_package_withholds_a_pass_but_not_a_failure(visit, site):
    page, whole = with_data(visit(site)), "filelock==3.16.1 packaging==24.2"
    script = "text => checkVersions(readVersions(text, crosspinData), crosspinData).verdict"
    assert page.evaluate(script, f"optimum==1.17.1 transformers==5.6.2 {whole}") == "fails"
    assert page.evaluate(script, f"optimum==2.3.0 transformers==5.5.0 {whole}") == "unknown"
    assert page.evaluate(script, f"optimum==2.3.0 transformers==5.5.0 requests==2.32.3 {whole}") == "works"


def test_the_box_and_explain_agree(visit, site):
    (known,) = result_sets(None, "linux-x86_64")
    failed = {(each.error, each.origin) for result in known.every_result for each in result.results if each.origin}
    logs = [
        f'File "/env/site-packages/{file}", line 3, in run\n{error}'
        for error, origin in random.Random(0).sample(sorted(failed), 40)
        for file in (origin, "unrelated/core.py")
    ]
    logs.append("ImportError: peft>=0.17.0 is required for a normal functioning of this module, but found peft==0.6.1.")
    script = """logs => logs.map(log => [
        unmetRequirement(log), explainError(log, crosspinData).matches.map(each => each.message)
    ])"""
    for log, (unmet, shown) in zip(logs, with_data(visit(site)).evaluate(script, logs), strict=True):
        said = [each.message for each in explanations(log, known)]
        if unmet:
            assert Requirement(said[0].split()[0]) == Requirement(unmet), log
            continue
        assert {*map(essence, shown)} >= {*map(essence, said[:1])}, log
        assert bool(shown) == bool(said), log


def test_a_laptop_shows_the_whole_grid_and_what_the_recommended_set_fails(visit, site):
    page = visit(site + MAIN, viewport={"width": 1280, "height": 720})
    assert page.locator(".heatmap a").count() == 1456
    assert page.locator(".scroller").evaluate("grid => grid.scrollWidth <= grid.clientWidth")
    for text in ("1,456 of them form the grid", "Known to fail even so", "coreml-clip-eager: "):
        expect(page.locator("main")).to_contain_text(text)


def test_the_keyboard_leads_to_a_cells_fix_and_the_link_back_keeps_the_filters(visit, site):
    page = visit(site + MAIN)
    page.select_option("[name=workaround]", "mask-patch-old")
    page.locator("#tf434-diffusers029").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.wait_for_url("**/tf435-diffusers029.html")
    for text in ("2,926 -inf", "def finite_causal_mask", "with no workaround, move to", "resolved, not run"):
        expect(page.locator("main")).to_contain_text(text)
    assert "transformers==4.35.2" not in page.locator(".card").inner_text()
    page.locator("#back").click()
    expect(page.locator("#tf435-diffusers029")).to_have_text("∞")


def test_filters_keep_the_pairs_that_need_an_older_hub(visit, site):
    page = visit(site + MAIN)
    page.select_option("[name=probe]", "coreml-unet")
    page.reload()
    expect(page.locator("#tf435-diffusers029")).to_have_text("✓")
    expect(page.locator("#tf444-diffusers028")).to_have_text("↓")


def test_on_a_phone_the_grids_headers_stay(visit, site):
    page = visit(site + MAIN, **PHONE)
    page.locator(".scroller").evaluate("grid => { grid.scrollIntoView(); grid.scrollTo(9999, 9999); }")
    expect(page.locator("#tf527-diffusers043")).to_be_in_viewport()
    expect(page.get_by_role("columnheader", name="5.27")).to_be_in_viewport()
    expect(page.get_by_role("rowheader", name="0.43")).to_be_in_viewport()


def test_without_javascript_a_plain_table_remains(visit, site):
    page = visit(site + MAIN, java_script_enabled=False)
    expect(page.locator("#controls")).to_be_hidden()
    page.locator("#tf434-diffusers029").click()
    expect(page.locator("main")).to_contain_text("Forced to huggingface-hub==0.17.3")


@pytest.mark.parametrize("path", KINDS)
def test_a_dark_phone_needs_no_sideways_scrolling_and_axe_finds_nothing_serious(visit, site, axe, path):
    page = visit(site + path, **PHONE)
    if path == "index.html":
        expect(ask(page, "peft==0.14.0 transformers==4.39.3")).to_contain_text("fail")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    # Long lists repeat one pattern, and checking each of a thousand rows takes a minute.
    page.evaluate("document.querySelectorAll(':is(tbody tr, main li):nth-child(n + 9)').forEach(each => each.remove())")
    page.evaluate(axe)
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")] == []


def test_no_link_is_broken(built):
    pages = {path.relative_to(built).as_posix(): path.read_text(encoding="utf-8") for path in built.rglob("*.html")}
    files = {path.relative_to(built).as_posix() for path in built.rglob("*")}
    anchors = functools.cache(lambda name: set(re.findall(r' id="([^"]+)"', pages[name])))
    broken = set()
    for name, text in pages.items():
        for url in (urlsplit(html.unescape(each)) for each in set(re.findall(r' (?:href|src)="([^"]+)"', text))):
            target = (
                posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(url.path))) if url.path else name
            )
            if not url.scheme and (target not in files or (url.fragment and url.fragment not in anchors(target))):
                broken.add((name, url.geturl()))
    assert sorted(broken)[:10] == []


def test_each_table_has_its_own_data_and_the_feed_lists_changes(built):
    assert 'href="data/tvm-linux-x86_64-heatmap.svg"' in (built / "tvm-linux-x86_64.html").read_text(encoding="utf-8")
    cells = json.loads((built / "data/tvm-linux-x86_64.json").read_bytes())["cells"]
    assert {each["matrix"] for each in cells} == {"tvm"}
    summaries = [each.text for each in ElementTree.parse(built / "feed.xml").iterfind(".//{*}summary")]
    assert summaries
    assert all(each.startswith(("Fails now", "Passes now")) for each in summaries)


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
    for path in ("sample-linux-x86_64.html", "errors.html", "cells/sample-linux-x86_64/enc11-pipe20.html"):
        page = visit((project.root / "site" / path).as_uri())
        expect(page.locator("body")).to_contain_text(HOSTILE)
        assert page.locator("img[src=x]").count() == 0
    page = visit((project.root / "site/index.html").as_uri())
    expect(ask(page, "encoder==1.1.0 pipeline==2.0.0")).to_contain_text(HOSTILE)
    assert page.locator("img[src=x]").count() == 0
    with (project.root / "site/results.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["reason"] == f"'{HOSTILE}"
