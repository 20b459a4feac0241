"""The built-in names, and their vectors."""

import collections

import numpy as np
import pytest

from jaxvos import classes, names


def found(name):
    return {names.entries()[i][1:] for i in names.lookup(name)}


def test_the_vectors_are_those_of_the_names():
    prompts = [names.prompt(entry.phrase) for entry in names.entries()]
    assert sorted(prompts) == list(names.shipped()), "run python -m tools.embed_names"
    assert names.vectors().shape == (len(prompts), 768)
    np.testing.assert_allclose(np.linalg.norm(names.vectors(), axis=1), 1, atol=1e-5)
    assert names.VECTORS_FILE.stat().st_size < 2_000_000


def test_the_tree_is_well_formed():
    assert {entry.branch for entry in names.entries()} == set(names.BRANCHES)
    nodes = {entry[1:] for entry in names.entries()}
    counts = collections.Counter((branch, kind or name) for branch, name, kind in nodes)
    assert [name for name, count in counts.items() if count > 1] == []
    for branch, name, kind in nodes:
        assert (kind or name).islower()
        assert (branch, name, kind) in found(kind or name) & found(name) & found(branch)


def test_cocos_names_are_classes_and_never_kinds():
    things = [entry for entry in names.entries() if entry.branch != "background"]
    assert {entry.class_name for entry in things} >= set(classes.COCO_CLASSES)
    assert not {entry.kind for entry in things} & set(classes.COCO_CLASSES)


@pytest.mark.parametrize(
    ("spelt", "name"),
    [
        (" Rhinoceros", "rhino"),
        ("prams", "stroller"),
        ("People", "person"),
        ("ROE_deer", "roe deer"),
        ("white tailed-deer", "white-tailed deer"),
        ("foxes", "fox"),
        ("puppies", "puppy"),
        ("wolves", "wolf"),
        ("knives", "knife"),
        ("tvmonitor", "tv"),
    ],
)
def test_spellings_of_one_name(spelt, name):
    assert names.lookup(spelt) == names.lookup(name) != ()


def test_a_name_finds_what_is_below_it_and_nothing_above():
    assert found("heron") == {("animal", "bird", "heron")}
    assert found("heron") < found("bird") < found("animals")
    assert found("ant") < found("insect") < found("animal")
    assert found("mouse") == {("animal", "mouse", None), ("item", "mouse", None)}


def test_a_name_that_looks_like_a_plural_is_itself():
    assert found("glasses").isdisjoint(found("glass"))


@pytest.mark.parametrize("name", ["", "s", "worker in a helmet", "herron"])
def test_other_phrases_find_nothing(name):
    assert names.lookup(name) == ()
