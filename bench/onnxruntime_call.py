"""Prints the least seconds that onnxruntime takes on a file's rows, however it is called."""

import csv
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime


def seconds_for(call: Callable[[], object]) -> float:
    """The best mean of stretches of at least 20 ms, over a second."""
    means: list[float] = []
    start = time.perf_counter()
    while len(means) < 3 or time.perf_counter() < start + 1:
        begun, calls = time.perf_counter(), 0
        while time.perf_counter() < begun + 0.02:
            call()
            calls += 1
        means.append((time.perf_counter() - begun) / calls)
    return min(means)


def ways_to_call(session: Any, rows: list[dict[str, str]]) -> list[Callable[[], object]]:
    kinds = {"tensor(string)": object, "tensor(double)": float}
    feeds = {
        each.name: np.array([[row[each.name]] for row in rows], kinds[each.type])
        for each in session.get_inputs()
    }
    output = [session.get_outputs()[-1].name]

    def in_pieces(size: int) -> Callable[[], object]:
        starts = range(0, len(rows), size)
        pieces = [{name: feeds[name][at : at + size] for name in feeds} for at in starts]
        return lambda: [session.run(output, piece) for piece in pieces]

    ways = [in_pieces(size) for size in {len(rows), min(len(rows), 256)}]
    if all(cells.dtype != object for cells in feeds.values()):  # strings cannot be bound
        binding = session.io_binding()
        for name, cells in feeds.items():
            binding.bind_cpu_input(name, cells)
        binding.bind_output(output[0])
        ways.append(partial(session.run_with_iobinding, binding))
    return ways


def main() -> None:
    model, data, threads = sys.argv[1:]
    with Path(data).open(newline="") as file:
        rows = list(csv.DictReader(file))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session = onnxruntime.InferenceSession(model, options)
    print(min(map(seconds_for, ways_to_call(session, rows))))


if __name__ == "__main__":
    main()
