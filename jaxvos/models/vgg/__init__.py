"""VGG-16 (Simonyan and Zisserman, ICLR 2015), trained on ImageNet."""

from jaxvos.models.vgg.network import Trunk, Vgg16
from jaxvos.models.vgg.weights import PUBLISHED, load, load_frozen, load_trunk

__all__ = ["PUBLISHED", "Trunk", "Vgg16", "load", "load_frozen", "load_trunk"]
