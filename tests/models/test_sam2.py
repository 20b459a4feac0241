"""SAM 2 against transformers' `Sam2VideoModel`, with the published weights."""

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import skimage.data
import torch
import transformers
from safetensors.numpy import load_file

from jaxvos.errors import UsageError, WeightsError
from jaxvos.models import hub, sam2
from jaxvos.models.sam2 import Sam2
from tests.models.oracle import assert_close, to_pixels, to_torch

SIZE = 256
# The astronaut and her helmet, as fractions of the first frame.
BOXES = np.array([[0.04, 0.03, 0.72, 0.99], [0.54, 0.67, 0.99, 0.99]], np.float32)

encode = jax.jit(Sam2.encode)
prompt = jax.jit(Sam2.prompt)
track = jax.jit(Sam2.track)
remember = jax.jit(Sam2.remember)


def make_clip(size, length=10):
    photo = skimage.data.astronaut()
    frames = []
    for t in range(length):
        motion = cv2.getRotationMatrix2D((256, 256), 1.5 * t, 1 - 0.015 * t)
        motion[:, 2] += (-3 * t, -4 * t)
        frames.append(cv2.resize(cv2.warpAffine(photo, motion, (512, 512)), (size, size)))
    return np.stack(frames).astype(np.float32) / 255


def make_oracle(size, name="tiny"):
    repo = sam2.PUBLISHED[name].repo
    config = transformers.Sam2VideoConfig.from_pretrained(repo)
    config.image_size = config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // s] * 2 for s in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [size // 16] * 2
    oracle = transformers.Sam2VideoModel(config)
    arrays = load_file(hub.fetch(sam2.PUBLISHED[name]))
    oracle.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    return oracle.eval().requires_grad_(False)


def mask_iou(a, b):
    a, b = np.asarray(a) > 0, np.asarray(b) > 0
    return (a & b).sum((-1, -2)) / (a | b).sum((-1, -2))


def follow(model, clip, **sizes):
    bank = sam2.empty_bank(len(BOXES), clip.shape[1:3], **sizes)
    logits = []
    for t, frame in enumerate(clip):
        features = encode(model, frame[None])
        found = track(model, features, bank) if t else prompt(model, features, BOXES * len(frame))
        write = sam2.push if t else sam2.anchor
        bank = write(bank, remember(model, features, found, prompted=not t))
        logits.append(found.blanked())
    return np.stack(logits)


def start_session(size, boxes):
    session = transformers.Sam2VideoInferenceSession(
        video_height=size, video_width=size, dtype=torch.float32
    )
    for index, box in enumerate(boxes):
        add_box(session, index, 0, box)
    return session


def add_box(session, index, frame, box):
    inputs = {
        "point_coords": torch.tensor(box).reshape(1, 1, 2, 2),
        "point_labels": torch.tensor([[[2, 3]]]),
    }
    session.add_point_inputs(session.obj_id_to_idx(index), frame, inputs)
    session.obj_with_new_inputs.append(index)


def follow_with_oracle(oracle, clip):
    session = start_session(clip.shape[1], BOXES * clip.shape[1])
    return np.stack([oracle(session, frame=frame).pred_masks[:, 0] for frame in to_pixels(clip)])


@pytest.fixture(scope="module")
def model():
    return sam2.load("tiny")


@pytest.fixture(scope="module")
def oracle():
    return make_oracle(SIZE)


@pytest.fixture(scope="module")
def clip():
    return make_clip(SIZE)


@pytest.fixture(scope="module")
def features(model, clip):
    return encode(model, clip[:1])


@pytest.fixture(scope="module")
def prediction(model, features):
    return prompt(model, features, BOXES * SIZE)


@pytest.fixture(scope="module")
def bank(model, features, prediction):
    memory = remember(model, features, prediction, prompted=True)
    return sam2.anchor(sam2.empty_bank(2, (SIZE, SIZE)), memory)


@pytest.fixture(scope="module")
def oracle_masks(oracle, clip):
    return follow_with_oracle(oracle, clip)


