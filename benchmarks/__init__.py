"""Run these from the project's root: `python -m benchmarks.NAME`."""

from tests.isolation import isolate

isolate()
