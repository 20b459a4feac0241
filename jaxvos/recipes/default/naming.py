"""Names tracklets, also beyond COCO's 80 classes."""

import collections
import contextlib
import difflib
from collections.abc import Mapping, Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import classes, imagenet
from jaxvos.errors import UsageError
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.prominence import prominence
from jaxvos.recipes.default.relations import relate
from jaxvos.recipes.default.tracklet import Tracklet

# Common subjects that neither network knows. A list, so that a slip or "people" is still refused.
_WORDS = (
    "alpaca, bat, buffalo, calf, cart, deer, dolphin, donkey, drone, elk, emu, ferret, goat, "
    "helicopter, kangaroo, kayak, lamb, moose, mule, octopus, paraglider, pigeon, pony, pram, "
    "raccoon, rat, reindeer, rhino, rhinoceros, robot, rocket, seal, stroller, walrus, wheelchair, "
    "wildebeest, yak"
)


def canonical(tag: str, config: FrozenConfigDict) -> str:
    """Returns a tag as COCO, the list of further words or ImageNet spells it.

    Raises:
        UsageError: None of them has it.
    """
    with contextlib.suppress(UsageError):
        return classes.canonical(tag)
    words = _words(config)
    if (word := classes.plain(tag)) in words:
        return word
    if imagenet.indices_of(word):
        return imagenet.lookup(word).name
    everyday = {*classes.COCO_CLASSES, *words, *map(imagenet.everyday_name, range(1000))}
    nearest = ", ".join(difflib.get_close_matches(word, sorted(everyday), cutoff=0))
    raise UsageError(
        f"unknown class {tag!r}; the nearest: {nearest}. "
        "If it is a thing that these videos show, add it to config.name.words"
    )


def _words(config: FrozenConfigDict) -> list[str]:
    return [*map(classes.plain, f"{_WORDS},{config.words}".split(","))]


def name_of(
    tracklet: Tracklet, votes: Mapping[str, float], tags: Sequence[str], config: FrozenConfigDict
) -> str:
    """Returns the detector's class, unless the classifier knows better or nothing bears it out.

    Args:
        tracklet: To name.
        votes: For its classes, from the like tracklets of other videos.
        tags: The video's. A tag's name stands.
        config: The whole.
    """
    weights = {n: p * (1 + config.select.vote * votes[n]) for n, p in tracklet.classes.items()}
    name, seen = max(tags or weights, key=lambda n: weights.get(n, 0)), tracklet.recognition
    if tags or not len(seen):
        return name
    plausible, certain = config.name.recognised
    own = imagenet.indices_of(name)
    sure = max(tracklet.classes[name], votes[name]) >= config.name.sure
    if seen[own].sum() >= (plausible if sure else certain):
        return name
    best = int(seen.argmax())
    if seen[best] >= certain and (best in imagenet.ANIMALS) == (name in kinds.ANIMAL):
        better = imagenet.everyday_name(best)
        # Among its own classes a sure detector knows best, and so it does of one that only it has.
        if not sure or (own and better not in kinds.KNOWN):
            return better
    return name if sure else "animal" if name in kinds.ANIMAL else "object"


def claim(
    videos: Sequence[Sequence[Tracklet]], tags: Sequence[Sequence[str]], config: FrozenConfigDict
) -> list[dict[int, str]]:
    """For each video, the tracklets that its tags beyond COCO name, by their indices.

    A tag goes to what is prominent, is what the classifier expects, and is like what the other
    videos with that tag show. Those that the detector takes for the same class go with it.
    """
    claims: list[dict[int, str]] = [{} for _ in videos]
    bearers = collections.defaultdict(list)
    detected = {name for video in videos for tracklet in video for name in tracklet.classes}
    for video, mine in enumerate(tags):
        for tag in set(mine) - kinds.KNOWN - detected:
            if imagenet.indices_of(tag) or tag in _words(config.name):
                bearers[tag].append(video)
    # Those that the classifier knows choose first.
    for tag in sorted(bearers, key=lambda tag: (not imagenet.indices_of(tag), tag)):
        pools = {v: _candidates(videos[v], claims[v], tag, config) for v in bearers[tag]}
        pools = {v: pool for v, pool in pools.items() if any(pool.values())}
        shown = {
            v: np.average([videos[v][i].feature for i in pool], 0, [*pool.values()])
            for v, pool in pools.items()
        }
        everywhere = sum(shown.values())
        for v, pool in pools.items():
            shared = everywhere - shown[v]
            shared /= np.linalg.norm(shared) or 1
            likeness = np.array([videos[v][i].feature @ shared for i in pool])
            recognised = np.array([_recognised(videos[v][i], tag) for i in pool])
            # Any two subjects are somewhat alike, so only the lead in likeness counts.
            evidence = np.exp(10 * (likeness - likeness.max())) + 10 * recognised
            best = [*pool][np.argmax(evidence * [*pool.values()])]
            label = videos[v][best].label
            for i, support in zip(pool, recognised, strict=True):
                is_kin = videos[v][i].label == label and label not in tags[v]
                if i == best or is_kin or support >= config.name.recognised[1]:
                    claims[v][i] = tag
    return claims


def _recognised(tracklet: Tracklet, name: str) -> float:
    seen = tracklet.recognition
    return float(seen[imagenet.indices_of(name)].sum()) if len(seen) else 0.0


def _candidates(
    tracklets: Sequence[Tracklet], taken: dict[int, str], tag: str, config: FrozenConfigDict
) -> dict[int, float]:
    """The prominence of each tracklet that the tag may name: no person, nor plainly another thing.

    A word that the classifier does not know is taken on trust. Those that are too slight to have
    been shown to it get 0, so they are named only along with another.
    """
    known = imagenet.indices_of(tag)
    plausible, certain = config.name.recognised

    def may_be(tracklet: Tracklet) -> bool:
        if not known or _recognised(tracklet, tag) >= plausible:
            return True
        if known[0] in imagenet.ANIMALS and tracklet.label not in {*kinds.ANIMAL, kinds.NAMELESS}:
            return False
        confirmed = _recognised(tracklet, tracklet.label) >= plausible
        return not confirmed and tracklet.recognition.max(initial=0) < certain

    vague = kinds.KNOWN - kinds.PERSON  # A name that COCO lacks was not given for want of one.
    free = [i for i, t in enumerate(tracklets) if i not in taken and t.label in vague]
    if not free:
        return {}
    rivals = [tracklets[i] for i in free]
    standing = prominence(rivals, relate(rivals), True, config.select)
    return {
        i: value * (value >= config.name.prominence)
        for i, value in zip(free, standing, strict=True)
        if may_be(tracklets[i])
    }
