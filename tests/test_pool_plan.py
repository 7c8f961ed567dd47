import pytest
from hypothesis import given
from hypothesis import strategies as st

from vistory.config import Extraction
from vistory.errors import UserError
from vistory.files import Entry
from vistory.pipeline.pool_plan import divide, plan_pool

GIB = 2**30
CPU_NODE, GPU_NODE = {"CPU": 8, "memory": 32 * GIB}, {"CPU": 16, "GPU": 2, "memory": 64 * GIB}


@pytest.mark.parametrize(
    ("nodes", "videos", "settings", "expected"),
    [
        ([CPU_NODE], 100, {}, (8, 1, False)),
        ([CPU_NODE], 2, {}, (2, 4, False)),
        ([{"CPU": 8, "memory": 4 * GIB}], 100, {}, (2, 4, False)),
        ([CPU_NODE, GPU_NODE], 100, {}, (2, 7, True)),
        ([CPU_NODE, GPU_NODE], 100, {"device": "cpu"}, (24, 1, False)),
    ],
)
def test_the_pool_takes_gpus_if_any_and_never_more_cpus_than_exist(
    nodes, videos, settings, expected
):
    plan = plan_pool(nodes, sum(node["CPU"] for node in nodes), videos, Extraction(**settings))
    assert (plan.actors, plan.cpus, plan.on_gpu) == expected


@pytest.mark.parametrize("settings", [{"device": "gpu"}, {"cpus_per_actor": 9}])
def test_a_pool_that_could_never_start_is_refused(settings):
    with pytest.raises(UserError, match=f"extraction.{next(iter(settings))}"):
        plan_pool([CPU_NODE], 8, 10, Extraction(**settings))


@given(st.lists(st.integers(0, 2**30), min_size=1, max_size=200))
def test_every_video_is_in_exactly_one_task(sizes):
    videos = [Entry(str(index), size, "") for index, size in enumerate(sizes)]
    tasks = divide(videos, plan_pool([CPU_NODE], 8, len(videos), Extraction()))
    assert [video for task in tasks for video in task] == videos


def test_one_video_takes_only_the_cpus_that_are_free():
    assert plan_pool([CPU_NODE], 3, 1, Extraction()).cpus == 3
