"""DETR with a ResNet-50 backbone (Carion et al., ECCV 2020), trained on COCO."""

from jaxvos.models.detr.network import Detr, DetrOutput
from jaxvos.models.detr.weights import PUBLISHED, load

__all__ = ["PUBLISHED", "Detr", "DetrOutput", "load"]
