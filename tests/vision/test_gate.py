import cv2
import numpy as np
import pytest
import skimage.data

from jaxvos.vision.gate import Gate

RATE = 10
SCENE = cv2.resize(skimage.data.camera(), (576, 320), interpolation=cv2.INTER_AREA) * 0.7 + 20


def stillness(draw, frames=60, noise=3):
    """Whether each frame is still. `draw` changes a float copy of the scene."""
    rng, gate, flags = np.random.default_rng(0), None, []
    for t in range(frames):
        image = SCENE.astype(np.float32)
        draw(image, t, rng)
        image += noise * rng.standard_normal(image.shape, np.float32)
        image = image.clip(0, 255).astype(np.uint8)
        gate = gate.after(image, t / RATE) if gate else Gate.of(image, 0.0)
        flags.append(gate.is_still)
    return np.array(flags)


def nothing(image, t, rng):
    pass


def flicker(image, t, rng):
    image *= 1 + 0.08 * np.sin(2.0 * t)


def rain(image, t, rng):
    for x, y in rng.integers(0, (576, 320), (200, 2)).tolist():
        cv2.line(image, (x, y), (x + 3, y + 14), 220, 1)


def clock(image, t, rng):
    text = f"23:59:{t // RATE:02d}.{t % RATE}"
    image[4:30, 380:570] = cv2.putText(np.zeros((26, 190), np.uint8), text, (5, 21), 0, 0.8, 255, 2)


@pytest.mark.parametrize("draw", [nothing, flicker, rain])
def test_what_is_no_object_is_no_change(draw):
    assert stillness(draw, 40)[12:].all()


def test_a_clock_is_no_change_once_its_digits_have_been_seen():
    assert stillness(clock, 140)[110:].all()


def test_a_slow_animal_at_the_bottom_is_not_taken_for_a_clock():
    def draw(image, t, rng):
        x = round(20 + 0.3 * t)
        image[300:312, x : x + 12] += 60

    flags = stillness(draw, 140)
    assert not any(flags[t : t + 14].all() for t in range(126))


@pytest.mark.parametrize("weather", [nothing, flicker, clock])
@pytest.mark.parametrize(("side", "speed"), [(4, 1), (4, 9), (12, 0.4)])
def test_a_small_or_slow_animal_is_change(weather, side, speed):
    def draw(image, t, rng):
        weather(image, t, rng)
        x = round(20 + speed * t)
        image[60 : 60 + side, x : x + side] -= 40

    assert not stillness(draw, 50).any()


def test_an_animal_in_the_rain_is_change():
    def draw(image, t, rng):
        image[60:72, 20 + 2 * t : 32 + 2 * t] -= 40
        rain(image, t, rng)

    assert not stillness(draw, 30).any()


def test_the_gate_opens_on_the_very_frame_of_an_arrival_and_closes_when_it_stands():
    def draw(image, t, rng):
        image[100:140, 200:220] += 60 * (t >= 20)

    flags = stillness(draw, 40)
    assert flags[10:20].all()
    assert not flags[20:25].any()
    assert flags[30:].all()


def test_a_slow_pan_and_a_change_of_light_are_change():
    def pan(image, t, rng):
        image[:] = cv2.warpAffine(image, np.array([[1, 0, 0.2 * t], [0, 1, 0]]), (576, 320))

    def dusk(image, t, rng):
        image *= 0.5 if t >= 15 else 1

    assert not stillness(pan, 30).any()
    assert stillness(dusk, 20)[14:16].tolist() == [True, False]
