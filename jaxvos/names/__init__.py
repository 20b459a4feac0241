"""The built-in vocabulary: everyday names in a tree of branches, classes and kinds.

`names.txt` holds the tree. `vectors.npz` holds SigLIP's vector for each of its phrases, and
`python -m tools.embed_names` brings that up to date.
"""

import collections
import difflib
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxvos import classes

NAMES_FILE = Path(__file__).with_name("names.txt")
VECTORS_FILE = Path(__file__).with_name("vectors.npz")
BACKGROUND = "background"
BRANCHES = ("person", "animal", "vehicle", "gear", "fixture", "item", BACKGROUND)

_TEMPLATE = "a photo of a {}"
_PLURALS = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"))


class Entry(NamedTuple):
    """One phrase, and its place in the tree. A name with two phrases has two entries.

    Attributes:
        phrase: What is embedded.
        branch: One of `BRANCHES`.
        class_name: The word that most people would say first, or COCO's where that is true.
        kind: A finer name, or None for the class itself.
    """

    phrase: str
    branch: str
    class_name: str
    kind: str | None


def entries() -> tuple[Entry, ...]:
    """Returns every entry, in the order of the file."""
    return _tree()[0]


def lookup(name: str) -> tuple[int, ...]:
    """Returns the indices of the entries that a name stands for, and of all below them.

    The name is that of a branch, a group, a class or a kind, or an alias or a phrase. It may be in
    any case, have `_` or `-` for a space, and be a regular plural. An unknown name gives `()`.

    >>> [entries()[i] for i in lookup("Grey_Wolves")]
    [Entry(phrase='grey wolf', branch='animal', class_name='wolf', kind=None)]
    >>> sorted({entries()[i].branch for i in lookup("mouse")})
    ['animal', 'item']
    """
    key, below = classes.plain(name), _tree()[1]
    forms = (key.removesuffix(end) + stem for end, stem in _PLURALS if key.endswith(end))
    return next((below[form] for form in map(classes.spelling, forms) if form in below), ())


@functools.cache
def first(coco_class: str) -> int:
    """Returns the index of the first entry of one of COCO's classes. Its mouse is a computer's."""
    rows = [i for i, e in enumerate(entries()) if e.class_name == coco_class and not e.kind]
    return next(i for i in rows if entries()[i].branch == entries()[rows[-1]].branch)


def meant(name: str) -> str | None:
    """Returns the known name of which an unknown one looks like a slip, if there is any.

    >>> meant("squirel"), meant("squirrel"), meant("worker in a helmet")
    ('squirrel', None, None)
    """
    nearest = difflib.get_close_matches(classes.plain(name), _tree()[1], 1, cutoff=0.8)
    return nearest[0] if nearest and not lookup(name) else None


def prompt(phrase: str) -> str:
    """Returns the text that is embedded for a bare phrase."""
    return _TEMPLATE.format(classes.plain(phrase))


@functools.cache
def vectors() -> np.ndarray:
    """Returns the entries' unit vectors, (entries, 768) float32, read-only."""
    table = np.array([shipped()[prompt(entry.phrase)] for entry in entries()])
    table.flags.writeable = False
    return table


@functools.cache
def shipped() -> Mapping[str, np.ndarray]:
    """Returns the unit vector of each prompt that `vectors.npz` holds."""
    with np.load(VECTORS_FILE) as file:
        prompts, table = file["prompts"].tolist(), file["vectors"].astype(np.float32)
    return dict(zip(prompts, table / np.linalg.norm(table, axis=1, keepdims=True), strict=True))


@functools.cache
def _tree() -> tuple[tuple[Entry, ...], dict[str, tuple[int, ...]]]:
    """Returns the entries, and the indices that each spelling stands for."""
    found: list[Entry] = []
    below = collections.defaultdict(list)
    heading: list[str] = []
    parent: list[str] = []
    for line in NAMES_FILE.read_text("utf-8").splitlines():
        spelt, _, said = line.partition("#")[0].partition("=")
        words, phrases = _split(spelt), _split(said)
        if line.startswith("["):
            heading = words
        elif words:
            kind = words[0] if line[0].isspace() else None
            parent = parent if kind else words
            for phrase in phrases or words[:1]:
                for word in set(map(classes.plain, [*heading, *parent, *words, *phrases])):
                    below[word].append(len(found))
                found.append(Entry(phrase, heading[0], parent[0], kind))
    return tuple(found), {word: tuple(indices) for word, indices in sorted(below.items())}


def _split(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"[][,|]", text) if part.strip()]