# Above 512, global attention is computed in chunks.
@pytest.mark.parametrize(("height", "width", "batch"), [(576, 576, 1), (224, 352, 2)])
def test_encoder_matches_stage_by_stage(model, oracle, height, width, batch):
    photos = [skimage.data.chelsea(), skimage.data.coffee()][:batch]
    images = np.stack([cv2.resize(p, (width, height)) for p in photos]).astype(np.float32) / 255
    stages, features = jax.jit(lambda m, x: (m.image_encoder.stages(x), m.encode(x)))(model, images)

    expected = oracle.vision_encoder.backbone(to_pixels(images)).intermediate_hidden_states
    for ours, theirs in zip(stages, expected, strict=True):
        assert_close(ours, theirs)
    (_, coarse, middle, fine), _ = oracle.vision_encoder.neck(expected)
    assert_close(to_torch(features.coarse), coarse)
    assert_close(to_torch(features.middle), oracle.mask_decoder.conv_s1(middle))
    assert_close(to_torch(features.fine), oracle.mask_decoder.conv_s0(fine))
    assert features.image_size == (height, width)
    np.testing.assert_array_equal(features.select(batch - 1).fine, features.fine[-1:])


def oracle_decode(oracle, features, **prompts):
    levels = [to_torch(level) for level in features]
    levels[-1] += oracle.no_memory_embedding.reshape(-1, 1, 1)
    return oracle._single_frame_forward(image_embeddings=levels, **prompts)


def assert_same_prediction(prediction, index, expected):
    assert_close(prediction.logits[index], expected.pred_masks[0, 0])
    assert_close(prediction.iou[index], expected.iou_scores.max())
    assert_close(prediction.presence[index], expected.object_score_logits.squeeze())
    assert_close(prediction.pointer[index], expected.object_pointer.squeeze())


def test_box_prompts_match(oracle, features, prediction):
    for index, box in enumerate(torch.tensor(BOXES * SIZE)):
        expected = oracle_decode(
            oracle, features, input_boxes=box[None, None], multimask_output=False
        )
        assert_same_prediction(prediction, index, expected)


def test_one_click_gives_three_matching_masks(model, oracle, features):
    points = sam2.Points(np.array([[[110.0, 60]], [[200, 215]]], np.float32), np.ones((2, 1), int))
    both = jax.jit(lambda m, f, p: (m.decode(f, points=p), m.prompt(f, points=p)))
    candidates, best = both(model, features, points)
    for index, xy in enumerate(torch.tensor(points.xy)):
        expected = oracle_decode(oracle, features, input_points=xy[None, None])
        assert_close(candidates.iou[index, 1:], expected.iou_scores[0, 0])
        assert_same_prediction(best, index, expected)


def test_a_box_with_clicks_and_a_mask_matches(model, oracle, features, prediction):
    box, logits = BOXES[:1] * SIZE, prediction.logits[:1]
    xy, labels = np.array([[[110, 60], [200, 215], [0, 0]]], np.float32), np.array([[1, 0, -1]])
    expected = oracle_decode(
        oracle,
        features,
        input_points=torch.tensor(np.concatenate([box.reshape(1, 2, 2), xy], 1))[None],
        input_labels=torch.tensor([[[2, 3, 1, 0, -1]]]),
        input_masks=to_torch(logits[..., None]),
        multimask_output=False,
    )
    refined = prompt(model, features, box, points=sam2.Points(xy, labels), logits=logits)
    assert_same_prediction(refined, 0, expected)


def test_adopted_masks_match(model, oracle, features, prediction):
    masks = np.asarray(prediction.logits > 0).repeat(4, 1).repeat(4, 2)
    masks[1] = False
    adopted = jax.jit(Sam2.adopt)(model, features, masks)
    *fine, coarse = map(to_torch, features)
    for index, mask in enumerate(torch.tensor(masks).float()):
        expected = oracle._use_mask_as_output(coarse, fine, mask[None, None])
        assert_same_prediction(adopted, index, expected)


@pytest.mark.parametrize("prompted", [False, True])
def test_memories_of_seen_and_hidden_objects_match(model, oracle, features, prediction, prompted):
    prediction = prediction._replace(presence=jnp.array([3.0, -3.0]))
    memory = remember(model, features, prediction, prompted=prompted)

    logits = to_torch(prediction.blanked()[..., None])
    logits = torch.nn.functional.interpolate(logits, scale_factor=4, mode="bilinear")
    masks = (logits > 0).float() if prompted else logits.sigmoid()
    expected, _ = oracle.memory_encoder(to_torch(features.coarse), masks * 20 - 10)
    expected[1] += oracle.occlusion_spatial_embedding_parameter.reshape(-1, 1, 1)
    assert_close(to_torch(memory.spatial), expected)
    assert_close(memory.pointer, np.stack([prediction.pointer[0], oracle.no_object_pointer[0]]))


