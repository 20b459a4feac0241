import pytest

from jaxvos import imagenet
from jaxvos.classes import COCO_CLASSES
from jaxvos.errors import UsageError


def names_under(tag):
    return {imagenet.class_names()[index][0] for index in imagenet.lookup(tag).indices}


def test_the_classes_are_timms_in_its_order():
    info = pytest.importorskip("timm.data").ImageNetInfo()
    expected = [info.index_to_description(index) for index in range(1000)]
    assert [", ".join(names) for names in imagenet.class_names()] == expected


def test_every_synonym_finds_its_class_and_a_found_name_finds_itself():
    strays = []
    for index, names in enumerate(imagenet.class_names()):
        for name in names:
            tag = imagenet.lookup(name.upper().replace(" ", "_"))
            assert imagenet.lookup(tag.name) == tag
            if index not in tag.indices:
                strays.append(name)
    assert strays == ["plane"]


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("aeroplane", "airplane"),
        ("Plane", "airplane"),
        ("motorbike", "motorcycle"),
        ("sofa", "couch"),
        ("tvmonitor", "tv"),
        ("cellphone", "cell phone"),
        (" Polar-Bear ", "polar bear"),
        ("camel", "camel"),
    ],
)
def test_spellings(given, name):
    assert imagenet.lookup(given).name == name


@pytest.mark.parametrize(
    ("tag", "count", "members", "others"),
    [
        ("aeroplane", 2, {"airliner", "warplane"}, {"plane"}),
        ("bird", 59, {"cock", "great grey owl", "black swan", "albatross"}, {"birdhouse"}),
        ("boat", 13, {"speedboat", "yawl"}, {"boathouse"}),
        ("car", 10, {"racer", "minivan"}, {"passenger car", "car wheel"}),
        ("cat", 5, {"tabby", "Egyptian cat"}, {"Madagascar cat"}),
        ("cow", 3, {"ox"}, {"cowboy hat"}),
        ("dog", 118, {"Chihuahua", "Mexican hairless"}, {"hotdog", "timber wolf"}),
        ("horse", 2, {"sorrel"}, {"zebra"}),
        ("motorbike", 2, {"moped", "motor scooter"}, {"mountain bike"}),
        ("train", 6, {"bullet train", "steam locomotive"}, {"strainer"}),
    ],
)
def test_the_youtube_objects_classes(tag, count, members, others):
    assert len(imagenet.lookup(tag).indices) == count
    assert members <= names_under(tag)
    assert not others & names_under(tag)


def test_a_shared_name_means_every_class_that_bears_it():
    assert imagenet.lookup("crane").indices == (134, 517)


def test_a_coco_class_keeps_its_name_or_is_sent_to_another_config():
    refused = {}
    for name in COCO_CLASSES:
        try:
            assert imagenet.lookup(name).name == name
        except UsageError as error:
            refused[name] = str(error)
    assert {"person", "giraffe"} <= refused.keys()
    assert all("default and tsai2016" in message for message in refused.values())


@pytest.mark.parametrize(("given", "hint"), [("flamengo", "flamingo"), ("stork", "white stork")])
def test_an_unknown_tag_is_refused_with_the_nearest_names(given, hint):
    with pytest.raises(UsageError, match=f"unknown class '{given}'.*{hint}"):
        imagenet.lookup(given)
