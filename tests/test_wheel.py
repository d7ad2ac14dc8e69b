"""The two ways to install the Python package, each into a new environment.

Each builds the library, which takes minutes. `make check-wheel` runs them.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from conftest import BUILD, PENGUINS, ROOT

USE = """
import sys, numpy as np, lamella
assert lamella.__file__.startswith(sys.prefix) and "pandas" not in sys.modules
X = np.random.default_rng(0).normal(size=(300, 3))
y = np.where(X[:, 0] > X[:, 1], "a", "b")
for kind in [lamella.SVC, lamella.MLPClassifier]:
    assert kind().fit(X, y).score(X, y) > 0.9
kind().fit(X, y).save("array.lamella")
np.savetxt("array.csv", X, delimiter=",")
row = [["Biscoe", 47, 15, 217, 5100, "male", 2008]]
assert lamella.load("penguins.lamella").predict(row) == ["Gentoo"]
"""

# What every Linux wheel may take from the system.
SYSTEM = r"lib(c|m|z|stdc\+\+|gcc_s|pthread)\.so\.\d|ld-linux.*"


def run(*words, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(words, env=inherited | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_and_use(python, *what):
    run(python, "-m", "venv", "env")
    run("env/bin/pip", "install", *what)
    run("env/bin/lamella", "train", PENGUINS, "--target", "species")
    assert "Adelie" in run("env/bin/lamella", "predict", "penguins.lamella", PENGUINS)
    run("env/bin/python", "-c", USE)
    assert len(run("env/bin/lamella", "predict", "array.lamella", "array.csv").splitlines()) == 301

    (package,) = Path("env").absolute().glob("lib/*/site-packages/lamella")
    assert {"py.typed", "_core.pyi", "_declared.pyi"} <= {file.name for file in package.iterdir()}
    for binary in ["env/bin/lamella", *package.glob("*.so")]:
        needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", binary))
        assert needed
        assert [name for name in needed if not re.fullmatch(SYSTEM, name)] == []
    return package.parent


def test_the_wheel_is_small_and_needs_no_other_library():
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    (wheel,) = Path().glob("*.whl")
    print(f"{wheel}: {wheel.stat().st_size / 1e6:.1f} MB")
    assert wheel.stat().st_size < 10e6
    install_and_use(sys.executable, wheel)


def test_a_build_from_git_brings_its_libraries_and_lives_beside_pytorch():
    python = BUILD / "peers" / "openblas" / "bin" / "python"
    bare = "--config-settings=cmake.define.LAMELLA_USE_INSTALLED=OFF"
    packages = install_and_use(python, f"git+file://{ROOT}", bare)
    run("env/bin/pip", "install", "pytest")
    tests = [ROOT / "tests" / "python" / f"test_{name}.py" for name in ("process", "recurrent")]
    words = ["-B", "-m", "pytest", "-p", "no:cacheprovider", *tests, "-k", "pytorch"]
    assert "8 passed" in run(python, *words, PYTHONPATH=str(packages))