def test_memory_attention_and_a_correcting_box_match(model, oracle, clip, bank):
    session = start_session(SIZE, BOXES[:1] * SIZE)
    pixels, outputs = to_pixels(clip[:2]), []
    oracle(session, frame=pixels[0])
    with oracle.memory_attention.register_forward_hook(lambda *args: outputs.append(args[-1])):
        oracle(session, frame=pixels[1])
    add_box(session, 0, 1, BOXES[0] * SIZE)
    expected = oracle(session, frame=pixels[1], frame_idx=1)

    # Both read the oracle's memory: it is rounded, and one logit near 0 can flip in either mask.
    stored = session.output_dict_per_obj[0]["cond_frame_outputs"][0]["maskmem_features"]
    values = bank.spatial.values.at[0, 0].set(stored.float().numpy().reshape(SIZE // 16, -1, 64))
    bank = bank._replace(spatial=bank.spatial._replace(values=values))
    both = jax.jit(lambda m, f, b: (m.memory_attention(f.coarse, b), m.track(f, b, BOXES * SIZE)))
    conditioned, corrected = both(model, encode(model, clip[1:2]), bank)
    assert_close(conditioned[0].reshape(-1, 256), outputs[0].squeeze())
    assert_close(corrected.logits[0], expected.pred_masks[0, 0])


def test_tracked_masks_match_on_every_frame(model, clip, oracle_masks):
    assert mask_iou(oracle_masks[0], oracle_masks[-1]).max() < 0.8
    assert mask_iou(follow(model, clip), oracle_masks).min() >= 0.99


def test_bfloat16_with_a_small_bank_stays_close(clip, oracle_masks):
    masks = follow(sam2.load(dtype=jnp.bfloat16), clip, slots=3)
    assert mask_iou(masks, oracle_masks).min() >= 0.95


def test_invalid_slots_and_other_objects_have_no_effect(model, features, bank):
    alone = sam2.Bank(*(jax.tree.map(lambda x: x[1:, :1], slots) for slots in bank))
    together = track(model, features, bank)
    for ours, expected in zip(track(model, features, alone), together, strict=True):
        assert_close(ours, expected[1:], 1e-4)


def test_each_object_may_have_its_own_oblong_image(model):
    def step(model, images, boxes):
        features = model.encode(images)
        memory = model.remember(features, model.prompt(features, boxes), prompted=True)
        return model.track(features, sam2.anchor(sam2.empty_bank(2, (96, 160)), memory))

    result = jax.eval_shape(step, model, np.zeros((2, 96, 160, 3), np.float32), BOXES)
    assert [field.shape for field in result] == [(2, 24, 40), (2,), (2,), (2, 256)]


def test_an_unstable_mask_gives_way_to_the_best_other():
    logits = jnp.ones((2, 4, 2, 2)) * jnp.arange(1, 5)[:, None, None]
    iou, pointers = jnp.tile(jnp.array([0.9, 0.1, 0.5, 0.3]), (2, 1)), logits[..., 0]
    candidates = sam2.Candidates(logits.at[1, 0, 0].set(0), iou, jnp.ones(2), pointers)
    chosen = candidates.choose(ambiguous=False)
    np.testing.assert_array_equal(chosen.logits[:, 0, 0], [1, 3])
    np.testing.assert_array_equal(chosen.pointer[:, 0], [1, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, f: m.encode(np.zeros((1, 500, 512, 3))), "multiples of 32"),
        (lambda m, f: m.encode(np.zeros((512, 512, 3))), "batch, height"),
        (lambda m, f: m.prompt(f), "needs boxes"),
        (lambda m, f: m.prompt(f, np.zeros(4)), "boxes must be"),
        (lambda m, f: m.prompt(f, points=sam2.Points(np.zeros((1, 2)), np.ones(1))), "points must"),
        (lambda m, f: m.adopt(f, np.zeros((1, 64, 64))), "do not fit"),
        (lambda m, f: m.track(f, sam2.empty_bank(1, (128, 128))), "bank's grid"),
    ],
)
def test_wrong_shapes_are_explained(model, features, call, message):
    with pytest.raises(ValueError, match=message):
        jax.eval_shape(call, model, features)


def test_an_unknown_size_is_refused():
    with pytest.raises(UsageError, match="tiny, small"):
        sam2.load("huge")


def test_missing_and_left_over_weights_are_errors():
    arrays = load_file(hub.fetch(sam2.PUBLISHED["tiny"]))
    with pytest.raises(WeightsError, match="unmapped: extra"):
        sam2.from_checkpoint({**arrays, "extra": np.zeros(1)}, sam2.Config())
    del arrays["mask_decoder.conv_s0.bias"]
    with pytest.raises(WeightsError, match="conv_s0"):
        sam2.from_checkpoint(arrays, sam2.Config())
