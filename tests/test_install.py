"""An installed copy serves a user's own CMake project, from wherever it is moved."""

import subprocess
from pathlib import Path

from conftest import BUILD, PENGUINS, ROOT


def run(*words):
    return subprocess.check_output(words, text=True)


def test_find_package():
    run("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename("moved").resolve()
    run("cmake", "-S", ROOT / "examples" / "consumer", "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "b")
    assert run("b/classify", PENGUINS) == "Gentoo\n"
    assert "64-64-3" in run(prefix / "bin" / "lamella", "inspect", "penguins.lamella")
    assert [path.name for path in (prefix / "bin").iterdir()] == ["lamella"], "it hides no LIBSVM"

    (pc,) = prefix.rglob("lamella.pc")
    flags = run("pkg-config", "--cflags", "--libs", pc).split()
    strict = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-Wl,-rpath,{pc.parent}/..")
    run("gcc", *strict, ROOT / "examples" / "c" / "predict.c", *flags, "-o", "predict")
    row = ["Biscoe", "48.7", "217"]
    assert run("./predict", "penguins.lamella", *row) == "Gentoo\n"


def test_a_wheels_build_names_the_libraries_that_it_can_neither_find_nor_bring():
    options = ["SKBUILD=ON", "LAMELLA_USE_INSTALLED=OFF", f"LAMELLA_SOURCE_POOLS=file://{ROOT}"]
    words = ["cmake", "-S", ROOT, "-B", "bare", *(f"-D{option}" for option in options)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "downloaded: libcli11-dev libeigen3-dev" in " ".join(done.stderr.split())
