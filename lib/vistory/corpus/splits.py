"""Seeded, stratified splits and folds that keep linked videos together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from vistory import config
from vistory.errors import UserError
from vistory.hashing import digest

# From the split that a model sees most of to the one that it never sees.
_SPLITS = ("train", "val", "test")
# Negative examples are shared out like a class.
_NEGATIVE = frozenset({""})


@dataclass(slots=True)
class _Unit:
    """Videos that no draw divides."""

    #: The linked videos, also those that are not being split.
    linked: list[str]
    videos: list[str]
    classes: frozenset[str]
    stratum: str
    split: str = "train"
    #: The splits that a draw may still move it to.
    open_to: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return len(self.videos)


def assign_splits(
    labels: Mapping[str, frozenset[str]],
    *,
    given: Mapping[str, str],
    together: Sequence[Mapping[str, str]],
    kept: Mapping[str, str],
    settings: config.Split,
    seed: int,
) -> dict[str, str]:
    """The split of each video in `labels`: as `given`, else as `kept`, else drawn.

    Videos that share a key in any mapping of `together` are drawn as one. A video outside `labels`
    gets no split, but still links others and passes its given split on to them. `kept` is an
    earlier result. Test is a share of the unmarked videos, and val a share of the training ones.
    """
    splits: dict[str, str] = {}
    drawable: list[tuple[_Unit, bool]] = []
    for unit in _units(labels, together, seed):
        marks = _splits_of(unit.linked, given)
        if marks and marks[-1] != "train":
            splits |= {video: given.get(video, marks[0]) for video in unit.videos}
        else:
            drawable.append((unit, bool(marks)))
    draws_val = "val" not in splits.values()
    draws_test = "test" not in splits.values() and settings.test > 0

    targets: dict[str, dict[str, float]] = {"test": defaultdict(float), "val": defaultdict(float)}
    for unit, marked in drawable:
        test_share = settings.test if draws_test and not marked else 0
        val_share = settings.val * (1 - test_share) if draws_val else 0
        shares = {"test": test_share, "val": val_share}
        for split, share in shares.items():
            targets[split][unit.stratum] += share * unit.size
        _restore(unit, kept, tuple(split for split, share in shares.items() if share))

    units = [unit for unit, _ in drawable]
    trained = {c for v, split in splits.items() if split == "train" for c in labels[v] or _NEGATIVE}
    _Draw(units, targets, trained).run()
    if draws_val and not any(unit.split == "val" for unit in units):
        # Every kept validation video has gone, and training cannot do without some.
        for unit in units:
            unit.open_to = ("val",) if unit.split == "train" else ()
        _Draw(units, targets, trained).run()
    splits |= {video: unit.split for unit in units for video in unit.videos}
    return dict(sorted(splits.items()))


def draw_folds(
    labels: Mapping[str, frozenset[str]],
    *,
    together: Sequence[Mapping[str, str]],
    folds: int,
    seed: int,
) -> dict[str, int]:
    """The fold of each video in `labels`, from 0 to `folds` - 1. No fold is empty."""
    units = _units(labels, together, seed)
    if not 2 <= folds <= len(units):
        raise UserError(
            f"Cannot cross-validate with {folds} folds. It takes at least 2, and at most one for "
            f"each video or group, of which there are {len(units)}."
        )
    sizes = [0] * folds
    stratum_sizes: dict[str, list[int]] = defaultdict(lambda: [0] * folds)
    result: dict[str, int] = {}
    # Large units go first, so that small ones can even the folds out.
    for unit in sorted(units, key=lambda unit: (-unit.size, unit.stratum)):
        in_stratum = stratum_sizes[unit.stratum]
        _, _, fold = min(zip(in_stratum, sizes, range(folds), strict=True))
        in_stratum[fold] += unit.size
        sizes[fold] += unit.size
        result |= dict.fromkeys(unit.videos, fold)
    return dict(sorted(result.items()))


def unit_numbers(videos: Iterable[str], together: Sequence[Mapping[str, str]]) -> dict[str, int]:
    """Linked videos share a number."""
    units = enumerate(_components(videos, together))
    return {video: number for number, linked in units for video in linked}


def _units(
    labels: Mapping[str, frozenset[str]], together: Sequence[Mapping[str, str]], seed: int
) -> list[_Unit]:
    """The units in seeded order, each in the stratum of its rarest class."""
    counts = Counter(name for names in labels.values() for name in names or _NEGATIVE)
    units = []
    for linked in _components(labels, together):
        videos = [video for video in linked if video in labels]
        sets = {labels[video] or _NEGATIVE for video in videos}
        classes = sets.pop() if len(sets) == 1 else frozenset().union(*sets)
        stratum = min(classes, key=lambda name: (counts[name], name))
        units.append(_Unit(linked, videos, classes, stratum))
    return sorted(units, key=lambda unit: digest(seed, min(unit.videos)))


def _components(
    videos: Iterable[str], together: Sequence[Mapping[str, str]]
) -> Iterable[list[str]]:
    """The connected components that hold any of `videos`."""
    links: dict[str, list[str]] = defaultdict(list)
    for keys in together:
        first_with_key: dict[str, str] = {}
        for video, key in keys.items():
            if (first := first_with_key.setdefault(key, video)) != video:
                links[first].append(video)
                links[video].append(first)
    seen = set()
    for video in videos:
        if video not in seen:
            seen.add(video)
            component = [video]
            for member in component:
                for other in links.get(member, ()):
                    if other not in seen:
                        seen.add(other)
                        component.append(other)
            yield component


def _splits_of(videos: list[str], splits: Mapping[str, str]) -> list[str]:
    return sorted({splits[video] for video in videos if video in splits}, key=_SPLITS.index)


def _restore(unit: _Unit, kept: Mapping[str, str], drawn: tuple[str, ...]) -> None:
    """Put a unit where it was kept, if a draw could; leave a new one open to the draw."""
    earlier = _splits_of(unit.videos, kept)
    if earlier and earlier[0] in drawn:
        unit.split = earlier[0]
    elif not earlier or earlier[0] == "test":
        unit.open_to = drawn


class _Draw:
    """Moves open units from train to test and val, towards a number of videos per stratum."""

    def __init__(
        self, units: list[_Unit], targets: dict[str, dict[str, float]], trained: set[str]
    ) -> None:
        """`trained` are the classes with training videos outside `units`."""
        self._units, self._targets = units, targets
        self._deficits = {split: dict(target) for split, target in targets.items()}
        self._class_units = {"train": Counter(trained), "val": Counter(), "test": Counter()}
        for unit in units:
            self._count(unit, 1)

    def run(self) -> None:
        self._train_on_every_class()
        self._cover_every_class("test")
        self._cover_every_class("val")
        self._fill()
        self._round_up("test")
        self._round_up("val")

    def _train_on_every_class(self) -> None:
        """Take back a kept unit of each class whose training videos have gone."""
        for split in ("val", "test"):
            for unit in self._units:
                if unit.split == split and self._scarcest(unit) == 0:
                    self._move(unit, "train")

    def _cover_every_class(self, split: str) -> None:
        by_class = defaultdict(list)
        for unit in self._units:
            if split in unit.open_to:
                for name in unit.classes:
                    by_class[name].append(unit)
        target = self._targets[split]
        for name in sorted(by_class, key=lambda name: (len(by_class[name]), name)):
            if not self._class_units[split][name]:
                # The first unit within its stratum's target, or else the smallest.
                by_fit = sorted(by_class[name], key=lambda u: (u.size > target[u.stratum]) * u.size)
                if chosen := next((unit for unit in by_fit if self._can_move(unit, split)), None):
                    self._move(chosen, split)

    def _fill(self) -> None:
        """Fill both splits in step, so that neither takes all the units that are small enough."""
        for unit in self._units:
            needs = [
                (deficit / self._targets[split][unit.stratum], split)
                for split in unit.open_to
                if unit.size <= (deficit := self._deficits[split][unit.stratum])
                and self._can_move(unit, split)
            ]
            if needs:
                self._move(unit, max(needs)[1])

    def _round_up(self, split: str) -> None:
        """Give the neediest strata one more unit while that brings the whole nearer its target."""
        deficits = self._deficits[split]
        smallest: dict[str, _Unit] = {}
        for unit in self._units:
            if self._can_move(unit, split) and unit.size <= smallest.get(unit.stratum, unit).size:
                smallest[unit.stratum] = unit
        total = sum(deficits.values())
        for unit in sorted(smallest.values(), key=lambda unit: -deficits[unit.stratum] / unit.size):
            if deficits[unit.stratum] > 0 and unit.size < 2 * total and self._can_move(unit, split):
                self._move(unit, split)
                total -= unit.size

    def _can_move(self, unit: _Unit, split: str) -> bool:
        if split not in unit.open_to:
            return False
        # A class's last unit is for training, and the one before it for val.
        spare_for_val = split == "test" and "val" in unit.open_to
        train, val = self._class_units["train"], self._class_units["val"]
        return all(train[name] > 1 + (spare_for_val and not val[name]) for name in unit.classes)

    def _scarcest(self, unit: _Unit) -> int:
        """The fewest training units that any of this unit's classes has."""
        return min(self._class_units["train"][name] for name in unit.classes)

    def _move(self, unit: _Unit, split: str) -> None:
        self._count(unit, -1)
        unit.split, unit.open_to = split, ()
        self._count(unit, 1)

    def _count(self, unit: _Unit, sign: int) -> None:
        for name in unit.classes:
            self._class_units[unit.split][name] += sign
        if unit.split != "train":
            self._deficits[unit.split][unit.stratum] -= sign * unit.size
