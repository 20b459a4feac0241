"""The report in headless Chromium, opened from disk."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import jaxvos
from jaxvos import report
from jaxvos.io import ArrayVideo
from jaxvos.results import Results
from tests.fakes import Bright, correct, save, square

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

MARKUP = "</script><img src=x onerror=document.title=1> #?%20 $DATA é"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Fails its test on a script error, or a request that leaves the disk."""
    context, faults = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "<b>bad.mp4").touch()
    late = square(20)
    late[:12] = 0
    named = {MARKUP: late, "dog": square(), "dark": square() // 2}
    videos = [folder, *(ArrayVideo(video, name) for name, video in named.items())]
    options = {"recipe": Bright(), "tags": {"dog": "dog"}, "progress": False}
    return folder / "out", jaxvos.segment(videos, out=folder / "out", **options)


def test_it_shows_overlays_objects_tracklets_and_failures(page, run):
    page.goto((run[0] / "index.html").as_uri())
    expect(page.locator("h2")).to_have_text([MARKUP, "dog", "dark"])
    expect(page.locator("#failures td").first).to_have_text("<b>bad")
    expect(page.locator("#failures")).to_contain_text("the file is empty")
    assert (page.title(), page.locator("img, b").count()) == ("jaxvos results", 0)

    first, _, dark = page.locator("article").all()
    expect(first.locator("table").first.locator("td")).to_have_text(
        ["cat 1", "0.90", "0:00.5 – 0:00.8"]
    )
    expect(first.locator("video")).to_have_js_property("videoWidth", 64)
    first.get_by_title("Play from here").first.click()
    expect(first.locator("video")).to_have_js_property("ended", True)
    assert first.locator("video").evaluate("v => v.played.start(0)") == pytest.approx(0.5, abs=0.05)
    dark.locator("summary").click()
    expect(dark.locator("td")).to_have_text(["cat", "dropped", "-0.300", "0:00.0 – 0:00.1"])


def test_it_filters_by_class(page, run):
    page.goto((run[0] / "index.html").as_uri())
    for label, names in {"dog (1)": ["dog"], "Empty (1)": ["dark"], "cat (1)": [MARKUP]}.items():
        page.get_by_label("Show").select_option(label=label)
        expect(page.locator("h2")).to_have_text(names)


def test_it_marks_damaged_and_edited_videos(page, tmp_path):
    data = save(tmp_path / "bad.mp4", square(20)).read_bytes()
    (tmp_path / "bad.mp4").write_bytes(data[:-100] + b"\xff" * 100)
    for _ in range(2):
        videos = [tmp_path / "bad.mp4", ArrayVideo(square(), "a"), square()]
        results = jaxvos.segment(videos, recipe=Bright(), out=tmp_path / "out", progress=False)
        correct(tmp_path / "out")
    page.goto((tmp_path / "out/index.html").as_uri())
    for label, name, text in (
        ("Damaged (1)", "bad", results.damage["bad"]),
        ("Edited (1)", "a", "Edited"),
    ):
        page.get_by_label("Show").select_option(label=label)
        expect(page.locator("h2")).to_have_text([name])
        expect(page.locator(".notice")).to_contain_text(text)


def test_a_thousand_videos_come_a_page_at_a_time(page, run, tmp_path):
    videos = {f"Clip {i}": run[1]["dog"] for i in range(1000)}
    report.write_page(tmp_path / "index.html", Results(videos, {}, {}), videos)
    page.goto((tmp_path / "index.html").as_uri())
    expect(page.locator("video")).to_have_count(24)
    expect(page.locator("#failures")).to_be_hidden()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#range")).to_have_text("25–48 of 1000")
    page.get_by_label("Name").fill("clip 999")
    expect(page.locator("h2")).to_have_text(["Clip 999"])
