"""The environment of the tests and benchmarks: Ray on loopback, no telemetry, no real AWS."""

import os
from pathlib import Path


def isolate():
    """Call this before Ray or boto3 is imported. Child processes inherit it."""
    # Downloaded weights stay in the real cache.
    cache = Path(os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache")))
    # Ray asks the cloud metadata services where it runs unless this file is in HOME.
    home = cache / "vistory" / "test-home"
    home.mkdir(parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    for name in list(os.environ):
        if name.startswith("AWS_") or name == "RAY_ADDRESS":
            del os.environ[name]
    os.environ.update(
        HOME=str(home),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="disabled",
        RAY_DATA_USAGE_DISABLED="1",
        RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
        GLOO_SOCKET_IFNAME="lo0" if os.uname().sysname == "Darwin" else "lo",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_REGION="us-east-1",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing-secret",
        DO_NOT_TRACK="1",
        HF_HUB_DISABLE_TELEMETRY="1",
    )
