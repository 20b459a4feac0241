import hashlib

import huggingface_hub
import pytest

from jaxvos.errors import WeightsError
from jaxvos.models import hub

WEIGHTS = hub.Published("someone/net", hashlib.sha256(b"weights").hexdigest())


@pytest.fixture
def local(tmp_path, monkeypatch):
    monkeypatch.setitem(hub._PINS, WEIGHTS.repo, ("a" * 40, WEIGHTS.sha256))
    (tmp_path / "net").mkdir()
    return tmp_path / "net/model.safetensors"


def test_a_local_folder_is_used_without_the_network(tmp_path, local, monkeypatch):
    local.write_bytes(b"weights")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert hub.fetch(WEIGHTS, tmp_path) == local
    monkeypatch.setenv("JAXVOS_WEIGHTS", str(tmp_path))
    assert hub.fetch(WEIGHTS) == local


def test_a_damaged_file_is_refused(tmp_path, local):
    local.write_bytes(b"weig")
    with pytest.raises(WeightsError, match="SHA-256 differs"):
        hub.fetch(WEIGHTS, tmp_path)


def test_a_later_commit_upstream_does_not_break_a_new_install(tmp_path, local, monkeypatch):
    def download(repo, name, revision="main"):
        (tmp_path / revision).write_bytes(b"weights" if revision == "a" * 40 else b"retrained")
        return str(tmp_path / revision)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert hub.fetch(WEIGHTS, tmp_path).read_bytes() == b"weights"
    # Nor does another program's download of it into the shared cache.
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", download)
    assert hub.fetch(WEIGHTS, tmp_path).read_bytes() == b"weights"


def test_a_second_file_is_found_and_checked_by_its_own_hash(tmp_path, local):
    words = WEIGHTS._replace(file="tokenizer.json", sha256=hashlib.sha256(b"words").hexdigest())
    path = local.with_name(words.file)
    path.write_bytes(b"words")
    assert hub.fetch(words, tmp_path) == path
    path.write_bytes(b"weights")
    with pytest.raises(WeightsError, match=r"SHA-256 differs.*/tokenizer\.json as"):
        hub.fetch(words, tmp_path)
