import pytest
from ml_collections import ConfigDict

from jaxvos import configs, training
from jaxvos.errors import UsageError
from jaxvos.recipes import registry
from tools import experiments


@pytest.mark.parametrize("name", configs.NAMED)
def test_each_named_config_makes_its_recipe(name):
    assert type(registry.build(configs.load(name))).__name__.lower() == configs.load(name).recipe


@pytest.mark.parametrize("path", sorted(experiments.FOLDER.glob("*_*.py")), ids=lambda p: p.stem)
def test_each_experiment_is_valid_and_differs_from_its_preset(path):
    config = configs.load(path)
    if "recipe" in config:
        registry.build(config)
        assert config != configs.load(config.recipe)
    else:
        training.config.check(config)
        assert config != training.get_config()


def test_overrides_take_each_fields_type():
    typed = {"precision": "float32", "scan.interval": "1", "select.alike": "0.5,0.9"}
    config = configs.load("default", typed)
    assert (config.precision, config.scan.interval) == ("float32", 1.0)
    assert config.select.alike == (0.5, 0.9)
    assert configs.load("tsai2016", {"tracking": "FALSE"}).tracking is False


def test_a_file_is_read_and_given_settings_are_copied(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from jaxvos import configs\n"
        "def get_config():\n    return configs.load('default', {'track.side': '640'})\n"
    )
    mine = configs.load(tmp_path / "mine.py")
    assert configs.load(mine, {"track.side": "320"}).track.side == 320
    assert mine.track.side == 640


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("defualt", {}, "not a file, nor one of"),
        (__file__, {}, "get_config"),
        ("default", {"track.sid": "1"}, "nearest: track.side"),
        ("default", {"track.side": "big"}, "like 384"),
        ("default", {"track.side": "1.5"}, "like 384"),
        ("default", {"track.side": "500"}, "multiple of 32"),
        ("default", {"scan.interval": "1e999"}, "finite"),
        ("default", {"track.side": "None"}, "numeric"),
        ("default", {"select.alike": "'a','b'"}, "numeric"),
        ("default", {"precision": "half"}, "auto, float32 or bfloat16"),
        (ConfigDict({"recipe": "default"}), {}, "lacks the field link.alike"),
        (ConfigDict({**configs.load(), "sid": 3}), {}, "unknown field sid"),
        ("default", {"recipe": "magic"}, "does not have"),
    ],
)
def test_wrong_settings_are_explained(name, overrides, message):
    with pytest.raises(UsageError, match=message):
        registry.build(configs.load(name, overrides))
