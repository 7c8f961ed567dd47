"""Steady-state extraction beside a plain fp32 loop over the same backbones and frames.

python -m benchmarks.extraction VIDEOS
"""

import sys
import tempfile
import time

import timm
import torch
import transformers

from vistory.config import Config
from vistory.files import locate
from vistory.pipeline.extract import extract
from vistory.pipeline.job import open_job
from vistory.video.sampling import sample_clip


def plain_loop_rate(job):
    """Decode a video, preprocess it and run both models on all cores; then the next."""
    backbones = job.features.recipe.backbones
    objects = timm.create_model(f"local-dir:{backbones['object'].folder()}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(objects))
    generic = transformers.AutoModel.from_pretrained(backbones["generic"].folder()).eval()
    processor = transformers.AutoImageProcessor.from_pretrained(backbones["generic"].folder())

    @torch.inference_mode()
    def encode(video):
        with (job.collection.root / video.path).open(video.size) as file:
            pictures = sample_clip(file, job.config.sampling, short_side=256).pictures
        objects.forward_features(torch.stack([transform(picture) for picture in pictures]))
        generic.get_image_features(**processor(pictures, return_tensors="pt"))
        return len(pictures)

    videos = list(job.collection.videos.values())
    encode(videos[0])
    started = time.monotonic()
    return sum(map(encode, videos)) / (time.monotonic() - started)


def main(videos):
    with tempfile.TemporaryDirectory() as out:
        job = open_job(locate(videos), locate(out), Config())
        job.claim_out()
        started = time.monotonic()
        figures = extract(job).figures
        start_up_s = time.monotonic() - started - figures["steady_state_s"]
        ours, plain = figures["frames"] / figures["steady_state_s"], plain_loop_rate(job)
    print(f"vistory ({figures['precision']}): {ours:.1f} frames/s after {start_up_s:.0f} s")
    print(f"plain fp32 loop ({torch.get_num_threads()} threads): {plain:.1f} frames/s")
    print(f"ratio: {ours / plain:.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
