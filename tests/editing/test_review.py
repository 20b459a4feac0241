"""`jaxvos review`, in headless Chromium and over plain HTTP."""

import http.client
import json
import threading
import urllib.parse

import pytest
from playwright.sync_api import expect

import jaxvos
from jaxvos.cli.main import main
from jaxvos.editing import masking
from jaxvos.errors import UsageError
from jaxvos.review import serve
from tests.editing import scenes
from tests.fakes import Bright, files, save, square

expect.set_options(timeout=30_000)  # The first click compiles the painter.


@pytest.fixture
def out(tmp_path):
    return scenes.make(tmp_path)


@pytest.fixture
def calls(monkeypatch):
    return scenes.use_blobs(monkeypatch)


@pytest.fixture
def address(out, calls):
    with serve(out, config=scenes.CONFIG) as server:
        yield server.address


def click(page, x, y):
    """Clicks a pixel of the frame, once the page is ready for it."""
    expect(page.locator("#busy")).to_be_hidden()
    scale = page.locator("#stage").bounding_box()["width"] / 192
    page.locator("#stage").click(position={"x": (x + 0.5) * scale, "y": (y + 0.5) * scale})


def press(page, button, said):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("status")).to_contain_text(said)


def test_a_whole_correction_shows_in_an_export(page, address, out, calls, tmp_path):
    page.goto(address)
    expect(page.locator("article .pictured")).to_contain_text(["ball", "cat", "dog", scenes.REASON])
    page.get_by_role("button", name="ball 3").click()
    press(page, "Delete", "Deleted ball 3")
    click(page, 86, 28)
    page.get_by_label("Class", exact=True).fill("<i>lynx")
    press(page, "Rename", "Renamed cat 2 to <i>lynx")
    click(page, 26, 28)
    press(page, "Merge into", "Merged dog 1 into <i>lynx 2")
    press(page, "Undo", "Undone: Merged")
    assert calls == []

    press(page, "Bring back", "Added bird 3")
    expect(page.locator("#busy")).to_be_hidden()
    expect(page.get_by_role("button", name="Bring back")).to_have_count(0)
    page.get_by_label("Next frame").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#position")).to_have_text("frame 2")
    click(page, 148, 28)
    expect(page.get_by_alt_text("The new mask")).to_be_visible()
    click(page, 88, 96)  # Outside the mask, which adds to it; and then inside, which takes away.
    click(page, 90, 98)
    expect(page.locator("#marks .point")).to_have_count(3)
    page.get_by_role("button", name="Cancel").click()
    click(page, 148, 28)
    expect(page.get_by_label("New object's class")).to_be_focused()
    page.keyboard.type("apple")
    press(page, "Add", "Added apple 4")
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#totals")).to_have_text("4 objects in 1 video")
    expect(page.locator("video")).to_have_js_property("videoWidth", 192)

    assert main(["export", str(out), "--format=coco", f"--to={tmp_path}/a.json"]) == 0
    coco = json.loads((tmp_path / "a.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    last = [a for a in coco["annotations"] if a["image_id"] == coco["images"][-1]["id"]]
    corners = {names[a["category_id"]]: a["bbox"][:2] for a in last}
    expected = {"dog": (17, 12), "<i>lynx": (77, 12), "apple": (137, 12), "bird": (77, 80)}
    assert corners == {name: pytest.approx(xy, abs=2) for name, xy in expected.items()}
    scenes.check_agreement(out)


def test_long_work_shows_progress_and_can_be_stopped(page, address, out, monkeypatch):
    def endless(*arguments):
        while not threading.Event().wait(0.02):
            arguments[-1](0.5)

    monkeypatch.setattr(masking, "propagate", endless)
    before = files(out)
    page.goto(address)
    page.get_by_role("button", name="Correct").click()
    press(page, "Bring back", "Tracking")
    expect(page.get_by_label("Progress")).to_have_js_property("value", 0.5)
    press(page, "Stop", "nothing has changed")
    assert files(out) == before

    page.get_by_role("dialog").get_by_role("button", name="dog 1").click()
    jaxvos.Editor(out, "a", progress=False).delete(1)
    press(page, "Delete", "changed elsewhere")
    expect(page.locator("#lists .pictured")).to_contain_text(["ball 2", "cat 1", "bird"])


def request(address, path, method="GET", **headers):
    """Returns the status and body. The path is sent as it is."""
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(address).netloc)
    body = json.dumps({"id": 1}) if method == "POST" else None
    connection.request(method, path, body, {"Content-Type": "application/json", **headers})
    with connection.getresponse() as response:
        return response.status, response.read()


def test_it_refuses_no_token_other_origins_and_hosts_and_paths_outside(address, out, tmp_path):
    parts, before = urllib.parse.urlsplit(address), files(out)
    home, version = parts.path, jaxvos.Editor(out, "a").version
    assert parts.hostname == "127.0.0.1"
    assert request(address, f"{home}tracks/a.json") == (200, before["tracks/a.json"])
    assert b'href="00007.png"' in request(address, f"{home}masks/a/")[1]

    delete = f"api/edit/delete/{version}?video=a"
    for method, path in ("GET", ""), ("GET", "tracks/a.json"), ("POST", delete):
        for start in "/", "/wrong/", "/%C3%A9/", f"{home[:-2]}/":
            assert request(address, start + path, method)[0] == 403
        for origin in "null", "http://example.com", f"http://127.0.0.1:{parts.port + 1}":
            assert request(address, home + path, method, Origin=origin)[0] == 403
        assert request(address, home + path, method, Host=f"example.com:{parts.port}")[0] == 400
    assert files(out) == before

    (out / "link").symlink_to(tmp_path)
    outside = "../a.mp4", "..%2Fa.mp4", "masks/../../a.mp4", "link/a.mp4", "link/", "a%00"
    for path in *outside, f"%2F{tmp_path}/a.mp4", ".jaxvos/", "masks/../.jaxvos/lock":
        assert request(address, home + path)[0] in (308, 404)
    assert request(address, f"{home}api/frame/0?video=../a")[0] == 400
    assert request(address, home + delete, "POST", Origin=f"http://{parts.netloc}")[0] == 202


def test_any_name_opens_and_a_video_that_has_moved_is_told_of(page, tmp_path):
    path = save(tmp_path / "in/a&b #?%+ é\udcff.mp4", square())
    jaxvos.segment(path, recipe=Bright(), out=tmp_path / "out", progress=False)
    path.parent.rename(tmp_path / "moved")
    for source in None, tmp_path / "moved":
        with serve(tmp_path / "out", source=source) as server:
            page.goto(server.address)
            page.get_by_role("button", name="Correct").click()
            if source:
                expect(page.locator("#frame")).to_have_js_property("naturalWidth", 64)
            else:
                expect(page.get_by_role("status")).to_contain_text("--source")


def test_a_port_in_use_is_refused(address, out):
    port = urllib.parse.urlsplit(address).port
    with pytest.raises(UsageError, match=f"cannot listen on port {port}"), serve(out, port=port):
        pass
