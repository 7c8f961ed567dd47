"""Batches of pixels to embeddings. Needs neither Ray nor a video decoder."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from vistory.arrays import Floats, Pixels
from vistory.config import Precision
from vistory.errors import UserError
from vistory.streams import classifier, clip, torchvision_nets
from vistory.streams.checkpoint import Checkpoint, TorchvisionNet
from vistory.streams.precision import DTYPES, with_precision
from vistory.streams.tower import Tower


def load_tower(checkpoint: Checkpoint) -> Tower:
    if isinstance(checkpoint, TorchvisionNet):
        return torchvision_nets.load_tower(checkpoint)
    family = classifier if checkpoint.family == "classifier" else clip
    tower: Tower = family.load_tower(checkpoint.folder())
    return tower


class Encoder:
    """Runs several towers on the same frames. It converts their networks in place."""

    def __init__(self, towers: Mapping[str, Tower], *, device: str, precision: Precision) -> None:
        if precision == "int8" and device != "cpu":
            raise UserError("extraction.precision=int8 runs on CPUs only.")
        self.views = {name: tower.view for name, tower in towers.items()}
        self._towers = towers
        self._device = device
        self._precision = precision
        self._normalisers = {}
        for name, tower in towers.items():
            with_precision(tower.network, precision).to(device)
            mean, std = (torch.tensor(it).view(3, 1, 1) for it in (tower.mean, tower.std))
            self._normalisers[name] = ((-mean / std).to(device), (1 / (255 * std)).to(device))

    @torch.inference_mode()
    def encode(self, frames: Sequence[Mapping[str, Pixels]]) -> dict[str, Floats]:
        """Each frame holds a (height, width, 3) view per tower. Returns (frames, width) each."""
        # Everything is queued on the device before the first result is waited for.
        queued = {name: self._run(name, [it[name] for it in frames]) for name in self._towers}
        embeddings = {name: result.cpu().numpy() for name, result in queued.items()}
        if not all(np.isfinite(values).all() for values in embeddings.values()):
            raise UserError(
                f"A backbone overflows in {self._precision}. Set extraction.precision=fp32."
            )
        return embeddings

    def _run(self, name: str, views: list[Pixels]) -> torch.Tensor:
        tower = self._towers[name]
        batch = torch.empty(
            (len(views), *views[0].shape), dtype=torch.uint8, pin_memory=self._device == "cuda"
        )
        np.stack(views, out=batch.numpy())
        pixels = batch.to(self._device, non_blocking=True).permute(0, 3, 1, 2)
        offset, scale = self._normalisers[name]
        images = torch.addcmul(offset, pixels.float(), scale).to(DTYPES[self._precision])
        embeddings: torch.Tensor = tower.network(images).float()
        return torch.nn.functional.normalize(embeddings) if tower.unit_length else embeddings
