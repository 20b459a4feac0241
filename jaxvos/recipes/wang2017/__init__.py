"""Wang, "Submodular Video Object Proposal Selection for Semantic Object Segmentation", ICIP 2017.

In the paper's order: `proposals`, `scoring` and `classifier` are §2.1; `regions` and `mining` are
§2.2; `selection` and `confidence` are §3. §4 is `jaxvos.recipes.spacetime`. `keyframes` is ours.
"""

from jaxvos.recipes.wang2017.proposals import Proposals
from jaxvos.recipes.wang2017.recipe import Wang2017

__all__ = ["Proposals", "Wang2017"]
