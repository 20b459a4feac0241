"""ResNet-50 (He et al., CVPR 2016): DETR's backbone, and an ImageNet classifier."""

from jaxvos.models.resnet.network import Classifier, ResNet50
from jaxvos.models.resnet.weights import PUBLISHED, load

__all__ = ["PUBLISHED", "Classifier", "ResNet50", "load"]
