"""Runs the manual.

Each fenced block of `sh` or `python` runs in a folder that has `footage/` and `truth/`, in order
within its page. A comment `<!-- needs: what -->` before a block says why it cannot; then its
syntax, flags and config fields are still checked.
"""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from jaxvos import configs, demo
from jaxvos.cli import edit, segment
from jaxvos.cli.main import COMMANDS, main
from jaxvos.io import write_mask
from tests.fakes import save

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- needs: (.+?) -->\n)?```(sh|python)\n((?s:.*?))```")
# wang2017 runs VGG-16 on every proposal. `test_j_holds` runs it with all of them.
FEWER_PROPOSALS = {
    "interval": 1.0,
    "proposals.grid": (4, 2),
    "scoring.limit": 2,
    "scoring.spare": 2,
    "selection.samples": 1,
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"(docs/{p.name})" not in PAGES[0].read_text()] == []


@pytest.fixture
def fewer_proposals(monkeypatch):
    read = configs._read

    def smaller(name):
        config = read(name)
        config.update_from_flattened_dict(FEWER_PROPOSALS if name == "wang2017" else {})
        return config

    monkeypatch.setattr(configs, "_read", smaller)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in edit, segment:
        monkeypatch.setattr(command, "keep_compiled_programs", lambda: None)
    clips = demo.clips
    monkeypatch.setattr(demo, "clips", lambda frames=2: clips(frames))
    save(tmp_path / "footage/cat.mp4", clips(3)["cat"][:, :, :450])
    for frame in range(3):
        write_mask(f"truth/cat/{frame:05d}.png", np.ones((300, 450), bool), objects=1)
    Path("tags.csv").write_text("video,tag\ncat,cat\n")


def check_command(words):
    call = COMMANDS[words[1]].parse(words[2:])
    if words[1] == "segment":
        configs.load(call.flags.config, call.overrides)


@each_page
@pytest.mark.usefixtures("workspace", "remembering_networks", "fewer_proposals")
def test_the_samples_run_and_print_what_they_say(page, capsys):
    names = {}
    for needs, language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            code = compile(text, page.name, "exec")
            if not needs:
                exec(code, names)
                printed = capsys.readouterr().out.splitlines()
                assert set(re.findall(r"^print\(.*\)  # (.*)", text, re.MULTILINE)) <= set(printed)
            continue
        for line in text.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            if words and not needs:
                assert words[0] == "jaxvos"
                assert main(words[1:]) == 0, line
            elif words[:1] == ["jaxvos"]:
                check_command(words)
