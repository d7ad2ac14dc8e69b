"""Rules that hold for the source tree."""

import re
import subprocess

import pytest
from conftest import BUILD, ROOT

FRONTS = ["c", "cli", "python"]
LAYERS = [
    *re.search(r"LAMELLA_LAYERS (.*)\)", (ROOT / "CMakeLists.txt").read_text())[1].split(),
    *FRONTS,
]
FAMILIES = ["linear", "svm", "net"]


def fault(layer, public, included):
    """Why a file of this layer may not include that header, or None if it may."""
    is_public = included.startswith("lamella/")
    used = included.removeprefix("lamella/").split("/")[0]
    if used == "hwy" and layer != "kernels":
        return "vector code belongs in kernels"
    if public and not is_public and "." in included and included != "stddef.h":
        return "a public header needs only public and standard ones"
    if used not in LAYERS:
        return None
    if LAYERS.index(used) > LAYERS.index(layer):
        return "a layer uses only those before it"
    if layer in FRONTS and used != layer and not is_public:
        return "the program and the module use only public headers"
    if layer in [*FAMILIES, "learner"] and used == "data":
        return "a learner knows no table or file"
    if layer in FAMILIES and used in FAMILIES and used != layer:
        return "no family knows another"
    if layer in FAMILIES and used == "features" and included != "features/examples.h":
        return "a family sees only encoded rows"
    return None


def test_every_include_keeps_to_the_layers():
    files = [*ROOT.glob("src/*/*"), *ROOT.glob("include/lamella/*/*")]
    assert {file.parent.name for file in files} == set(LAYERS)
    faults = [
        f"{file} includes {included}: {reason}"
        for file in files
        for included in re.findall(r'^#include ["<](.*?)[">]', file.read_text(), re.MULTILINE)
        if (reason := fault(file.parent.name, file.is_relative_to(ROOT / "include"), included))
    ]
    assert faults == []


@pytest.mark.parametrize(
    ("layer", "public", "included"),
    [
        ("data", False, "features/rows.h"),
        ("base", True, "lamella/data/table.h"),
        ("net", False, "hwy/highway.h"),
        ("net", False, "lamella/data/table.h"),
        ("net", False, "features/input_encoder.h"),
        ("net", False, "svm/solver.h"),
        ("cli", False, "base/fail.h"),
        ("python", False, "cli/console.h"),
        ("data", True, "fmt/core.h"),
    ],
)
def test_the_layer_check_can_fail(layer, public, included):
    assert fault(layer, public, included)


def test_the_option_reference_is_current():
    generated = subprocess.check_output([BUILD / "tools" / "option_reference"], text=True)
    assert (ROOT / "docs" / "options.md").read_text() == generated, "run `make docs`"
