"""Rules that hold for the source tree."""

import re
import subprocess
from collections import Counter

import pytest
from conftest import BUILD, ROOT

# Each of these folders of src/ may include only those before it. docs/architecture.md draws them.
# Plain "pipeline" stands for its public headers, which all its folders may include.
LAYERS = [
    *("base", "ir", "kernels", "data", "features", "learner", "linear", "svm", "pnn", "net"),
    *("pipeline/model", "pipeline/forecast", "pipeline/explain", "pipeline/api"),
    *("pipeline/train", "pipeline", "selection", "formats", "report", "c", "cli", "python"),
]
FAMILIES = ["linear", "svm", "pnn", "net"]
KERNEL_CODE = ("svm/kernel/", "svm/inputs.h")  # which pnn shares
ENCODED_ROWS = ["features/examples.h", "features/output_spec.h"]
FRONT_ENDS = ["c", "cli", "python"]
MAX_FILES_IN_A_FOLDER = 32


def layer_of(path):
    """The layer of a path under src/ or include/lamella/, or None for another library's header."""
    return next((layer for layer in LAYERS if path.startswith(f"{layer}/")), None)


def fault(layer, public, included):
    """Why a file of this layer may not include that header, or None if it may."""
    is_public = included.startswith("lamella/")
    used = layer_of(included.removeprefix("lamella/"))
    if included.startswith("hwy/") and layer != "kernels":
        return "vector code belongs in kernels"
    if public and not is_public and "." in included and included != "stddef.h":
        return "a public header needs only public and standard ones"
    if used is None or (is_public and layer.startswith(used)):
        return None
    if LAYERS.index(used) > LAYERS.index(layer):
        return "a layer uses only those before it"
    if layer in FRONT_ENDS and used != layer and not is_public:
        return "the program and the module use only public headers"
    if layer in [*FAMILIES, "learner"] and used == "data":
        return "a learner knows no table or file"
    if layer == "pnn" and included.startswith(KERNEL_CODE):
        return None
    if layer in FAMILIES and used in FAMILIES and used != layer:
        return "no family knows another"
    if layer in FAMILIES and used == "features" and included not in ENCODED_ROWS:
        return "a family sees only encoded rows"
    return None


def sources():
    """Each C++ file of the library and its front ends, with its layer and whether it is public."""
    for root, public in [(ROOT / "src", False), (ROOT / "include" / "lamella", True)]:
        for file in root.glob("*/**/*"):
            if file.suffix in (".h", ".cc"):
                yield file, layer_of(file.relative_to(root).as_posix()), public


def test_every_include_keeps_to_the_layers():
    assert {layer for _, layer, _ in sources()} == set(LAYERS)
    faults = [
        f"{file} includes {included}: {reason}"
        for file, layer, public in sources()
        for included in re.findall(r'^#include ["<](.*?)[">]', file.read_text(), re.MULTILINE)
        if (reason := fault(layer, public, included))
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
        ("pnn", False, "svm/trainer.h"),
        ("pipeline/model", False, "pipeline/train/plan.h"),
        ("cli", False, "base/fail.h"),
        ("python", False, "cli/console.h"),
        ("data", True, "fmt/core.h"),
    ],
)
def test_the_layer_check_can_fail(layer, public, included):
    assert fault(layer, public, included)


def test_no_folder_is_crowded():
    counts = Counter(file.parent for file, _, _ in sources())
    assert {folder: n for folder, n in counts.items() if n > MAX_FILES_IN_A_FOLDER} == {}


def test_the_option_reference_is_current():
    generated = subprocess.check_output([BUILD / "tools" / "option_reference"], text=True)
    assert (ROOT / "docs" / "options.md").read_text() == generated, "run `make docs`"
