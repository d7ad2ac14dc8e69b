"""Public data sets, as they were published, from the folder that LAMELLA_DATA names."""

import csv
import gzip
import io
import json
import os
from pathlib import Path

import pytest
from conftest import as_json, lamella

DATA = Path(os.environ.get("LAMELLA_DATA") or "/nonexistent").resolve()
BRIEF = ("--members", 2, "--hidden", "64,64", "--epochs", 8)
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="LAMELLA_DATA names no folder")


def test_titanic():
    trained = as_json(
        "train", DATA / "titanic/train.csv", "--target", "Survived", *BRIEF, "-o", "m"
    )
    kinds = {column["name"]: column["kind"] for column in trained["columns"]}
    assert [kinds[name] for name in ("PassengerId", "Name", "Age")] == ["id", "text", "number"]
    assert trained["validation"]["accuracy"] > 0.75
    lamella("predict", "m", DATA / "titanic/test.csv", "--keep", "PassengerId", "-o", "answers.csv")
    with open("answers.csv") as file:
        answers = list(csv.DictReader(file))
    assert [int(row["PassengerId"]) for row in answers] == list(range(892, 1310))
    assert 120 < sum(row["prediction"] == "1" for row in answers) < 190


@pytest.mark.parametrize(
    ("file", "options", "rows", "metric", "floor"),
    [
        ("adult/adult.data.gz", ["--target", 15], 32561, "accuracy", 0.83),
        ("ames/AmesHousing.txt", ["--target", "SalePrice"], 2930, "r2", 0.8),
        ("bank-marketing/bank-full.csv.gz", ["--target", "y"], 45211, "auc", 0.88),
        ("magic/magic04.data.gz", ["--target", 11], 19020, "accuracy", 0.83),
        ("telco-churn/Telco-Customer-Churn.csv", ["--target", "Churn"], 7043, "auc", 0.8),
        ("a9a/a9a.gz", [], 32561, "accuracy", 0.83),
        ("cpusmall/cpusmall", ["--task", "regression"], 8192, "r2", 0.85),
    ],
)
def test_trains_as_published(file, options, rows, metric, floor):
    trained = as_json("train", DATA / file, *options, *BRIEF)
    assert trained["rows"] == rows
    assert trained["validation"][metric] > floor


def test_libsvm_labels_match_by_value():
    lamella("train", DATA / "ijcnn1/ijcnn1.gz", *BRIEF, "-o", "m")
    scores = as_json("evaluate", "m", DATA / "ijcnn1/ijcnn1.t.gz")
    assert scores["rows"] == 91701
    assert scores["accuracy"] > 0.96


def test_svm_finds_libsvm_objective_on_heart_scale():
    """LIBSVM 3.37 prints obj = -100.877286, and gets 234 rows right."""
    data = DATA / "heart_scale/heart_scale"
    trained = as_json("train", data, "--learner", "svm", "--scale", "none", "--gamma", 1 / 13)
    assert trained["objective"] == pytest.approx(-100.877286, rel=1e-6)
    assert "obj = -100.877" in lamella("svm-train", data, "m").stdout
    assert "(234/270)" in lamella("svm-predict", data, "m", "answers").stdout


@pytest.mark.parametrize(
    ("file", "target", "metric", "floor"),
    [
        ("ames/AmesHousing.txt", "SalePrice", "r2", 0.8),
        ("titanic/train.csv", "Survived", "auc", 0.8),
    ],
)
def test_svm_needs_no_preparation(file, target, metric, floor):
    words = ("train", DATA / file, "--target", target, "--learner", "svm", "--validation", 0.2)
    assert as_json(*words)["validation"][metric] > floor


@pytest.mark.parametrize(
    ("file", "floor"), [("sms-spam/SMSSpamCollection", 0.988), ("ag-news/test.csv.gz", 0.882)]
)
def test_linear_svm_on_raw_text(file, floor):
    with (gzip.open if file.endswith(".gz") else open)(DATA / file, "rb") as published:
        rows = published.readlines()
    Path("train").write_bytes(b"".join(row for i, row in enumerate(rows) if i % 4 != 3))
    Path("test").write_bytes(b"".join(rows[3::4]))
    lamella("train", "train", "--target", 1, "--learner", "linear-svm", "-o", "m")
    scores = as_json("evaluate", "m", "test")
    assert scores["rows"] == len(rows) // 4
    assert scores["accuracy"] >= floor


PUBLISHED = [
    ("promoters/promoters.data", "1", 106),
    ("splice/splice.data", "1", 3190),
    ("monks/monks-1.train", "1", 124),
    ("monks/monks-2.test", "1", 432),
    ("monks/monks-3.train", "1", 122),
    ("w8a/w8a.gz", None, 49749),
    ("heart_scale/heart_scale", None, 270),
    ("abalone/abalone_scale", None, 4177),
    ("reuters-money-fx/money-fx.trn.gz", None, 7770),
    ("sector/sector.scale.gz", None, 6412),
    ("california-housing/*.csv*", "median_house_value", 20640),
    ("wine-quality/*red.csv", "quality", 1599),
    ("wine-quality/*white.csv", "quality", 4898),
    ("ames/kaggle-train.csv", "SalePrice", 1460),
    ("penguins/penguins.csv", "species", 344),
    ("penguins/penguins_raw.csv", "Species", 344),
    ("phoneme/phoneme.csv", "6", 5404),
    ("electricity/elec.csv.gz", "class", 45312),
    ("covertype/*.gz", "Cover_Type", 50000),
    ("give-me-some-credit/cs-training.csv.gz", "SeriousDlqin2yrs", 150000),
    ("sunspots/*.csv", "Sunspots", 2820),
    ("melbourne-temperatures/*.csv", "Temp", 3650),
    ("beijing-pm25/pollution.csv.gz", "pm2.5", 43824),
    ("etth1/*.gz", "OT", 17420),
]


