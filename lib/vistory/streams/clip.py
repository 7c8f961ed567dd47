"""CLIP-family backbones from transformers: images and text in one space."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from torch import nn

from vistory.arrays import Floats, unit_length
from vistory.streams.precision import DTYPES, best_precision
from vistory.streams.tower import Tower, View

_TEXTS_PER_BATCH = 32


class _ImageSide(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        del model.text_model
        self.model = model

    def forward(self, images: torch.Tensor) -> Any:
        return self.model.get_image_features(pixel_values=images).pooler_output


def load_tower(folder: Path) -> Tower:
    model = _load(folder)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    resample = Image.Resampling(processor.resample)
    side = model.config.vision_config.image_size
    crop = min(side / processor.size["shortest_edge"], 1) if processor.do_center_crop else None
    view = View(side, side, crop, resample)
    mean, std = processor.image_mean, processor.image_std
    return Tower(_ImageSide(model), view, mean, std, unit_length=True)


def embed_texts(folder: Path, texts: Sequence[str]) -> tuple[Floats, float]:
    """Unit-length embeddings, (texts, width), and the scale that turns cosines into logits."""
    model = _load(folder)
    del model.vision_model
    scale = model.logit_scale.exp().item()
    model.to(DTYPES[best_precision("cpu")])
    # SigLIP reads the last position, so its texts must be padded as they were in training.
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        [text.lower() for text in texts],
        padding="max_length" if model.config.model_type.startswith("siglip") else "longest",
        max_length=model.config.text_config.max_position_embeddings,
        truncation=True,
        return_tensors="pt",
    )["input_ids"]
    with torch.inference_mode():
        batches = [
            model.get_text_features(input_ids=batch).pooler_output
            for batch in tokens.split(_TEXTS_PER_BATCH)
        ]
    return unit_length(torch.cat(batches).float().numpy()), scale


def _load(folder: Path) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
