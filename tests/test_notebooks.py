"""Runs each notebook from top to bottom, and reads what it printed."""

import importlib.util
import re
from pathlib import Path
from types import SimpleNamespace

import nbclient
import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

FOLDER = Path(__file__).parents[1] / "colab"


@pytest.fixture
def run(tmp_path):
    def outputs(name):
        notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)
        nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
        shown = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        assert any("image/png" in output.get("data", ()) for output in shown)
        text = "".join(o.get("text") or o.get("data", {}).get("text/html", "") for o in shown)
        assert re.search(r"Running on \d+ × \w+", text)
        return text

    return outputs


def test_each_notebook_has_a_test_and_no_stored_output():
    paths = sorted(FOLDER.glob("*.ipynb"))
    assert [path.stem for path in paths] == ["1_segment", "2_papers", "3_kernels"]
    assert not any(cell.get("outputs") for path in paths for cell in nbformat.read(path, 4).cells)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
@pytest.mark.parametrize(
    ("plugin", "wanted"),
    [("jax_cuda12_plugin", "jax[cuda12]"), ("libtpu", "jax[tpu]"), ("", "jax")],
)
def test_the_accelerators_plugin_is_upgraded_with_jax(path, plugin, wanted, monkeypatch):
    cell = nbformat.read(path, 4).cells[0].source.replace('SOURCE = ""', 'SOURCE = "a.whl"')
    code, lines = TransformerManager().transform_cell(cell), []
    shell = SimpleNamespace(run_line_magic=lambda magic, line: lines.append(line.format(**names)))
    names = {"get_ipython": lambda: shell}
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name == plugin)
    exec(code, names)
    assert lines == [f'install --quiet "a.whl" "{wanted}" matplotlib']


def test_segmenting(run, tmp_path):
    printed = run("1_segment")
    captions = re.findall("<figcaption>(.*?)<", printed)
    assert captions[:3] == ["astronaut: person", "cat: cat", "motorcycle: motorcycle"]
    assert captions[3:] == ["astronaut: person, helmet"]
    exported = (tmp_path / "annotations.json").read_text()
    assert all(f'"{name}"' in exported for name in ("motorcycle", "helmet"))


@pytest.mark.usefixtures("quick_compiles")
def test_the_papers(run):
    shares = [int(share) for share in re.findall(r"(\d+)% of the pixels", run("2_papers"))]
    assert len(shares) == 6
    assert all(15 < share < 35 for share in shares)  # The cat's picture fills 25% and 29%.


@pytest.mark.usefixtures("quick_compiles")
def test_the_kernels(run):
    printed = run("3_kernels")
    assert "picks: [2 3 5]" in printed
    assert "shards: [(8, 3), (8, 3), (8, 3), (8, 3)]" in printed
    before, after = map(float, re.findall(r"IoU \w+: (\S+)", printed))
    assert after > before + 0.2
