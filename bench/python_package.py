"""The benchmarks of the Python package, which run in the environment that it was built for."""

import os
from pathlib import Path

from common import Setup, Word, run


def run_script(setup: Setup, name: str, *words: Word) -> None:
    python = setup.build / "venv" / "bin" / "python"
    script = Path(__file__).with_name(name)
    print(run("env", f"PYTHONPATH={setup.build / 'python'}", python, script, *words), end="")


def measure_calls(setup: Setup) -> None:
    run_script(setup, "python_calls.py", setup.build, setup.peers, setup.scratch)


def measure_cluster(setup: Setup) -> None:
    if not Path(os.environ.get("LAMELLA_DATA", ""), "covertype").is_dir():
        return print("\nSkipped the cluster: LAMELLA_DATA names no folder with its data")
    run_script(setup, "python_cluster.py")
