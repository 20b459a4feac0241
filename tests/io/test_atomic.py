import json

import pytest

from jaxvos.io import atomic_path, write_json


def test_json_keeps_any_file_name(tmp_path):
    data = {"names": ["猫", "caf\udce9"]}
    write_json(tmp_path / "new" / "a.json", data)
    assert json.loads((tmp_path / "new" / "a.json").read_bytes().decode()) == data


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def interrupted():
        with atomic_path(tmp_path / "a") as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
