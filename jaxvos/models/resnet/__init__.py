"""ResNet-50 (He et al., CVPR 2016): DETR's backbone."""

from jaxvos.models.resnet.network import ResNet50

__all__ = ["ResNet50"]
