"""The slow checks of `make check-shipping`: an emulated chip, real tables and the package."""

import gzip
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from conftest import PROGRAM, ROOT, command
from exported import STRICT, assert_exports_match, predicted, run
from sklearn.datasets import load_svmlight_file

import lamella

DATA = Path(os.environ.get("LAMELLA_DATA") or "/nonexistent").resolve()
PENGUINS = ROOT / "examples" / "penguins.csv"
CORTEX_M4 = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os")

# It turns the FPU on, and leaves the emulator with the self-test's verdict by semihosting.
START = r"""
#include "net.h"
static void reset(void) {
  *(volatile unsigned *)0xE000ED88 |= 0xFu << 20;
  __asm__ volatile("dsb; isb");
  const unsigned reason = net_self_test() == 0 ? 0x20026 : 0x20023;
  __asm__ volatile("mov r1, %0; mov r0, #0x18; bkpt 0xAB" : : "r"(reason) : "r0", "r1");
}
__attribute__((section(".vectors"))) void (*const vectors[])(void) = {(void *)0x20010000, reset};
"""
LAYOUT = """ENTRY(vectors) SECTIONS {
  .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
  .data 0x20000000 : { *(.data*) *(.bss*) } }"""


@pytest.mark.parametrize("options", [(), ("--quantize", "int8")])
def test_a_small_net_runs_on_a_cortex_m4(options):
    command("train", PENGUINS, "--target", "species", "--members", 1, "--hidden", 16, "-o", "m")
    command("export", "m", *options, "-o", "net.c")
    Path("start.c").write_text(START)
    Path("layout").write_text(LAYOUT)
    run("arm-none-eabi-gcc", *CORTEX_M4, *STRICT, "-fstack-usage", "-c", "net.c")
    bare = ("-nostartfiles", "--specs=nano.specs", "-T", "layout", "-Wl,--gc-sections")
    run("arm-none-eabi-gcc", *CORTEX_M4, *bare, "start.c", "net.o", "-lm", "-o", "image")
    emulator = ("qemu-system-arm", "-M", "mps2-an386", "-nographic", "-semihosting")
    run("timeout", 60, *emulator, "-kernel", "image")

    flash = sum(map(int, run("arm-none-eabi-size", "image").split()[6:8]))
    stack = int(re.search(r"net_predict\t(\d+)", Path("net.su").read_text())[1])
    stated = dict(re.findall(r"NET_(\w+)_BYTES (\d+)", Path("net.h").read_text()))
    print(f"flash {flash}, stack {stack}; stated {stated}")
    assert flash <= int(stated["FLASH"]) < 32 * 1024
    assert stack <= int(stated["STACK"])


TABLES = {
    "adult/adult.data.gz": "--target 15",
    "ag-news/test.csv.gz": "--target 1",
    "ames/AmesHousing.txt": "--target SalePrice",
    "bank-marketing/bank-full.csv.gz": "--target y",
    "beijing-pm25/pollution.csv.gz": "--target pm2.5",
    "california-housing/housing.csv.gz": "--target median_house_value",
    "covertype/covertype_testing.csv.gz": "--target Cover_Type",
    "electricity/elec.csv.gz": "--target class",
    "etth1/ETTh1.csv.gz": "--target OT",
    "give-me-some-credit/cs-training.csv.gz": "--target SeriousDlqin2yrs",
    "magic/magic04.data.gz": "--target 11",
    "melbourne-temperatures/daily-min-temperatures.csv": "--target Temp",
    "monks/monks-1.train": "--target 1",
    "penguins/penguins_raw.csv": "--target Species",
    "phoneme/phoneme.csv": "--target 6",
    "promoters/promoters.data": "--target 1",
    "sms-spam/SMSSpamCollection": "--target 1",
    "splice/splice.data": "--target 1",
    "sunspots/monthly-sunspots.csv": "--target Sunspots",
    "telco-churn/Telco-Customer-Churn.csv": "--target Churn",
    "titanic/train.csv": "--target Survived",
    "wine-quality/winequality-white.csv": "--target quality",
    "a9a/a9a.gz": "",
    "abalone/abalone_scale": "--task regression",
    "heart_scale/heart_scale": "",
}


@pytest.mark.skipif(not DATA.is_dir(), reason="LAMELLA_DATA names no folder")
@pytest.mark.parametrize("file", TABLES)
def test_the_default_model_of_a_real_table(file):
    """Only the time for training is cut."""
    command("train", DATA / file, *TABLES[file].split(), "--time-limit", 2, "-o", "m")
    with (gzip.open if file.endswith(".gz") else open)(DATA / file, "rb") as published:
        Path("some").write_bytes(b"".join(published.readlines()[:100]))
    model = lamella.load("m")
    if "--target" in TABLES[file]:
        names = [column for column in model._model.info.columns if column.is_feature]
        kept = ",".join(column.name for column in names)
        command("predict", "m", "some", "--keep", kept, "--verbatim", "-o", "kept.csv")
        rows = pd.read_csv("kept.csv", dtype=str, keep_default_na=False).iloc[:, : len(names)]
        rows = rows if hasattr(model, "feature_names_in_") else rows.to_numpy()
    else:
        rows = load_svmlight_file("some", n_features=model.n_features_in_, zero_based=False)[0]
    assert_exports_match("m", model.export_inputs(rows), predicted("m", "some"), compilers=["gcc"])


def test_the_debian_package():
    (package,) = PROGRAM.parent.glob("lamella_*.deb")
    assert "libfmt" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, ".")
    run("usr/bin/lamella", "train", PENGUINS, "--target", "species", "-o", "m")
    (page,) = Path("usr/share/man/man1").iterdir()
    assert "--quantize" in run("man", "--local-file", page)

    share = Path("usr/share")
    asked = "COMP_WORDS=(lamella export --format o); COMP_CWORD=3; _lamella; echo $COMPREPLY"
    assert run("bash", "-c", f". {share}/bash-completion/completions/lamella; {asked}") == "onnx\n"
    asked = "complete -C 'lamella export --format o'"
    script = share / "fish/vendor_completions.d/lamella.fish"
    assert run("fish", "-c", f"source {script}; {asked}").split()[0] == "onnx"
    asked = "compadd() { echo $@ }; words=(lamella export --format ''); CURRENT=4"
    assert "onnx" in run("zsh", "-c", f"{asked}; . {share}/zsh/vendor-completions/_lamella")
