"""A whole one-round run in the sample project, and with 20,000 more files. The model answers at once."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.large_repository import modules
from benchmarks.rows import Row
from benchmarks.serving import elsewhere, serving, to_the_gate

FILES, RUNS = 20_000, 3


def measure(folder: Path) -> Iterator[Row]:
    with serving(folder) as first:
        for job, files in (("label to release gate", 0), (f"with {FILES:,} more files", FILES)):
            story = elsewhere(first)
            story.create(modules(files))
            cold = to_the_gate(story)
            yield Row(job, statistics.median(to_the_gate(story) for _ in range(RUNS)), "s")
            yield Row("the first run there", cold, "s")
