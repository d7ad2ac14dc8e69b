"""The classic experiments run as the docs say, on fewer seeds, and reach their figures."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import BUILD, ROOT

DATA = Path(os.environ.get("LAMELLA_DATA", "absent"))


def run(name, seeds, *words):
    """The mean of each figure, by its label."""
    script = ROOT / "examples" / "classics" / f"{name}.py"
    given = {"SEEDS": str(seeds), "LAMELLA_BUILD": str(BUILD), "LAMELLA_OUT": str(Path.cwd())}
    text = subprocess.check_output(
        [sys.executable, script, *words], env=os.environ | given, text=True
    )
    found = re.findall(r"^(.*?) +(-?[\d.]+)%?  \(", text, re.MULTILINE)
    return {label: float(figure) for label, figure in found}


def real(folder):
    if not (DATA / folder).is_dir():
        pytest.skip(f"LAMELLA_DATA has no {folder}")
    return DATA / folder


def test_xor():
    figures = run("xor", 2)
    assert figures["XOR, perceptron"] <= 75
    assert figures["XOR, 2-4-1 by backpropagation"] == figures["AND-OR nets"] == 100


def test_the_encoder():
    figures = run("encoder", 1)
    assert figures["Patterns right"] == 8
    assert figures["Distance between the two nearest codes"] > 0.5


def test_overtraining():
    figures = run("overtraining", 2)
    assert max(figures["Weight decay"], figures["Early stopping"]) < 0.7 * figures["No cure"]


def test_slopes():
    assert run("slopes", 5)["Cut by the slopes"] >= 40


def test_a_mixture_recovers_both_branches_of_the_inverse_problem():
    figures = run("inverse", 2)
    assert figures["Mixture: branches with a mode"] == 100
    assert figures["Mixture: least density at a root, of the true"] >= 50
    assert figures["Mixture: error in a branch's probability"] <= 12
    assert figures["Mixture: probability between the branches"] <= 8
    assert figures["Squared: probability between the branches"] >= 30
    assert figures["Mixture: test log-likelihood"] > figures["Squared: test log-likelihood"] + 0.5
    assert ElementTree.parse("inverse.svg").getroot().tag.endswith("svg")


def test_the_monks_problems():
    figures = run("monks", 1, real("monks"))
    assert figures["MONK-1"] == figures["MONK-2"] == 100
    assert figures["MONK-3"] < 97 <= figures["MONK-3, with weight decay"]


def test_the_faces():
    figures = run("faces", 2, real("cmu-faces"))
    assert min(figure for label, figure in figures.items() if "both" in label) >= 90


def test_nettalk():
    assert run("nettalk", 1, real("nettalk"))["Defaults: phonemes right"] >= 78
