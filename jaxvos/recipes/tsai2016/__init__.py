"""Tsai, Zhong and Yang, "Semantic Co-segmentation in Videos", ECCV 2016.

In the paper's order: `segmenters`, `segments`, `starts`, `appearance`, `crf` and `tracking` are
§3.2; `tracklets`, `coselection` and `objects` are §3.3; `grouping` serves §4.3 and §4.4.
"""

from jaxvos.recipes.tsai2016.recipe import Tsai2016

__all__ = ["Tsai2016"]
