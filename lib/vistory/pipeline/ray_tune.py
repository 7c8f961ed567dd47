"""Run trials on Ray Tune, and stop the weak ones early."""

import os
import time
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from ray import tune
from ray.tune.schedulers import AsyncHyperBandScheduler

from vistory.config import Config
from vistory.errors import UserError
from vistory.files import Location
from vistory.pipeline.cluster import silence
from vistory.pipeline.objectives import Objective

#: Takes a trial's number, its score (None if it was stopped or failed), its status and seconds.
Finished = Callable[[int, float | None, str, float], None]


def run_trials(
    objective: Objective, configs: Mapping[int, Config], scratch: Location, finished: Finished
) -> None:
    """`configs` are by trial number. Trial 0 is never stopped, so that it can be compared."""
    silence("ray.tune")
    # Results are recorded by `finished`, not in Tune's own files.
    os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    # The newer reporter prints its banner at any verbosity.
    os.environ.setdefault("RAY_AIR_NEW_OUTPUT", "0")
    # Ctrl-C must end the job, not just this part of the sweep.
    os.environ.setdefault("TUNE_DISABLE_SIGINT_HANDLER", "1")
    filesystem, storage = scratch.parent.arrow_filesystem()
    scratch.delete_folder()
    results = tune.Tuner(
        tune.with_parameters(_trial, objective=objective, configs=dict(configs)),
        param_space={"number": tune.grid_search(list(configs))},
        tune_config=tune.TuneConfig(scheduler=_SparingTheFirst(), reuse_actors=True),
        run_config=tune.RunConfig(
            name=scratch.name,
            storage_path=storage,
            storage_filesystem=filesystem,
            callbacks=[_Recorder(finished)],
            verbose=0,
        ),
    ).fit()
    scratch.delete_folder()
    if results.errors:
        raise results.errors[0]


def _trial(trial: dict[str, int], objective: Objective, configs: Mapping[int, Config]) -> None:
    started, steps = time.monotonic(), count(1)
    state: dict[str, Any] = {"step": 0, "so_far": 0.0, "score": None, "status": "stopped early"}

    def report(**news: Any) -> None:
        state.update(news, seconds=time.monotonic() - started)
        tune.report(dict(state))

    try:
        score = objective(configs[trial["number"]], lambda it: report(step=next(steps), so_far=it))
    except UserError as error:
        report(status=f"failed: {error}")
    else:
        report(score=score, status="finished")


class _SparingTheFirst(AsyncHyperBandScheduler):
    def __init__(self) -> None:
        super().__init__("step", "so_far", "max", max_t=2**20, reduction_factor=2)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        decision: str = super().on_trial_result(tune_controller, trial, result)
        return self.CONTINUE if trial.config["number"] == 0 else decision


class _Recorder(tune.Callback):
    def __init__(self, finished: Finished) -> None:
        self._finished = finished

    def __getstate__(self) -> dict[str, Any]:
        # Tune saves its callbacks for a resumption of its own, which is not used.
        return {}

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        last = trial.last_result
        self._finished(trial.config["number"], last["score"], last["status"], last["seconds"])
