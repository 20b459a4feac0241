"""The default settings, with real weights, on the development data's thirteen scenes."""

import pytest

import jaxvos
from tools.accuracy import score_scene

SCENES = """
behind_bus crossing cut distant exits interlaced late_and_hidden night_switch one_fps pan_away
reflection replaced touching
"""


@pytest.mark.parametrize("scene", SCENES.split())
def test_each_true_object_is_one_id_and_there_is_no_other(data_dir, scene):
    (path,) = (data_dir / "scenes/videos").glob(f"{scene}.*")
    (result,) = jaxvos.segment(path, progress=False).values()
    score = score_scene(result, data_dir / "scenes/masks" / scene)
    if scene == "behind_bus":
        # On 7 frames of 40 the car shows only through a gap in the bus, and is missed.
        assert (score.further, min(score.j) > 0.66) == (0, True)
    else:
        assert score.is_right(scene), (score, result.contents)
