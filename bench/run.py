"""Runs the benchmarks and prints their tables. `make bench` installs the peers and calls this."""

import argparse
import tempfile
from pathlib import Path

import accuracy
import cells
import choosing
import epochs
import exports
import footprint
import forecasts
import kernel_svms
import linear_models
import monotone
import pnn
import python_package
import reading
import scaling
import streams
import uncertainty
from common import THREADS, Setup, run

SECTIONS = {
    "epochs": epochs.measure,
    "tied": epochs.measure_tied,
    "cells": cells.measure,
    "forecasts": forecasts.measure,
    "svm": kernel_svms.measure,
    "svm-large": kernel_svms.measure_large,
    "pnn": pnn.measure,
    "linear": linear_models.measure,
    "streams": streams.measure,
    "reading": reading.measure,
    "footprint": footprint.measure,
    "exports": exports.measure,
    "scaling": scaling.measure,
    "tables": accuracy.measure_tables,
    "recipe": accuracy.measure_recipe,
    "images": accuracy.measure_images,
    "intervals": uncertainty.measure_intervals,
    "likelihood": uncertainty.measure_likelihood,
    "deviance": uncertainty.measure_deviance,
    "monotone": monotone.measure,
    "tune": choosing.measure_tuning,
    "grid": choosing.measure_grid,
    "python": python_package.measure_calls,
    "cluster": python_package.measure_cluster,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS))
    arguments = parser.parse_args()

    print(f"{run(arguments.build / 'lamella', '--version').strip()}, {THREADS} threads")
    for section in arguments.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            SECTIONS[section](Setup(arguments.build, arguments.peers, Path(scratch)))


if __name__ == "__main__":
    main()
