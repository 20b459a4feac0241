"""The report in headless Chromium, opened from disk."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import jaxvos
from jaxvos import report
from jaxvos.io import ArrayVideo
from jaxvos.results import Results
from tests.fakes import Bright, Given, correct, save, square

MARKUP = "</script><img src=x onerror=document.title=1> #?%20 $DATA é"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "<b>bad.mp4").touch()
    late = square(20)
    late[:4] = late[8:12] = 0
    named = {MARKUP: late, "dog": square(), "dark": square() // 2}
    videos = [folder, *(ArrayVideo(video, name) for name, video in named.items())]
    options = {"recipe": Bright(), "tags": {"dog": "dog"}, "progress": False}
    return folder / "out", jaxvos.segment(videos, out=folder / "out", **options)


def test_it_shows_overlays_objects_what_was_left_out_and_failures(page, run):
    page.goto((run[0] / "index.html").as_uri())
    expect(page.locator("h2")).to_have_text([MARKUP, "dog", "dark"])
    expect(page.locator("#failures td").first).to_have_text("<b>bad")
    expect(page.locator("#failures")).to_contain_text("the file is empty")
    assert (page.title(), page.locator("[onerror], b").count()) == ("jaxvos results", 0)

    first, _, dark = page.locator("article").all()
    expect(first.locator("td")).to_contain_text(["cat 1", "0.90"])
    expect(first.locator("video")).to_have_js_property("videoWidth", 64)
    dark.locator("summary").click()
    expect(dark.locator("td")).to_contain_text(["adds too little", "0:00.0 – 0:00.1"])
    for article in first, dark:
        expect(article.locator("img")).to_have_js_property("naturalWidth", 144)
    expect(page.get_by_role("link", name="objects.csv")).to_have_attribute("href", "objects.csv")
    first.get_by_role("link", name="masks").click()
    expect(page.get_by_role("link", name="00019.png")).to_be_visible()


def test_each_visit_has_a_span_that_plays_no_further(page, run):
    page.goto((run[0] / "index.html").as_uri())
    first = page.locator("article").first
    expect(first.get_by_title("Play")).to_have_text(["0:00.2 – 0:00.3", "0:00.5 – 0:00.8"])
    first.get_by_title("Play").first.click()
    expect(first.locator("video")).to_have_js_property("paused", True)
    seconds = first.locator("video").evaluate("v => [v.played.start(0), v.currentTime]")
    assert seconds == pytest.approx([4 / 24, 7 / 24], abs=0.01)


def test_back_and_reload_keep_the_filter_and_the_list_in_step(page, run):
    page.goto((run[0] / "index.html").as_uri())
    for label, names in {"dog (1)": ["dog"], "Empty (1)": ["dark"], "cat (1)": [MARKUP]}.items():
        page.get_by_label("Show").select_option(label=label)
        expect(page.locator("h2")).to_have_text(names)
    page.get_by_role("link", name="tracks").click()
    for move, label, name in (
        (page.go_back, "cat (1)", MARKUP),
        (page.go_back, "Empty (1)", "dark"),
        (page.reload, "Empty (1)", "dark"),
    ):
        move()
        expect(page.locator("h2")).to_have_text([name])
        expect(page.locator("option:checked")).to_have_text(label)


@pytest.fixture
def crowded(page, tmp_path):
    """A report of 30 videos with long names, each with two classes."""
    ids = np.repeat([[[1, 2]]], 4, axis=0).repeat(48, axis=1).repeat(32, axis=2)
    recipe = Given(ids, ["dog", "unbroken" * 9])
    (result,) = jaxvos.segment(square(), recipe=recipe, progress=False).values()
    videos = {f"Café_Nord/CAM-{i:02d}{'x' * 60}": result for i in range(30)}
    report.write_page(tmp_path / "index.html", Results(videos, {"y" * 90: "z" * 90}, {}), ())
    page.goto((tmp_path / "index.html").as_uri())
    return page


def test_search_is_lenient_and_the_class_filter_says_what_it_hides(crowded):
    crowded.get_by_label("Name").fill(" cam07 cafe-nord")
    crowded.get_by_label("Show").select_option(label="dog (30)")
    expect(crowded.locator("h2")).to_have_text([re.compile("CAM-07")])
    expect(crowded.locator("article")).to_contain_text("The filter hides 1 other object.")
    crowded.get_by_role("button", name="Show all").click()
    expect(crowded.locator("article .pictured")).to_have_count(2)


def test_it_fits_320_pixels_and_the_focus_stays_clear_of_the_bar(crowded):
    crowded.set_viewport_size({"width": 800, "height": 500})
    crowded.get_by_role("link", name="tracks").last.focus()
    for _ in range(16):
        crowded.keyboard.press("Shift+Tab")
        bar, focus = crowded.locator("nav").bounding_box(), crowded.locator(":focus").bounding_box()
        assert focus["y"] >= bar["y"] + bar["height"]
    crowded.set_viewport_size({"width": 320, "height": 600})
    overflows = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert crowded.locator("html, .scroll").evaluate_all(overflows) == 0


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
