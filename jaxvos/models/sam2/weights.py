"""Loads SAM 2.1's published weights, and merges the linear maps that follow each other."""

import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from jaxvos.errors import UsageError, WeightsError
from jaxvos.models import hub, loading
from jaxvos.models.loading import Arrays
from jaxvos.models.sam2.config import WIDTH, Config
from jaxvos.models.sam2.network import Sam2

PUBLISHED = {size: hub.published(f"facebook/sam2.1-hiera-{size}") for size in ("tiny", "small")}
CONFIGS = {"tiny": Config(), "small": Config(depths=(1, 2, 11, 2), global_blocks=(7, 10, 13))}

_RULES = [
    (r"^vision_encoder\.(backbone\.)?", "image_encoder."),
    (r"patch_embed\.projection", "patch_embed"),
    (r"(blocks\.\d+)\.proj", r"\1.shortcut"),
    (r"(blocks\.\d+)\.attn\.proj", r"\1.o_proj"),
    (r"(blocks\.\d+)\.mlp\.proj_in", r"\1.expand"),
    (r"(blocks\.\d+)\.mlp\.proj_out", r"\1.contract"),
    (r"neck\.convs\.0", "neck.3"),
    (r"neck\.convs\.1", "neck.2"),
    (r"neck\.convs\.2", "neck.1"),
    (r"neck\.convs\.3", "neck.0"),
    (r"shared_embedding\.positional_embedding", "frequencies"),
    (r"\.mask_embed\.", "."),
    (r"(point_embed|no_mask_embed)\.weight", r"\1"),
    (r"transformer\.|(cross|final)_attn_(?=\w+_to_)|_final_attn", ""),
    (r"output_hypernetworks_mlps", "mask_heads"),
    (r"iou_prediction_head", "iou_head"),
    (r"pred_obj_score_head", "presence_head"),
    (r"^object_pointer_proj", "mask_decoder.pointer_head"),
    (r"(_head|_heads\.\d)\.layers\.0", r"\1.layers.1"),
    (r"(_head|_heads\.\d)\.proj_out", r"\1.layers.2"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.1"),
    (r"mask_downsampler\.layers", "downsamplers"),
    (r"mask_downsampler\.final_conv", "mask_projection"),
    (r"memory_fuser\.layers", "blocks"),
    (r"pointwise_conv1", "expand"),
    (r"pointwise_conv2", "contract"),
    (r"cross_attn_image", "cross_attn"),
    (r"linear1", "mlp.layers.0"),
    (r"linear2", "mlp.layers.1"),
    (r"^memory_temporal_positional_encoding", "memory_attention.spatial_times"),
    (r"^temporal_positional_encoding_projection_layer", "memory_attention.pointer_times"),
    (r"^occlusion_spatial_embedding_parameter", "no_object_memory"),
]


def load(name: str = "tiny", *, dtype: DTypeLike = jnp.float32, folder: hub.Folder = None) -> Sam2:
    """Returns SAM 2.1 with its published weights, "tiny" or "small"."""
    if name not in PUBLISHED:
        raise UsageError(f"unknown SAM 2 size {name!r}; choose from {', '.join(PUBLISHED)}")
    weights, config = PUBLISHED[name], CONFIGS[name]
    return loading.load(Sam2, weights, _RULES, _convert, config=config, dtype=dtype, folder=folder)


def from_checkpoint(checkpoint: Arrays, config: Config, *, dtype: DTypeLike = jnp.float32) -> Sam2:
    """Returns SAM 2.1 of any size, from arrays named as in transformers' `Sam2VideoModel`."""
    arrays = _convert(loading.rename(checkpoint, _RULES))
    return loading.fill(Sam2, arrays, config=config, dtype=dtype)


def _convert(arrays: Arrays) -> Arrays:
    try:
        _convert_image_encoder(arrays)
        _convert_decoder(arrays)
        _convert_memory(arrays)
    except KeyError as error:
        raise WeightsError(f"the checkpoint has nothing for {error.args[0]}") from error
    return arrays


def _owners(arrays: Arrays, suffix: str, prefix: str = "") -> list[str]:
    """Returns the names with this prefix and suffix, less the suffix."""
    return [n.removesuffix(suffix) for n in arrays if n.startswith(prefix) and n.endswith(suffix)]


def _merge(arrays: Arrays, first: str, second: str, merged: str) -> None:
    """Replaces two affine maps by their composition."""
    inner, outer = (arrays.pop(f"{name}.weight").squeeze() for name in (first, second))
    bias = outer @ arrays.pop(f"{first}.bias") + arrays.pop(f"{second}.bias")
    arrays[f"{merged}.weight"], arrays[f"{merged}.bias"] = outer @ inner, bias


def _convert_image_encoder(arrays: Arrays) -> None:
    for name in ("image_encoder.pos_embed", "image_encoder.pos_embed_window"):
        arrays[name] = arrays[name][0].transpose(1, 2, 0)
    for block in _owners(arrays, ".attn.qkv.weight"):
        kernels = np.split(arrays.pop(f"{block}.attn.qkv.weight"), 3)
        for letter, kernel in zip("qkv", kernels, strict=True):
            arrays[f"{block}.{letter}_proj.weight"] = kernel
        # A softmax ignores the keys' bias, and passes the values' bias through unchanged.
        query_bias, _, value_bias = np.split(arrays.pop(f"{block}.attn.qkv.bias"), 3)
        arrays[f"{block}.q_proj.bias"] = query_bias
        output = f"{block}.o_proj"
        arrays[f"{output}.bias"] = (
            arrays[f"{output}.bias"] + arrays[f"{output}.weight"] @ value_bias
        )
    for level in range(2):
        lateral = f"image_encoder.neck.{level}"
        _merge(arrays, lateral, f"mask_decoder.conv_s{level}", lateral)


def _convert_decoder(arrays: Arrays) -> None:
    # The checkpoint holds the prompt encoder's frequencies twice.
    del arrays["shared_image_embedding.positional_embedding"]
    for name in ("prompt_encoder.not_a_point_embed", "prompt_encoder.no_mask_embed"):
        arrays[name] = arrays[name].squeeze()
    tokens = ("obj_score_token", "iou_token", "mask_tokens")
    arrays["mask_decoder.output_tokens"] = np.concatenate(
        [arrays.pop(f"mask_decoder.{name}.weight") for name in tokens]
    )
    for name in ("mask_decoder.upscale_conv1", "mask_decoder.upscale_conv2"):
        kernel = arrays[f"{name}.weight"]
        arrays[f"{name}.weight"] = kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel))
        arrays[f"{name}.bias"] = np.tile(arrays[f"{name}.bias"], 4)


def _convert_memory(arrays: Arrays) -> None:
    # The position of a placeholder token that SAM 2.1 replaces by `no_memory_embedding`.
    del arrays["no_memory_positional_encoding"]
    for name in (
        "no_memory_embedding",
        "no_object_pointer",
        "no_object_memory",
        "memory_attention.spatial_times",
    ):
        arrays[name] = arrays[name].squeeze()
    for block in _owners(arrays, ".scale", "memory_encoder"):
        scale = arrays.pop(f"{block}.scale")
        for name in (f"{block}.contract.weight", f"{block}.contract.bias"):
            arrays[name] = (arrays[name].T * scale).T
    # The rotary encoding pairs neighbouring channels. Two contiguous halves are faster to turn.
    halves = np.arange(WIDTH).reshape(-1, 2).T.ravel()
    for attention in _owners(arrays, ".v_proj.weight", "memory_attention"):
        _merge(arrays, f"{attention}.v_proj", f"{attention}.o_proj", f"{attention}.o_proj")
        for name in ("q_proj.weight", "q_proj.bias", "k_proj.weight", "k_proj.bias"):
            arrays[f"{attention}.{name}"] = arrays[f"{attention}.{name}"][halves]
