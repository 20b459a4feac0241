"""SigLIP against transformers: the layers with tiny random weights, then the published ones."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import jax
import numpy as np
import pytest
import safetensors
import skimage.data
import torch
import transformers

from jaxvos import names
from jaxvos.models import hub, loading, siglip, vocabulary
from jaxvos.models.siglip.weights import _RULES
from tests.models.oracle import assert_close, to_torch

TINY = siglip.Size(width=16, depth=2, heads=2, grid=4, words=50)


@pytest.fixture(scope="module")
def oracle():
    shared = {"hidden_size": 16, "intermediate_size": 64}
    shared |= {"num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config=shared | {"vocab_size": 50}, vision_config=shared | {"image_size": 64}
    )
    model = transformers.SiglipModel(config).eval().requires_grad_(False)
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.normal_(0, 0.02 if parameter.ndim == 4 else 0.4)
    return model


def port(tower, oracle, prefix, dtype):
    arrays = {k: v.numpy() for k, v in oracle.state_dict().items() if k.startswith(prefix)}
    return loading.fill(tower, loading.rename(arrays, _RULES), size=TINY, dtype=dtype)


@pytest.mark.parametrize(
    ("side", "dtype", "tolerance"),
    [(64, "float32", 1e-5), (48, "float32", 1e-5), (112, "float32", 1e-5), (64, "bfloat16", 3e-2)],
)
def test_the_image_tower_matches_at_any_side(oracle, quick_compiles, side, dtype, tolerance):
    images = np.random.default_rng(0).random((2, side, side, 3), np.float32)
    model = port(siglip.ImageTower, oracle, "vision", dtype)
    expected = oracle.vision_model(to_torch(2 * images - 1), interpolate_pos_encoding=True)
    actual = jax.jit(siglip.ImageTower.__call__)(model, images)
    assert actual.dtype == np.float32
    assert_close(actual, expected.pooler_output, tolerance)


@pytest.mark.parametrize("shape", [(1, 40, 40, 3), (1, 32, 64, 3), (32, 32, 3), (1, 0, 0, 3)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="multiple of 16"):
        siglip.ImageTower.__call__(None, np.zeros(shape, np.float32))


def test_the_text_tower_matches(oracle, quick_compiles):
    tokens = np.random.default_rng(0).integers(50, size=(2, 64))
    model = port(siglip.TextTower, oracle, "text", "float32")
    expected = oracle.text_model(torch.tensor(tokens)).pooler_output
    assert_close(jax.jit(siglip.TextTower.__call__)(model, tokens), expected, 1e-5)


def test_the_tokens_match():
    texts = ["Worker in a HELMET!", "t-shirt, red/blue <big> (x_y)", " a \t b\n", "", "dog " * 99]
    texts += ["Café Größe ÉLAN", "鹿 олень 🦌 ΟΔΟΣ", "ﬁsh ＡＢ “q” — x…"]
    repo, revision = siglip.TOKENIZER.repo, siglip.TOKENIZER.revision
    tokenizer = transformers.SiglipTokenizer.from_pretrained(repo, revision=revision)
    expected = tokenizer(texts, padding="max_length", truncation=True, max_length=64).input_ids
    np.testing.assert_array_equal(siglip.tokenize(texts), expected)


def test_the_constants_are_the_checkpoints():
    with safetensors.safe_open(hub.fetch(siglip.PUBLISHED), "numpy") as file:
        assert np.exp(file.get_tensor("logit_scale")[0]) == pytest.approx(siglip.LOGIT_SCALE)
        assert file.get_tensor("logit_bias")[0] == pytest.approx(siglip.LOGIT_BIAS)


def test_the_published_image_tower_names_photos():
    photos = skimage.data.chelsea(), skimage.data.stereo_motorcycle()[0]
    crops = np.stack([cv2.resize(x, (160, 160), interpolation=cv2.INTER_AREA) for x in photos])
    model = pickle.loads(pickle.dumps(vocabulary.SiglipVocabulary()))
    vectors = model.embed_crops(crops)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    nearest = (vectors @ names.vectors().T).argmax(1)
    assert [names.entries()[i].class_name for i in nearest] == ["cat", "motorcycle"]
    assert model.embed_crops(crops[:0]).shape == (0, 768)
    with pytest.raises(TypeError, match="uint8"):
        model.embed_crops(crops / 255)


def test_the_published_text_tower_gives_the_shipped_vectors():
    prompts = [names.prompt(phrase) for phrase in ("heron", "metal bolt", "empty room")]
    expected = [names.shipped()[prompt] for prompt in prompts]
    assert_close(vocabulary.embed_prompts(prompts, np.float32, batch=2), expected)


def test_only_new_phrases_are_embedded_and_each_once(monkeypatch):
    asked = []

    def embed(prompts, dtype):
        asked.append(prompts)
        return np.eye(len(prompts), 768)

    monkeypatch.setattr(vocabulary, "embed_prompts", embed)
    monkeypatch.setattr(vocabulary, "_remembered", {})
    phrases = ["Heron", "worker in a helmet", "worker_in_a_helmet"]
    with ThreadPoolExecutor(4) as pool:
        models = [vocabulary.SiglipVocabulary() for _ in range(4)]
        results = list(pool.map(lambda model: model.embed_phrases(phrases), models))
    assert asked == [[names.prompt("worker in a helmet")]]
    expected = [names.vectors()[names.lookup("heron")[0]], np.eye(768)[0], np.eye(768)[0]]
    np.testing.assert_array_equal(results, [expected] * 4)
    assert models[0].embed_phrases([]).shape == (0, 768)
    with pytest.raises(TypeError, match="list"):
        models[0].embed_phrases("heron")
