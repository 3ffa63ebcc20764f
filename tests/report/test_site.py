"""The site of this project's own accepted results, in real Chromium."""

import csv
import functools
import html
import json
import os
import posixpath
import re
import shutil
import subprocess
import sys
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright
from support.questions import ASK_THE_BOX, Questions, ask_the_commands
from support.results import cell, probe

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
    *(
        "pairs/pair-peft-transformers-linux-x86_64.html",
        "ranges.html",
        "changes.html",
        "cells/export-onnx-linux-x86_64/tf527-onnx.html",
    ),
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]

expect.set_options(timeout=60_000)  # on a busy machine, the main table's page can take more than the default 5 s


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "under"
    subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "--strict", "-qd", folder / "manual"], cwd=ROOT, check=True
    )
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
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        page.on("response", lambda response: responses.append(response))
        page.goto(url)
        return page

    errors, contexts = [], []
    responses = open_page.responses = []
    yield open_page
    for context in contexts:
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


@pytest.fixture(scope="module")
def box(browser, site):
    """The front page, with its data loaded."""
    page = browser.new_page()
    page.goto(site)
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
    [
        ("whisper", "Export whisper"),
        ("whisper onnx", "Export whisper with onnx-dynamo"),
        ("openai/whisper-tiny", "whisper"),
        ("peft", "peft with transformers"),
        ("coremltools", "Stable Diffusion to Core ML"),
        ("distilbert-base-uncased coreml", "Export distilbert with coreml-trace"),
        ("how do I install crosspin", "Install"),
        ("latest", "Versions that work today"),
        ("nightly", "Test new releases every night"),
        ("tf435-diffusers029", "tf435-diffusers029:"),
    ],
)
def test_a_word_finds_its_pages(visit, site, typed, found):
    expect(ask(visit(site), typed).get_by_role("link", name=found).first).to_be_visible()


@pytest.mark.parametrize(
    ("typed", "shown", "not_shown"),
    [
        ("transformers 4.35.2, diffusers 0.29.2, hub 0.23.4", "def finite_causal_mask", "conflict"),
        ("transformers==4.44.2 diffusers==0.30.3", "Importing likely works. If you convert, Core ML", "coremltools=="),
        ("numpy 2.0 torch 2.2", "Using these versions together likely fails.", "not known"),
        ("peft 0.14.0 transformers 4.40.2", "Importing likely fails.", "Using these"),
        ("torch 2.9.1 with coremltools 9.0", "Core ML works.", "not known"),
        ("torch==2.7.1 torchvision==0.18.1 torchaudio==2.7.1", "torchvision==0.22.1 torch==2.7.1", "likely conflict"),
        ("which torchvision for torch 2.4", "torch 2.4.1 works with torchvision 0.19.1", "Nothing recorded"),
        ("peft==0.14.0\ntransformers>=4.40,<4.46", "peft 0.14.0 works with transformers 4.43.0 to 4.45.2", "Importing"),
        ("peft==0.14.0\ntransformers @ git+https://example.org/t", "ask the command", "Importing"),
        ("peft==0.14.0\ntransformers==4.43.0\ntorch==2.2.2\nnumpy==2", "ask the command", "Importing"),
        ("peft==0.14.0\ntransformers==4.43.0\ntransformers>=4.50", "ask the command", "Importing"),
        ("peft==0.14.0\ntransformers==99.0.0", "ask the command", "Importing"),
        ("File \"/app/main.py\", line 3, in <module>\nKeyError: 'index'", "Nothing recorded", "timm"),
        (INFINITY.replace("64", "32"), "mask-patch-new", "Nothing recorded"),
    ],
)
def test_the_box_answers_what_people_type(box, typed, shown, not_shown):
    answer = box.evaluate("text => answerTo(text, crosspinData).map(card => card.textContent).join()", typed)
    assert shown in answer
    assert not_shown not in answer


def test_the_box_gives_the_commands_verdict_and_first_fix(box, folder):
    questions = Questions(seed=0)
    texts = [questions.draw() for _ in range(int(os.environ.get("CROSSPIN_TEST_QUESTIONS", "200")))]
    answers = list(zip(texts, box.evaluate(ASK_THE_BOX, texts), map(ask_the_commands, texts), strict=True))
    assert [(text, shown, said) for text, shown, said in answers if shown and shown != said] == []
    answered, by_command = sum(bool(shown) for _, shown, _ in answers), sum(bool(said) for *_, said in answers)
    print(f"The commands answer {by_command} of {len(texts)}, and the box {answered}.")
    assert answered >= 0.95 * by_command > 0.75 * len(texts)


def test_a_freeze_and_its_traceback_give_one_command(visit, site):
    error = "ImportError: cannot import name 'cached_download' from 'huggingface_hub'"
    answer = ask(visit(site), f"diffusers==0.28.2\ntransformers==4.57.1\nhuggingface-hub==0.36.2\n{error}")
    expect(answer.locator(".command")).to_have_count(1)
    expect(answer.locator(".command")).to_contain_text("huggingface-hub==0.36.2")


def test_the_box_says_that_it_is_loading(visit, site):
    page, held = visit(site), []
    page.route("**/answers.js", lambda route: held.append(route))
    expect(ask(page, "whisper")).to_contain_text("Loading")


