"""What a command says when it has finished."""

from collections.abc import Mapping, Sequence
from typing import Any

from vistory.console import count, say
from vistory.errors import some_of
from vistory.pipeline.extract import Extracted
from vistory.store.out import Out

_FAILURES_SHOWN = 3


def say_results(extracted: Extracted, metrics: Mapping[str, Any], out: Out) -> None:
    say_videos(extracted)
    files = ["predictions.parquet", "metrics.json"]
    scores = metrics["classification"]
    if scores:
        files += ["explanations.parquet", "class_groups.parquet", "model/"]
        say(f"Val:      {_scores(scores['val'])}")
        say(f"Test:     {_scores(scores['test'])}")
    if new := metrics["new_classes"]:
        say(f"By name:  {some_of(new)}")
        test = (scores and scores["test"]) or {}
        known = [key for key in ("seen", "unseen", "harmonic_mean") if test.get(key) is not None]
        if known:
            shares = (f"{key.replace('_', ' ')} {test[key]:.1%}" for key in known)
            say(f"          {', '.join(shares)}")
    if story := metrics["story"]:
        files += ["triplets.parquet", "model/"]
        say(f"Story:    {story['level']}")
        say(f"          val:  {_story_scores(story['val'])}")
        if test := story["test"]:
            say(f"          test: {_story_scores(test)}")
            say(f"          constant guess: {_by_slot(test['constant_guess'])}")
    say_files(out, list(dict.fromkeys(files)))


def say_files(out: Out, files: Sequence[str]) -> None:
    say(f"Results:  {out.root}")
    say(f"          {', '.join([*files, 'features/', 'failures.parquet'])}")


def say_videos(extracted: Extracted) -> None:
    new, figures, failures = extracted.new, extracted.figures, extracted.failures
    how = f" ({figures['device']}, {figures['precision']})" if figures else ""
    reused = len(extracted.videos) - new
    say(f"\nVideos:   {new:,} extracted{how}, {reused:,} reused, {len(failures):,} failed")
    for failure in failures[:_FAILURES_SHOWN]:
        say(f"          {failure.video_id}: {failure.reason}")
    if len(failures) > _FAILURES_SHOWN:
        say(f"          and {len(failures) - _FAILURES_SHOWN:,} more")
    if damaged := sum(video.damaged for video in extracted.videos):
        say(f"          {damaged:,} could be read only in part (`damaged` in features/)")


def _scores(scores: Mapping[str, Any] | None) -> str:
    if scores is None or scores["top1"] is None:
        return "no videos" if scores is None else "only negative examples"
    top5 = f", top-5 {scores['top5']:.1%}" if len(scores["classes"]) > 5 else ""
    return (
        f"top-1 {scores['top1']:.1%}{top5}, mAP {scores['mAP']:.1%} "
        f"on {count(scores['videos'], 'video')}"
    )


def _story_scores(scores: Mapping[str, Any]) -> str:
    return f"{_by_slot(scores['accuracy'])} on {count(scores['videos'], 'video')}"


def _by_slot(shares: Mapping[str, float | None]) -> str:
    return ", ".join(f"{slot} {it:.1%}" for slot, it in shares.items() if it is not None)
