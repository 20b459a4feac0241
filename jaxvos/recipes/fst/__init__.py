"""Papazoglou and Ferrari, "Fast Object Segmentation in Unconstrained Video", ICCV 2013."""

from jaxvos.recipes.fst.labelling import fst_masks
from jaxvos.recipes.fst.recipe import ANY_CLASS, Fst

__all__ = ["ANY_CLASS", "Fst", "fst_masks"]