def test_the_front_page_has_the_picture_the_date_and_sets_that_work(visit, site):
    page = visit(site, java_script_enabled=False)
    assert page.locator(".picture img").evaluate("picture => picture.naturalWidth") > 500
    for text in (r"releases up to 20\d\d-", "infinite", r"Stable Diffusion to Core ML\s+pip install transformers=="):
        expect(page.locator("main")).to_contain_text(re.compile(text))


def test_a_square_shows_the_plain_outcome_first_and_a_hub_can_be_chosen(visit, site):
    page = visit(site + MAIN)
    expect(page.locator("#tf435-diffusers029")).to_have_class("cell m-non-finite m-patch")
    expect(page.locator("#tf444-diffusers028")).to_have_class("cell m-import-error m-patch m-older")
    for release, classes in [
        ("0.25.2", "m-non-finite m-patch"),
        ("0.24.7", "m-non-finite m-patch m-inferred"),
        ("0.30.2", "m-import-error m-inferred"),
        ("0.19.4", "m-conflict m-inferred"),
    ]:
        page.select_option("[name=release]", release)
        expect(page.locator("#tf444-diffusers028")).to_have_class(f"cell {classes}")
    expect(page.locator(".legend")).to_contain_text("inferred (")


@pytest.mark.parametrize("path", [MAIN, "exports.html", "pairs/pair-peft-transformers-linux-x86_64.html"])
def test_each_mark_is_a_link_and_a_row_of_the_pages_download(built, path):
    text = (built / path).read_text(encoding="utf-8")
    labels = re.findall(r'class="cell [^>]*href="[^>]*(?:title|aria-label)="[^"]*?: ([^"]+)"', text)
    (download,) = re.findall(r'href="(?:\.\./)?(data/[^"]+\.csv)"', text)
    with (built / download).open(newline="", encoding="utf-8") as file:
        assert sorted(row["mark"] for row in csv.DictReader(file)) == sorted(labels) != []


def test_each_range_of_an_architecture_has_its_own_pins_and_workaround(visit, site):
    releases = visit(site + "architectures/whisper.html").locator("#coreml-trace .release")
    assert releases.filter(has_text="5.4.0 to 5.8.1, torch 2.7.1").filter(has_text="5.5.4, 5.6.2").count() == 1
    for text in releases.all_text_contents():
        assert f"transformers=={re.search(r'([0-9.]+), torch', text)[1]}" in text
        assert ("works with a patch" in text) == ("It needs the workaround" in text)


def test_every_error_page_has_a_fix_or_says_so_and_links_to_its_runs(built):
    for path in (built / "errors").iterdir():
        for cause in path.read_text(encoding="utf-8").split("<h2>Fix</h2>")[1:]:
            assert 'class="command"' in cause.partition("<h2>Cause</h2>")[0], path.name
            assert 'href="../cells/' in cause


def test_changes_has_a_patch_that_stopped_working_with_its_error(visit, site):
    loss = visit(site + "changes.html").locator("details", has_text="used to pass with a patch. Now").first
    loss.locator("summary").click()
    expect(loss).to_contain_text("culprit")
    expect(loss.locator("li a").first).to_be_visible()


def test_on_a_phone_a_command_has_the_whole_width_and_the_focus_stays_in_sight(visit, site):
    assert visit(site, **PHONE).locator(".command pre").first.bounding_box()["width"] > 300
    page = visit(site + "exports.html", **PHONE)
    page.locator(".scroller").first.evaluate("grid => { grid.scrollIntoView(); grid.scrollTo(9999, 9999); }")
    expect(page.get_by_role("columnheader", name="Architecture").first).to_be_in_viewport(ratio=0.9)
    page = visit(site + MAIN, **PHONE)
    page.locator("#tf527-diffusers043").focus()
    on_top = "() => { const box = document.activeElement.getBoundingClientRect(); return document.activeElement === "
    on_top += "document.elementFromPoint(box.x + 3, box.y + 3); }"
    for key in ["ArrowLeft"] * 12 + ["ArrowUp"] * 2:
        page.keyboard.press(key)
        assert page.evaluate(on_top)


def test_a_laptop_shows_the_whole_grid_and_what_the_recommended_set_fails(visit, site):
    page = visit(site + MAIN, viewport={"width": 1280, "height": 720})
    squares = page.locator(".heatmap a").count()
    assert page.locator(".scroller").evaluate("grid => grid.scrollWidth <= grid.clientWidth")
    for text in (f"{squares:,} of them form the grid", "Known to fail even so", "coreml-clip-eager: "):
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
    expect(page.locator("main")).to_contain_text("It resolves with 0.23.5 to 0.36.2, and works with 0.23.5 to 0.36.2")
    page.locator("#back").click()
    expect(page.locator("#tf435-diffusers029")).to_have_class("cell m-non-finite")


def test_filters_keep_the_pairs_that_need_an_older_hub(visit, site):
    page = visit(site + MAIN)
    page.select_option("[name=probe]", "coreml-unet")
    page.reload()
    expect(page.locator("#tf435-diffusers029")).to_have_text("✓")
    expect(page.locator("#tf444-diffusers028")).to_have_class("cell m-import-error m-older")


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
    del pages["manual/404.html"]  # its links start at the server's root
    files = {path.relative_to(built).as_posix() for path in built.rglob("*")}
    anchors = functools.cache(lambda name: set(re.findall(r' id="([^"]+)"', pages[name])))
    broken = set()
    for name, text in pages.items():
        for url in (
            urlsplit(html.unescape(each)) for each in set(re.findall(r'<\w[^<>]* (?:href|src)="([^"]+)"', text))
        ):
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
