import re
import sys

import pytest

from jaxvos.runner import progress


def run(capsys):
    bar = progress.Bar("segment", {"a": 100}, "frame", True)
    for done in range(1, 101):
        bar.report("a", (done + 0.5) / 100)
    bar.close()
    return capsys.readouterr().err


@pytest.mark.parametrize(("seconds", "counts"), [(1e9, [0, 100]), (0, [*range(101), 100])])
def test_a_log_gets_a_plain_line_now_and_then(capsys, monkeypatch, seconds, counts):
    monkeypatch.setattr(progress, "LINE_SECONDS", seconds)
    *lines, rest = run(capsys).split("\n")
    found = [re.fullmatch(r"segment +\d+%  (\d+)/100 frames  \[[\d:<?]+\]", x) for x in lines]
    assert ([int(match[1]) for match in found], rest) == (counts, "")


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "\rsegment : 100%|" in run(capsys)
