import cv2
import numpy as np
import skimage.data

from jaxvos.io import write_mask
from tools.benchmark import Timing, table
from tools.peer import Peer, Target


def test_the_peer_masks_a_target_from_its_first_frame_on():
    frames = np.stack([cv2.resize(skimage.data.astronaut(), (320, 256))] * 3)
    masks = np.stack(list(Peer("float32", 256).segment(frames, [Target(1, (12, 8, 230, 255))])))
    assert masks[:, 64, 140].tolist() == [0, 1, 1]  # Her face.
    assert not masks[:, :128, 240:].any()


def test_the_table_gives_speed_as_a_multiple_of_the_peers(tmp_path):
    for run, columns in {"truth": 8, "ours/masks": 6, "peer/masks": 4}.items():
        for frame in range(3):
            mask = np.tile(np.arange(16) < columns, (16, 1))
            write_mask(tmp_path / f"{run}/a/{frame}.png", mask, objects=1)
    ours = Timing("default", tmp_path / "ours", 600, 100, 1.5e9)
    peer = Timing("peer", tmp_path / "peer", 3, 12, None)
    *_, first, second = table([ours, peer], tmp_path / "truth", ["a"]).splitlines()
    assert first.startswith("| default | 1 | 600 | 100 | 6.00 | 24.0 | 1.50 | 0.750 |")
    assert second.startswith("| peer | 1 | 3 | 12 | 0.25 | 1.0 |  | 0.500 |")
