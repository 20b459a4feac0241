"""Fits the model of prominence on the development data, and writes its coefficients.

    python -m tools.fit_prominence --data=$JAXVOS_DATA --left_out=left_out.json

`configs/prominence.py` has the settings. `tools.accuracy` reads the `--left_out` file, which
has for each clip the coefficients that were fitted without it.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import app

from jaxvos import configs
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.configs.default import PROMINENCE
from jaxvos.recipes.default import Default
from tools import experiments
from tools.fit_prominence import regression
from tools.fit_prominence.examples import Example, examples
from tools.fit_prominence.variants import variants

_PLAN = experiments.load("prominence")


def write(found: Sequence[Example], model: Path, left_out: Path | None) -> None:
    """Fits the examples, and writes the model and its folds."""
    table = regression.tabulate(
        [*found, *(each for example in found for each in variants(example))]
    )
    used = regression.choose_features(table, _PLAN)
    folds, loss = regression.fit(table, used, _PLAN)
    *others, whole = (
        {table.names[i]: round(float(fold[i]), 3) for i in np.flatnonzero(used)} for fold in folds
    )
    model.write_text(json.dumps(whole, indent=2) + "\n")
    if left_out:
        left_out.write_text(json.dumps(dict(zip((e.name for e in found), others, strict=False))))
    print(f"{len(table.labels)} tracklets in {len(found)} clips; left-out log loss {loss:.3f}")


def main(argv: Sequence[str]) -> None:
    """Replaces the built-in model."""
    if argv[1:] or not experiments.DATA.value:
        raise app.UsageError("give --data, and flags only")
    keep_compiled_programs()
    found = [*examples(Path(experiments.DATA.value), Default(configs.load()), _PLAN)]
    write(
        found, PROMINENCE, Path(experiments.LEFT_OUT.value) if experiments.LEFT_OUT.value else None
    )


if __name__ == "__main__":
    app.run(main)
