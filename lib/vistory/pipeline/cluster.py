"""Join the job's cluster, or start a private one. Ray is imported only when it is needed."""

import atexit
import json
import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import vistory
from vistory.errors import UserError
from vistory.files import LocalPath, Location

# Ray reads these when it is imported.
_QUIET_AND_QUICK = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",
}
_LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
}
_WORKER_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Keeps glibc from returning each activation buffer to the kernel and faulting it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}


def deleted_by_ray(location: Location) -> bool:
    """Whether this is in Ray's temporary copy of a job's `--working-dir`."""
    return "/runtime_resources/working_dir_files/" in location.canonical()


def connect(*, shared: Iterable[Location], verbose: bool) -> None:
    """Make Ray ready, once, and check that every node sees the `shared` places."""
    embedded = os.environ.get("RAY_ADDRESS", "local") in ("", "local")
    for name, value in (_QUIET_AND_QUICK | (_LOOPBACK_ONLY if embedded else {})).items():
        os.environ.setdefault(name, value)
    if embedded and "RAY_AUTH_MODE" not in os.environ:
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    import ray

    if not ray.is_initialized():
        options = {"log_to_driver": verbose, "logging_level": "INFO" if verbose else "ERROR"}
        if embedded:
            _start_embedded(options)
        else:
            _join(options)
    _check_visible([str(it) for it in shared if isinstance(it, LocalPath)])


def total(resource: str) -> int:
    import ray

    return int(ray.cluster_resources().get(resource, 0))


def silence(library: str) -> None:
    """Keep one of Ray's libraries off the console unless Ray is verbose. Its log files stay."""
    if not _is_verbose():
        for handler in logging.getLogger(library).handlers:
            if isinstance(handler, logging.StreamHandler):
                handler.setLevel(logging.CRITICAL)


@contextmanager
def core_silenced() -> Iterator[None]:
    """Ray's C++ core writes straight to the stderr descriptor. Its log files stay."""
    if _is_verbose():
        yield
        return
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _is_verbose() -> bool:
    return logging.getLogger("ray").isEnabledFor(logging.INFO)


def _runtime_environment(variables: Mapping[str, str]) -> dict[str, Any]:
    job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")).get("runtime_env") or {}
    return {
        # The workers run the driver's copy of the package, whatever is installed on them.
        "py_modules": [str(Path(vistory.__file__).parent), *job.get("py_modules", [])],
        "env_vars": {**_WORKER_ENVIRONMENT, **variables, **job.get("env_vars", {})},
    }


def _join(options: Mapping[str, Any]) -> None:
    import ray

    # Without this Ray refuses a field that the job also sets. They are merged here instead.
    with _environment(RAY_OVERRIDE_JOB_RUNTIME_ENV="1"):
        try:
            ray.init(runtime_env=_runtime_environment({}), **options)
        except ValueError as error:
            raise UserError(
                f"RAY_ADDRESS={os.environ['RAY_ADDRESS']} is no cluster that a driver can join "
                f"({error}). Use `ray job submit`, or unset it to run on this machine."
            ) from None


def _start_embedded(options: Mapping[str, Any]) -> None:
    import ray

    # Ray asks the cloud metadata services where it runs unless this file is in HOME. Its daemons
    # get a HOME of their own; the driver and the workers keep the user's, with ~/.aws in it.
    daemon_home = tempfile.TemporaryDirectory(prefix="vistory-")
    atexit.register(daemon_home.cleanup)
    Path(daemon_home.name, "ray_bootstrap_config.yaml").write_text("{}")
    runtime = _runtime_environment({"HOME": str(Path.home())})
    with _environment(HOME=daemon_home.name, PYTHONUSERBASE=site.getuserbase()):
        ray.init(address="local", include_dashboard=False, runtime_env=runtime, **options)


def _check_visible(paths: list[str]) -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def missing_here() -> list[str]:
        return [path for path in paths if not Path(path).exists()]

    here = ray.get_runtime_context().get_node_id()
    others = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]
    probe = ray.remote(num_cpus=0)(missing_here)
    answers = {
        node["NodeManagerAddress"]: probe.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote()
        for node in (others if paths else [])
    }
    for address, answer in answers.items():
        if missing := ray.get(answer):
            raise UserError(
                f"The cluster node {address} cannot see {missing[0]}. "
                "On several nodes, use s3:// URIs or a file system that all of them mount."
            )


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
