"""What the network is trained on, and what training returns. Free of torch."""

from dataclasses import dataclass, replace
from typing import Self

from vistory.arrays import Floats, Streams, take_rows
from vistory.config import Fusion
from vistory.fusion.network import Weights


@dataclass(frozen=True)
class Examples:
    streams: Streams
    #: (videos, outputs). Each row sums to 1.
    targets: Floats

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: slice) -> Self:
        return type(self)(take_rows(self.streams, rows), self.targets[rows])


@dataclass(frozen=True)
class NetworkTask:
    train: Examples
    val: Examples
    #: Whether to train again, on both sets, for as many epochs as validation chose.
    refit: bool
    settings: Fusion
    seed: int

    def shard(self, worker: int, workers: int) -> Self:
        rows = slice(worker, None, workers)
        return replace(self, train=self.train.take(rows), val=self.val.take(rows))


@dataclass(frozen=True)
class TrainedNetwork:
    weights: Weights
    #: The best epoch's weights, which no validation row has trained.
    early_weights: Weights
    best_epoch: int
    #: Cross-entropy after each epoch.
    train_loss: list[float]
    val_loss: list[float]
