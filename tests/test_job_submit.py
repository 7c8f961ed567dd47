"""`ray job submit` against a head from `ray start`, with the videos and results in S3."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.commands import predictions, table
from tests.conftest import SMALL

PROJECT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
MARK = "said by the submitted code"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the project that can be told from the installed one."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("lib", "jobs"):
        shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PROJECT / ".gitignore", folder)
    source = folder / "lib/vistory/video/sampling.py"
    source.write_text(source.read_text().replace("the file is empty", MARK))
    return folder


@pytest.fixture(scope="module")
def submit(checkout, s3, tmp_path_factory):
    port = free_port()
    environment = os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(16),
    }
    ports = [f"--port={free_port()}", f"--dashboard-port={port}"]
    ports += [f"--dashboard-agent-listen-port={free_port()}"]
    ports += [f"--ray-client-server-port={free_port()}"]
    log = tmp_path_factory.mktemp("head") / "log"
    head = subprocess.Popen(
        [BIN / "ray", "start", "--head", "--block", "--num-cpus=2", *ports],
        cwd=checkout,
        env=environment,
        stdout=log.open("w"),
        stderr=subprocess.STDOUT,
    )

    def ray_job(command, *arguments):
        return subprocess.run(
            [BIN / "ray", "job", command, f"--address=http://127.0.0.1:{port}", *arguments],
            cwd=checkout,
            env=environment,
            capture_output=True,
            text=True,
            timeout=400,
        )

    try:
        deadline = time.monotonic() + 120
        while ray_job("list").returncode:
            assert head.poll() is None and time.monotonic() < deadline, log.read_text()
        yield lambda *arguments: ray_job("submit", *arguments)
    finally:
        head.terminate()
        head.wait(60)


@pytest.mark.parametrize("upload", [["--working-dir", "."], []], ids=["uploaded", "on the head"])
def test_a_submitted_job_reads_and_writes_s3(submit, s3, bucket, clips, upload):
    for clip in (clips / "demo").glob("c*/*.mp4"):
        s3.upload_file(str(clip), bucket, f"videos/{clip.parent.name}/{clip.name}")
    s3.put_object(Bucket=bucket, Key="videos/cat/empty.mp4", Body=b"")
    out = f"s3://{bucket}/out"
    job = ["python", "jobs/full_pipeline.py", f"s3://{bucket}/videos", "--out", out, *SMALL]
    done = submit(*upload, "--", *job, "--set=training.checkpoint_every_s=0.3")
    assert done.returncode == 0, done.stdout + done.stderr
    rows = predictions(out)
    assert len(rows) == 15
    assert all(row["labels"][0] == video.split("/")[0] for video, row in rows.items())
    assert [row["reason"] for row in table(out, "failures.parquet")] == [MARK]
    left = s3.list_objects_v2(Bucket=bucket, Prefix="out/checkpoints/").get("Contents", [])
    assert not any(item["Size"] for item in left)


def test_results_are_not_written_where_ray_deletes_them(submit, clips):
    job = ["python", "jobs/extract.py", str(clips / "demo"), "--out", "results"]
    done = submit("--working-dir", ".", "--", *job)
    assert done.returncode != 0
    assert "which Ray deletes" in done.stdout
