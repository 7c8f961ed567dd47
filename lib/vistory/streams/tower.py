"""An image network with the preprocessing that it was trained with."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from torch import nn

from vistory.arrays import Pixels


@dataclass(frozen=True)
class View:
    """How a picture of any shape becomes a network's input."""

    width: int
    height: int
    #: The share of the short side that a centre crop keeps, or None to squash the whole picture.
    crop: float | None
    resample: Image.Resampling

    @property
    def short_side(self) -> int:
        """A picture this large holds all the detail that the view can use."""
        return round(max(self.width, self.height) / (self.crop or 1))

    def of(self, picture: Image.Image) -> Pixels:
        box = None
        if self.crop is not None:
            zoom = self.crop * min(picture.width / self.width, picture.height / self.height)
            left = max(picture.width - zoom * self.width, 0) / 2
            top = max(picture.height - zoom * self.height, 0) / 2
            box = (left, top, picture.width - left, picture.height - top)
        return np.asarray(picture.resize((self.width, self.height), self.resample, box))


@dataclass(frozen=True)
class Tower:
    #: Normalised (batch, 3, height, width) images to (batch, width) embeddings.
    network: nn.Module
    view: View
    mean: tuple[float, ...]
    std: tuple[float, ...]
    #: Whether embeddings are scaled to length 1, as those compared with text are.
    unit_length: bool
