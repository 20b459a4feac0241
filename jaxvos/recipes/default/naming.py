"""Names a tracklet by Bayes' rule, from its embedding and the detector's votes.

Each of the vocabulary's entries is a hypothesis. Its weight is how well it fits the embedding,
times how likely the detector's votes would be if it were true, times a prior that tags and other
videos raise. The name is the deepest node of the tree that holds most of the weight.
"""

import collections
from collections.abc import Mapping, Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import names
from jaxvos.classes import COCO_CLASSES
from jaxvos.recipes.default.kinds import FIXTURE, NAMELESS, VAGUE, branch_of
from jaxvos.recipes.default.tracklet import Belief, Tracklet, likeliest, spans_the_scene
from jaxvos.vision.detection import unit
from jaxvos.vision.vocabulary import Vocabulary

# How often the detector gives its vote to something of another class: in the same branch, in
# another, and, for each unit of confidence that it lacks, anywhere.
_SAME_BRANCH, _OTHER_BRANCH, _DOUBT = 0.02, 0.001, 0.05
# It has to give what COCO lacks the class that is most like it. This ramp is over the cosine of the
# two names' centred vectors.
_LOOKALIKE = 0.3, 0.4
# If no entry's logit reaches the first, the detector's word stands. Without a detector's word,
# there is no object unless one reaches the second.
_NO_FIT, _NO_OBJECT = -7.0, -3.0
_UNCHECKED = 0.79  # The most that the detector's word alone scores, if it could have been checked.
_NEAREST = 3  # A phrase takes its place in the tree from so many entries.


