"""FCN-8s (Long, Shelhamer and Darrell, CVPR 2015), as its authors' Caffe model computes it."""

from jaxvos.models.fcn.decoder import Decoder
from jaxvos.models.fcn.encoder import Encoder, Features
from jaxvos.models.fcn.imagenet import imagenet_encoder
from jaxvos.models.fcn.network import Fcn8s
from jaxvos.models.fcn.weights import FILE_NAME, Segmenter, load, read_classes, save, weights_file

__all__ = [
    "FILE_NAME",
    "Decoder",
    "Encoder",
    "Fcn8s",
    "Features",
    "Segmenter",
    "imagenet_encoder",
    "load",
    "read_classes",
    "save",
    "weights_file",
]
