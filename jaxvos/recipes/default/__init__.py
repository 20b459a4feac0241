"""The fast recipe: it selects among tracklets of boxes, and only the chosen pay for masks."""

from jaxvos.recipes.default.recipe import Default

__all__ = ["Default"]