@pytest.mark.parametrize(("pattern", "target", "rows"), PUBLISHED)
def test_every_other_set_beats_its_baseline(pattern, target, rows):
    file = min(DATA.glob(pattern))
    brief = ("--members", 1, "--hidden", 32, "--epochs", 2 if rows > 10_000 else 30)
    trained = as_json("train", file, *(("--target", target) if target else ()), *brief)
    assert trained["rows"] == rows
    scores = trained["validation"]
    loss = "rmse" if "rmse" in scores else "log_loss"
    assert scores[loss] < scores["baseline"][loss]


def test_adult_test_has_a_title_and_full_stops():
    lamella(
        "train", DATA / "adult/adult.data.gz", "--target", 15, "--learner", "logistic", "-o", "m"
    )
    scores = as_json("evaluate", "m", DATA / "adult/adult.test.gz")
    assert (scores["rows"], scores["accuracy"] > 0.84) == (16281, True)


def parsed(file, header):
    """Every cell of a file, as a model that needs only the first column keeps them."""
    Path("seed").write_text(f'"{header[0]}",target\nu,a\nv,b\n')
    lamella("train", "seed", "--target", "target", "--learner", "svm", "-o", "m")
    printed = lamella("predict", "m", file, "--keep", ",".join(header), "--verbatim").stdout
    return [row[: len(header)] for row in csv.reader(io.StringIO(printed, newline=""))]


CASES = sorted(DATA.glob("csv-conformance/*/csv*/*.csv"))
# Where docs/input.md says that the reader differs from RFC 4180.
LENIENT = {
    "leading-space": [["1", "leading space", "3"]],
    "trailing-space": [["1", "trailing space", "3"]],
    "bad-unescaped-quote": [["1", 'This "quotes" must be escaped', "3"]],
    "empty-one-column": [],
}


@pytest.mark.parametrize("file", CASES, ids=[file.stem for file in CASES])
def test_csv_conformance(file):
    answer = file.parent.parent / "json" / f"{file.stem}.json"
    if file.stem == "all-empty" or not (answer.exists() or file.stem in LENIENT):
        lamella("inspect", file, "--header", "yes", status=1)
        return
    header = file.read_text().splitlines()[0].split(",")
    rows = LENIENT[file.stem] if file.stem in LENIENT else json.loads(answer.read_text())
    rows = [[row[name] for name in header] if isinstance(row, dict) else row for row in rows]
    assert parsed(file, header) == [header, *(row for row in rows if row != header)]


@pytest.mark.parametrize(
    ("file", "time", "target", "autoregression"),
    [
        ("sunspots/monthly-sunspots.csv", "Month", "Sunspots", 18.2),
        ("melbourne-temperatures/daily-min-temperatures.csv", "Date", "Temp", 2.22),
    ],
)
@pytest.mark.parametrize("learner", ["mlp", "elman", "jordan", "gamma", "gru"])
def test_a_series_is_forecast_as_well_as_by_36_lags(file, time, target, autoregression, learner):
    lines = (DATA / file).read_text().splitlines()
    Path("first.csv").write_text("\n".join(lines[: len(lines) * 4 // 5]))
    options = ("--time", time, "--target", target, "--learner", learner, "--members", 2)
    lamella("train", "first.csv", *options, "-o", "m")
    first, *_, last = as_json("evaluate", "m", DATA / file)["horizons"]
    assert first["rmse"] < 1.02 * autoregression
    assert 0.85 < first["coverage"] < 0.95
    assert last["rmse"] < min(last["naive_rmse"], last["seasonal_naive_rmse"])


def test_japanese_vowels():
    folder = DATA / "japanese-vowels"
    for part in ("train", "test"):
        sizes = (folder / f"size_ae.{part}").read_text().split()
        speakers = [speaker for speaker, size in enumerate(sizes, 1) for _ in range(int(size))]
        rows, sequence = [["id", "speaker", *(f"c{i}" for i in range(12))]], 0
        for cells in map(str.split, (folder / f"ae.{part}").read_text().splitlines()):
            if cells and set(map(float, cells)) == {1}:  # ends a sequence
                sequence += 1
            elif cells:
                rows.append([sequence, speakers[sequence], *cells])
        with open(f"{part}.csv", "w", newline="") as file:
            csv.writer(file).writerows(rows)
    options = ("--target", "speaker", "--sequence", "id", "--learner", "gru")
    lamella("train", "train.csv", *options, "-o", "m")
    scores = as_json("evaluate", "m", "test.csv")
    assert (scores["rows"], scores["accuracy"] >= 0.96) == (370, True)
