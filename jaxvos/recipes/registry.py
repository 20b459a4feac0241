"""Makes the recipe that a config names."""

from typing import Any

from ml_collections import ConfigDict

from jaxvos.errors import UsageError
from jaxvos.recipes.base import Recipe


def build(config: ConfigDict) -> Recipe[Any, Any]:
    """Returns the recipe in `config.recipe`, and imports no other."""
    match config.get("recipe"):
        case "default":
            from jaxvos.recipes.default import Default

            return Default(config)
        case "tsai2016":
            from jaxvos.recipes.tsai2016 import Tsai2016

            return Tsai2016(config)
        case "wang2017":
            from jaxvos.recipes.wang2017 import Wang2017

            return Wang2017(config)
        case "fst":
            from jaxvos.recipes.fst import Fst

            return Fst(config)
        case other:
            raise UsageError(f"the config's recipe is {other!r}, which jaxvos does not have")
