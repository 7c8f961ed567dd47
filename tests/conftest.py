import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from tests.isolation import isolate

isolate()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SMALL_BACKBONE = "timm/resnet18.a1_in1k"
SMALL = [
    "--frames=2",
    *(f"--set=backbones.{stream}={SMALL_BACKBONE}" for stream in ("object", "scene", "generic")),
]


@pytest.fixture(scope="session")
def real_data():
    """A folder of research data sets that may not be republished. See docs/development.md."""
    if not os.environ.get("VISTORY_TEST_DATA"):
        pytest.skip("VISTORY_TEST_DATA is not set")
    return Path(os.environ["VISTORY_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def s3():
    """A client of an S3 server on loopback, which vistory and its child processes use too."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    os.environ["AWS_ENDPOINT_URL"] = "http://{}:{}".format(*server.get_host_and_port())
    yield boto3.client("s3")
    server.stop()


@pytest.fixture
def bucket(s3):
    name = f"bucket-{uuid.uuid4().hex}"
    s3.create_bucket(Bucket=name)
    return name


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """The demo's files: demo/CLASS/N.mp4, labels.csv and captions.csv. Copy before changing."""
    from vistory.demo import make_demo

    folder = tmp_path_factory.mktemp("clips")
    make_demo(folder)
    return folder


@pytest.fixture(scope="session")
def database():
    from vistory.streams.wordnet import installed_wordnet

    path = installed_wordnet()
    if path is None:
        stop = pytest.fail if os.environ.get("VISTORY_TEST_WORDNET") else pytest.skip
        stop("WordNet is not installed, and tests do not download it: see docs/captions.md")
    return path


@pytest.fixture(scope="session")
def wordnet(database):
    from vistory.streams.wordnet import open_wordnet

    return open_wordnet(None)
