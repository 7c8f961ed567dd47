"""Train the OSF network, alone or as one worker of a torch.distributed group."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
import torch.distributed as distributed
from torch.nn import functional

from vistory.errors import UserError
from vistory.fusion.examples import NetworkTask, TrainedNetwork
from vistory.fusion.network import forward, initial_weights

#: Tensors and plain values: all that is needed to go on after an epoch.
State: TypeAlias = dict[str, Any]
_Tensors: TypeAlias = dict[str, torch.Tensor]


def train_network(
    task: NetworkTask,
    *,
    device: str | torch.device = "cpu",
    resume: State | None = None,
    after_epoch: Callable[[State], None] = lambda state: None,
) -> TrainedNetwork:
    """In a group, `task` is this worker's shard. Resuming gives the uninterrupted result."""
    settings = task.settings
    state = resume or {"refitting": False, "epoch": 0, "train_loss": [], "val_loss": []}
    learner = _Learner(task, device, state)

    def finish_epoch() -> None:
        state["epoch"] += 1
        state.update(weights=learner.weights, optimiser=learner.optimiser.state_dict())
        after_epoch(state)

    while not state["refitting"] and state["epoch"] < min(
        settings.max_epochs, state.get("best_epoch", 0) + settings.patience
    ):
        state["train_loss"].append(learner.run_epoch(state["epoch"], with_val=False))
        loss = learner.val_loss()
        if not math.isfinite(loss):
            raise UserError("Training diverged. Lower fusion.learning_rate.")
        if loss < min(state["val_loss"], default=math.inf):
            state.update(best_epoch=state["epoch"] + 1, early_weights=learner.snapshot())
        state["val_loss"].append(loss)
        finish_epoch()

    if task.refit and not state["refitting"]:
        state.update(refitting=True, epoch=0)
        learner.restart()
    while task.refit and state["epoch"] < state["best_epoch"]:
        learner.run_epoch(state["epoch"], with_val=True)
        finish_epoch()

    early = state["early_weights"]
    weights, early_weights = (
        {name: values.cpu().numpy() for name, values in it.items()}
        for it in (learner.snapshot() if task.refit else early, early)
    )
    return TrainedNetwork(
        weights, early_weights, state["best_epoch"], state["train_loss"], state["val_loss"]
    )


class _Learner:
    def __init__(self, task: NetworkTask, device: str | torch.device, state: State) -> None:
        self._task, self._device = task, device
        self._rank = distributed.get_rank() if distributed.is_initialized() else 0
        # Training rows first, then validation rows.
        self._streams = {
            name: self._tensor(np.concatenate([values, task.val.streams[name]]))
            for name, values in task.train.streams.items()
        }
        self._targets = self._tensor(np.concatenate([task.train.targets, task.val.targets]))
        counts = _sum_over_workers(self._tensor([len(task.train), len(task.val)]))
        self._train_total, self._val_total = (int(count) for count in counts)
        self.restart(state.get("weights"))
        if "optimiser" in state:
            self.optimiser.load_state_dict(state["optimiser"])

    def restart(self, weights: _Tensors | None = None) -> None:
        settings = self._task.settings
        widths = {name: values.shape[1] for name, values in self._streams.items()}
        start = weights or initial_weights(
            widths, self._targets.shape[1], settings, self._task.seed
        )
        self.weights = {
            name: self._tensor(values).detach().clone().requires_grad_()
            for name, values in start.items()
        }
        self.optimiser = torch.optim.AdamW(
            self.weights.values(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
        )

    def snapshot(self) -> _Tensors:
        return {name: values.detach().clone() for name, values in self.weights.items()}

    def run_epoch(self, epoch: int, *, with_val: bool) -> float:
        # Seeded by the epoch, so a checkpoint needs no generator state.
        random = np.random.default_rng([self._task.seed, self._rank, epoch])
        noise = torch.Generator(self._device).manual_seed(int(random.integers(2**63)))
        own = len(self._targets) if with_val else len(self._task.train)
        total = self._train_total + with_val * self._val_total
        steps = math.ceil(total / self._task.settings.batch_size)
        summed = self._tensor(0)
        for rows in np.array_split(random.permutation(own), steps):
            loss = self._noisy_loss(torch.as_tensor(rows, device=self._device), random, noise)
            self.optimiser.zero_grad()
            (loss * steps / total).backward()
            for values in self.weights.values():
                assert values.grad is not None
                _sum_over_workers(values.grad)
            self.optimiser.step()
            summed += loss.detach()
        return _sum_over_workers(summed).item() / total

    @torch.no_grad()
    def val_loss(self) -> float:
        rows = slice(len(self._task.train), None)
        scores = forward(self.weights, {name: it[rows] for name, it in self._streams.items()})
        loss = functional.cross_entropy(scores, self._targets[rows], reduction="sum")
        return _sum_over_workers(loss).item() / self._val_total

    def _noisy_loss(
        self, rows: torch.Tensor, random: np.random.Generator, noise: torch.Generator
    ) -> torch.Tensor:
        settings = self._task.settings
        mixup = settings.mixup
        share = self._tensor(random.beta(mixup, mixup, (len(rows), 1))) if mixup else None

        def mixed(values: torch.Tensor) -> torch.Tensor:
            batch = values[rows]
            # The rows are in random order, so a row's neighbour is a random partner.
            return batch if share is None else batch.lerp(batch.roll(1, 0), share)

        def dropped(values: torch.Tensor, rate: float) -> torch.Tensor:
            if not rate:
                return values
            kept = torch.rand(values.shape, generator=noise, device=self._device) >= rate
            return values * (kept / (1 - rate))

        inputs = {
            name: dropped(mixed(values), settings.input_dropout)
            for name, values in self._streams.items()
        }
        scores = forward(self.weights, inputs, lambda units: dropped(units, settings.dropout))
        return functional.cross_entropy(scores, mixed(self._targets), reduction="sum")

    def _tensor(self, values: object) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device)


def _sum_over_workers(values: torch.Tensor) -> torch.Tensor:
    if distributed.is_initialized():
        distributed.all_reduce(values)
    return values