class Namer:
    """Answers what a tracklet is, or which of some tags it is.

    Args:
        vocabulary: Gives the names their vectors. Without one, the detector's word stands.
        tags: The video's.
        config: The `name` section.
    """

    def __init__(
        self, vocabulary: Vocabulary | None, tags: Sequence[str], config: FrozenConfigDict
    ) -> None:
        self.tags, self._config, self._checks = tags, config, vocabulary is not None
        entries = [*names.entries()]
        self._rows = {tag: np.array(names.lookup(tag), int) for tag in tags}
        # The detector's classes that a tag covers.
        self._covers = {
            tag: {tag, *(entries[i].class_name for i in rows if not entries[i].kind)}
            for tag, rows in self._rows.items()
        }
        if vocabulary is None:
            return
        phrases = [tag for tag, rows in self._rows.items() if not len(rows)]
        self._vectors = vocabulary.embed_phrases([entry.phrase for entry in entries] + phrases)
        centred = unit(self._vectors - self._vectors[: len(entries)].mean(0))
        self._confusion = _confusion(entries, centred[: len(entries)])
        for row, phrase in enumerate(phrases, len(entries)):
            nearest = np.argsort(-centred[: len(names.entries())] @ centred[row])[:_NEAREST]
            self._confusion = np.vstack([self._confusion, self._confusion[nearest].max(0)])
            self._rows[phrase] = np.array([row])
            entries.append(entries[nearest[0]]._replace(phrase=phrase, kind=phrase))
        self._entries = entries
        self._classes = np.array([entry.class_name for entry in entries])
        self._own = [names.first(name) for name in COCO_CLASSES]

    def name(self, tracklet: Tracklet) -> Tracklet:
        """Returns the tracklet with its belief, if it has an embedding."""
        is_described = self._checks and len(tracklet.embedding)
        return tracklet._replace(belief=self.believe(tracklet) if is_described else None)

    def admits(self, belief: Belief) -> bool:
        """Returns whether it is of an object and, if there are tags, of one that they ask for."""
        return belief.is_tagged if self.tags else belief.branch != names.BACKGROUND

    def is_sure(self, belief: Belief) -> bool:
        """Returns whether it has a class or a tag."""
        return belief.is_tagged or belief.score >= self._config.sure

    def must_see(self, tracklet: Tracklet) -> bool:
        """Returns whether it may be a tag that the detector cannot tell.

        The detector takes most things for something else at times, but seldom for a person.
        """
        if _is_scenery(tracklet):
            return False
        beyond = [rows for tag, rows in self._rows.items() if tag not in COCO_CLASSES]
        if tracklet.label != "person":
            return bool(beyond)
        person = self._confusion[:, COCO_CLASSES.index("person")]
        return any(person[rows].max() > _SAME_BRANCH for rows in beyond)

    def believe(self, tracklet: Tracklet, votes: Mapping[str, float] | None = None) -> Belief:
        """Returns a tracklet's name. `votes` are the other videos', from 0 to 1 for each class."""
        is_checkable = self._checks and tracklet.label in {*COCO_CLASSES, NAMELESS}
        if not (is_checkable and len(tracklet.embedding)) or _is_scenery(tracklet):
            return self._by_detector(tracklet, votes or {}, _UNCHECKED if is_checkable else 1.0)
        weights, nothing = self._fit(tracklet.embedding), np.exp(_NO_OBJECT)
        if tracklet.moves_alone:
            weights[self._classes == "shadow"] = 0
        if tracklet.label != NAMELESS:
            own, nothing = np.array([tracklet.classes.get(n, 0.0) for n in COCO_CLASSES]), 0.0
            weights *= self._confusion @ own + _DOUBT * max(1 - own.sum(), 0)
            weights[self._own] += np.exp(_NO_FIT) * own
        for name, vote in (votes or {}).items():
            weights[self._classes == name] *= 1 + self._config.vote * vote
        belief = self._answer(weights, nothing)
        if tracklet.is_proposal and belief.score < self._config.surer:
            return Belief(names.BACKGROUND, None, names.BACKGROUND, 1 - belief.score)
        return belief

    def recognise(self, embedding: np.ndarray) -> tuple[Belief, float]:
        """Returns the name of a crop that has no detector's word, and its best entry's logit."""
        fit = self._fit(embedding)
        return self._answer(fit.copy(), np.exp(_NO_OBJECT)), float(np.log(fit.max()))

    def _fit(self, embedding: np.ndarray) -> np.ndarray:
        cosines = (self._vectors @ embedding.astype(np.float32)).astype(float)
        return np.exp(self._config.scale * cosines + self._config.bias)

    def _answer(self, weights: np.ndarray, nothing: float) -> Belief:
        """Returns the belief for each entry's weight, and for that of there being no object."""
        total = weights.sum() + nothing
        belief = self._descend(weights / total, nothing / total)
        asked = np.zeros(len(weights), bool)
        for rows in self._rows.values():
            asked[rows] = True
        weights[asked] *= self._config.tag_odds
        # A finer tag goes before one that includes it.
        for tag, rows in sorted(self._rows.items(), key=lambda item: len(item[1])):
            if (share := weights[rows].sum() / (weights.sum() + nothing)) > 0.5:
                branch = self._entries[rows[weights[rows].argmax()]].branch
                kind = self._finer(belief, rows)
                return Belief(tag, kind if kind != tag else None, branch, float(share), True)
        return belief

    def _descend(self, shares: np.ndarray, nothing: float) -> Belief:
        branches = collections.Counter({names.BACKGROUND: 0.0})
        classes: collections.Counter[tuple[str, str]] = collections.Counter()
        kinds: collections.Counter[tuple[str, str | None]] = collections.Counter()
        for row in np.flatnonzero(shares >= 1e-4 * shares.max()):
            _, branch, name, kind = self._entries[row]
            classes[branch, name] += shares[row]
            kinds[name, kind] += shares[row]
            branches[branch] += shares[row]
        if (background := branches.pop(names.BACKGROUND) + nothing) > 0.5:
            return Belief(names.BACKGROUND, None, names.BACKGROUND, float(background))
        ((branch, mass),), sure = branches.most_common(1), self._config.sure
        name, score = next((n, float(s)) for (b, n), s in classes.most_common() if b == branch)
        if score < sure:
            is_plain = mass >= sure and branch in VAGUE
            return Belief(branch if is_plain else NAMELESS, None, branch, score)
        kind = next(
            (k for (n, k), share in kinds.items() if n == name and share >= self._config.surer),
            None,
        )
        return Belief(name, kind, branch, min(score, 1.0))

    def _finer(self, belief: Belief, rows: np.ndarray) -> str | None:
        """Returns the finest sure name, if it is one of those that a tag covers."""
        finest = belief.kind or belief.name
        covered = (self._entries[row] for row in rows)
        return finest if any(finest == (e.kind or e.class_name) for e in covered) else None

    def _by_detector(self, tracklet: Tracklet, votes: Mapping[str, float], most: float) -> Belief:
        config, own = self._config, tracklet.classes
        weights = {name: p * (1 + config.vote * votes.get(name, 0)) for name, p in own.items()}
        name, confidence = likeliest(weights), sum(own.values())
        branch = branch_of(name)
        shares = {tag: sum(own.get(n, 0) for n in covered) for tag, covered in self._covers.items()}
        for tag in sorted(shares, key=lambda tag: (-shares[tag], len(self._covers[tag]))):
            if shares[tag] >= config.tag_share * confidence:
                return Belief(tag, None, branch, most * min(shares[tag], 1), True)
        return Belief(
            name, None, branch, most * min(confidence, 1) * weights[name] / sum(weights.values())
        )


def _is_scenery(tracklet: Tracklet) -> bool:
    """Returns whether it is furniture that spans the scene, whose crop shows what lies on it."""
    return branch_of(tracklet.label) == FIXTURE and spans_the_scene(tracklet.boxes).mean() > 0.5


def _confusion(entries: Sequence[names.Entry], vectors: np.ndarray) -> np.ndarray:
    """Returns (entries, 80): how readily the detector gives each of its classes to each entry."""
    own = [names.first(name) for name in COCO_CLASSES]
    _, branches, classes, _ = map(np.array, zip(*entries, strict=True))
    is_akin = branches[:, None] == branches[own]
    is_same = is_akin & (classes[:, None] == classes[own])
    is_beyond = ~is_same.any(1) & (branches != names.BACKGROUND)
    lookalike = np.interp(vectors @ vectors[own].T, _LOOKALIKE, (0, 1)) * is_beyond[:, None]
    return np.max([is_same, lookalike, np.where(is_akin, _SAME_BRANCH, _OTHER_BRANCH)], axis=0)
