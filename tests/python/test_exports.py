"""An export answers as its model does."""

import ctypes
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import PROGRAM, ROOT, blobs, claims, command, customers, noisy, small_net
from exported import STRICT, Onnx, assert_exports_match, predict_in_c, predicted, run

import lamella

MODELS = ROOT / "tests" / "models"
LEARNERS = re.findall(r"--learner (mlp\S+)", command("train", "--help"))[-1].split("|")
CELLS = ("elman", "jordan", "gamma", "gru", "lstm")
TASKS = {"binary": "late", "multiclass": "band", "quantity": "hours", "both": "band,hours"}
ONLY_CLASSES = ("logistic", "perceptron", "winnow")
BRIEF = {"mlp": ("--members", 2, "--hidden", "8,8", "--epochs", 5)} | dict.fromkeys(
    CELLS, ("--hidden", 4, "--epochs", 3, "--sequence", "lot", "--label-per", "step")
)


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def parcels():
    """Writes rows to train on, and new ones with gaps, new levels and values far out."""
    rows = read(MODELS / "rows.csv")
    rows["band"] = pd.qcut(rows["hours"].astype(float), 3, ["quick", "usual", "slow"])
    rows["stamp"] = 1_700_000_000 + np.arange(len(rows)) % 7 + rows["hours"].astype(float)
    rows["lot"] = np.arange(len(rows)) // 6
    rows.to_csv("train.csv", index=False)
    new = rows[:24].astype(object).assign(lot=0)
    for row, name in enumerate(["route", "sent", "kilos", "carrier", "fragile", "remark", "stamp"]):
        new.loc[row, name] = ""
    new.loc[8, ["carrier", "remark", "kilos"]] = ["pigeon", "Wholly NEW words; next door", "9000"]
    new.loc[9, ["carrier", "sent"]] = ["  Courier ", "29/02/1968 23:59"]
    new.to_csv("new.csv", index=False)
    return read("new.csv")


def train_on_parcels(targets, *options):
    unused = {"late", "band", "hours", "lot"} - {*targets.split(","), *options}
    words = ("--ignore", ",".join(unused), "--text", "remark", *options)
    command("train", "train.csv", *(("--target", targets) if targets else ()), *words, "-o", "m")


def check(model, data, *options, **compilers):
    estimator, rows = lamella.load(model), read(data)
    names = getattr(estimator, "feature_names_in_", rows.columns)
    feeds = estimator.export_inputs(rows if hasattr(estimator, "forecast") else rows[names])
    assert_exports_match(model, feeds, predicted(model, data), *options, **compilers)


@pytest.mark.parametrize(
    ("learner", "task"),
    [
        (learner, task)
        for learner in LEARNERS
        for task in TASKS
        if learner not in ONLY_CLASSES or "hours" not in TASKS[task]
    ],
)
def test_every_learner_and_task(learner, task):
    parcels()
    train_on_parcels(TASKS[task], "--learner", learner, *BRIEF.get(learner, ()))
    check("m", "new.csv")


@pytest.mark.parametrize(
    ("targets", "options"),
    [
        ("", "--learner svm --one-class"),
        ("band", "--learner svm --probability"),
        ("band", "--learner svm --kernel polynomial"),
        ("late", "--learner svm --kernel sigmoid --probability"),
        ("hours", "--learner svm --kernel linear"),
        ("band,hours", "--learner pnn --centres 12 --scale none"),
        ("band", "--learner logistic --stream"),
        ("band", "--learner logistic --select filter --select-count 3"),
        ("band", "--learner backprop --scale none"),
        *(
            ("band", f"--learner {cell} --hidden 5,3 --epochs 3 --sequence lot --label-per step")
            for cell in ("elman", "gamma", "gru", "lstm")
        ),
    ],
)
def test_other_settings(targets, options):
    parcels()
    train_on_parcels(targets, *options.split())
    check("m", "new.csv", compilers=["gcc"])


@pytest.mark.parametrize("name", ["mlp", "backprop", "graph", "joined", "mixture"])
def test_embeddings_thresholds_graphs_and_mixtures(name):
    parcels()
    check(MODELS / f"{name}.lamella", "new.csv")


@pytest.mark.parametrize("name", ["series", *CELLS[:4], "format-2/lstm", "format-2/stacked"])
def test_a_series_goes_a_step_at_a_time(name):
    rows = read(MODELS / "sales.csv").query("shop == 'north'").reset_index(drop=True)
    rows.loc[20, "units"] = rows.loc[25, "weather"] = rows.loc[30, "price"] = ""
    rows.to_csv("north.csv", index=False)
    check(MODELS / f"{name}.lamella", "north.csv")


def test_a_scaled_series_is_exported_with_its_start_and_its_spikes():
    units = 50 + 5 * np.sin(np.arange(120)) + np.random.default_rng(0).normal(size=120)
    units[[0, 1, 40]], units[2], units[70] = np.nan, 0, 5000
    small = pd.DataFrame({"t": range(120), "shop": "small", "units": units})
    pd.concat([small, small.assign(shop="large", units=30 * units)]).to_csv("a.csv", index=False)
    small.to_csv("small.csv", index=False)
    series = ("--time", "t", "--sequence", "shop", "--target", "units", "--lags", 3)
    command("train", "a.csv", *series, "--learner", "lms", "-o", "m")
    check("m", "small.csv")


def test_a_program_can_make_the_inputs_itself():
    X, y, _ = customers()
    X = X[["age", "city", "since"]]
    model = lamella.LogisticRegression().fit(X, y)
    model.export("m.onnx")
    new = pd.DataFrame(
        {"age": [30, None], "city": ["Oslo", "Lima"], "since": pd.to_datetime(["2021-03-04", None])}
    )
    feeds = {
        "age": np.array([[30], [np.nan]]),
        "city": np.array([["Oslo"], ["Lima"]]),
        "since": np.array([[1614816000], [np.nan]]),
    }
    with pytest.warns(lamella.DataWarning):
        expected = model.predict_proba(new)
    assert Onnx("m.onnx").predict(feeds)["probabilities"] == pytest.approx(expected, abs=1e-5)


def test_a_precomputed_kernel_takes_its_values():
    X, y = blobs(30)
    lamella.SVC(kernel="precomputed").fit(X @ X.T, y).save("m")
    np.savetxt("values.csv", X[:5] @ X.T, delimiter=",")
    feeds = lamella.load("m").export_inputs(X[:5] @ X.T)
    assert_exports_match("m", feeds, predicted("m", "values.csv"), compilers=["gcc"])


def test_a_wide_sparse_row_is_read_in_place_and_a_gap_is_zero():
    Path("wide").write_text(
        "".join(f"{i % 2} 2:{i % 2 + i / 50} 300001:{i % 5}\n" for i in range(40))
    )
    command("train", "wide", "--learner", "svm", "-o", "m")
    Path("new").write_text("0 2:1\n")
    row = np.zeros((1, 300_001), "f")
    row[0, [1, -1]] = 1, np.nan
    assert_exports_match("m", {"features": row}, predicted("m", "new"), compilers=["gcc"])
    assert int(re.search(r"STACK_BYTES (\d+)", Path("net.h").read_text())[1]) < 2000
    assert Path("net.c").stat().st_size < 20_000


def test_files_beside_an_export_are_neither_lost_nor_left_stale():
    model = lamella.SVC().fit(*blobs())
    for beside, name, form in (("m.h", "m.c", "c"), ("m.range", "m", "libsvm")):
        Path(beside).write_text("mine")
        with pytest.raises(ValueError, match=beside):
            model.export(name, form)
        assert Path(beside).read_text() == "mine"
        assert not Path(name).exists()


def test_scores_far_below_zero_give_probabilities():
    X, y = blobs()
    model = lamella.OnlineLogisticRegression(scale="none").fit(X, y)
    far = np.linalg.lstsq(model.coef_, [-1000, -1001, -1002] - model.intercept_)[0][np.newaxis]
    assert model.decision_function(far).max() < -999
    model.export("m.onnx")
    model.export("m.c")
    feeds = model.export_inputs(far)
    in_onnx = Onnx("m.onnx").predict(feeds)
    for outputs in (in_onnx, predict_in_c("m.c", "gcc", feeds, in_onnx)):
        assert outputs["probabilities"].sum(axis=1) == pytest.approx(1)
        assert outputs["probabilities"] == pytest.approx(model.predict_proba(far), abs=1e-4)


def test_names_stay_text_and_two_models_share_a_program():
    names = ["int", "a b", "a-b", "*/ #error", "9??/", 'q"\\', "größe", "NAN", "prediction"]
    levels = ['"; exit(1); "', "??/", "*/", "é1", "%s\\", "a\nb"]
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(90, len(names))), columns=names)
    X["state"] = random.choice(levels, 90)
    X.assign(y=random.choice(levels, 90)).to_csv("odd.csv", index=False)
    command("train", "odd.csv", "--target", "y", "--learner", "logistic", "-o", "m")
    check("m", "odd.csv")
    command("export", "m", "-o", "other.c", "--prefix", "second")
    Path("main.cc").write_text(
        '#include "net.h"\n#include "other.h"\n'
        "int main() { return net_self_test() + second_self_test(); }\n"
    )
    run("gcc", *STRICT, "-c", "net.c", "other.c")
    run("g++", "main.cc", "net.o", "other.o", "-o", "both")
    run("./both")
    assert not re.search(r" [bBC] |malloc", run("nm", "net.o")), "no state, and no heap"


def test_the_self_test_can_fail():
    lamella.LogisticRegression().fit(*blobs()).export("m.c")
    Path("m.c").write_text(Path("m.c").read_text().replace("exp(", "exp2("))
    run("gcc", "-DM_SELF_TEST", "m.c", "-lm", "-o", "m")
    with pytest.raises(AssertionError):
        run("./m")


def test_thousands_of_support_vectors_are_data_and_not_code():
    lines = []
    for rows in (50, 5000):
        X, _ = blobs(rows, 10)
        model = lamella.SVR(epsilon=0).fit(X, np.random.default_rng(1).normal(size=rows))
        model.export("m.c")
        lines.append(Path("m.c").read_text().count(";"))
    assert len(model.support_) > 4900
    assert lines[0] == lines[1]


def test_int8_takes_a_quarter_and_says_what_it_costs():
    X, y = blobs(600, 30)
    model = lamella.MLPClassifier(hidden_layer_sizes=(200, 200), members=1, max_iter=5).fit(X, y)
    sizes = []
    for quantize in (None, "int8"):
        said = model.export("m.c", quantize=quantize, **({"X": X, "y": y} if quantize else {}))
        run("gcc", *STRICT, "-c", "m.c")
        sizes.append(Path("m.o").stat().st_size)
    assert sizes[1] < 0.36 * sizes[0]
    model.export("m.onnx", quantize="int8")
    feeds = model.export_inputs(X)
    in_c = predict_in_c("m.c", "gcc", feeds, in_onnx := Onnx("m.onnx").predict(feeds))
    assert in_c["probabilities"] == pytest.approx(in_onnx["probabilities"], abs=1e-4)
    assert in_c["probabilities"] == pytest.approx(model.predict_proba(X), abs=0.03)
    loss = -np.log(in_c["probabilities"][np.arange(len(y)), y]).mean()
    assert float(re.search(r"log-loss from \S+ to (\S+)\.", said[0])[1]) == pytest.approx(
        loss, 1e-3
    )


def test_what_cannot_be_exported_is_refused_with_the_reason():
    X, y = blobs()
    with pytest.raises(ValueError, match="kernel function"):
        lamella.SVC(kernel=lambda a, b: a @ b.T).fit(X, y).export("m.onnx")
    model = lamella.LogisticRegression().fit(X, y)
    with pytest.raises(ValueError, match="not an SVM"):
        model.export("m", "libsvm")
    with pytest.raises(ValueError, match="net"):
        model.export("m.c", quantize="int8")
    with pytest.raises(ValueError, match="prefix"):
        model.export("m.c", prefix="a-b")
    assert not list(Path().iterdir())
    model.save("kept")
    with pytest.raises(ValueError, match="would replace"):
        model.export("kept", "onnx")


@pytest.mark.parametrize(
    ("learner", "task"),
    [
        *product(["svm", "linear-svm"], ["binary", "multiclass", "quantity"]),
        *product(["svm --probability"], ["binary", "multiclass"]),
    ],
)
def test_svm_predict_agrees(learner, task):
    parcels()
    train_on_parcels(TASKS[task], "--learner", *learner.split())
    command("export", "m", "--format", "libsvm", "--data", "new.csv", "-o", "svm")
    probable = "probability" in learner
    run("svm-predict", "-b", int(probable), "svm.rows", "svm", "answers")
    answers = np.loadtxt("answers", skiprows=int(probable), usecols=0)
    expected = predicted("m", "new.csv")[:, 0]
    if task == "quantity":
        assert answers == pytest.approx(expected.astype(float), rel=1e-4)
    else:
        assert lamella.load("m").classes_[answers.astype(int) - 1].tolist() == expected.tolist()


@pytest.mark.parametrize("options", [(), ("--one-class",), ("--scale", "none")])
def test_a_range_file_scales_as_the_model_does(options):
    X, y = blobs()
    rows = [" ".join(f"{2 * i + 1}:{x * 10**i:.4f}" for i, x in enumerate(row)) for row in X]
    Path("raw").write_text("".join(f"{k * 5} {row}\n" for k, row in zip(y, rows, strict=True)))
    command("train", "raw", "--learner", "svm", *options, "-o", "m")
    command("export", "m", "--format", "libsvm", "-o", "svm")
    Path("scaled").write_text(run("svm-scale", "-r", "svm.range", "raw"))
    run("svm-predict", "scaled", "svm", "answers")
    expected = predicted("m", "raw")
    sure = np.abs(expected[:, 1:].astype(float)).max(axis=1) > 1e-3
    labels = [{"inlier": "1", "outlier": "-1"}.get(label, label) for label in expected[sure, 0]]
    assert np.array(Path("answers").read_text().split())[sure].tolist() == labels


def check_from_python(model, X, **added):
    """Both exports give what the estimator does."""
    expected = {"prediction": model.predict(X)}
    if hasattr(model, "predict_proba"):
        expected["probabilities"] = model.predict_proba(X)
    if added:
        expected["lower"], expected["upper"] = model.predict_interval(X, added["interval"])
        expected |= {f"q_{p}": model.predict_quantiles(X, p) for p in added["quantiles"]}
    model.export("m.onnx", **added)
    model.export("m.c", **added)
    feeds = model.export_inputs(X)
    in_onnx = Onnx("m.onnx").predict(feeds)
    for outputs in (in_onnx, predict_in_c("m.c", "gcc", feeds, in_onnx)):
        assert list(outputs) == list(expected)
        for name, found in outputs.items():
            if found.dtype == object:
                assert found.tolist() == expected[name].astype(str).tolist()
            else:
                np.testing.assert_allclose(found, expected[name], 1e-4, 1e-3, err_msg=name)


def inside_and_outside(X):
    """Some rows, and then the same with either of two columns ever further outside its range."""
    shifts = [(0, 0), *((x, 0) for x in (-50, -2, 1.1, 5, 300)), (0, -7), (0, 2), (40, 40)]
    return np.vstack([X[:20] + np.pad(shift, (0, X.shape[1] - 2)) for shift in shifts])


ADDED = {"interval": 0.9, "quantiles": [0.02, 0.5, 0.75]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("floor", [-np.inf, 0])
@pytest.mark.parametrize(
    "model",
    [
        *(small_net(distribution=d) for d in (None, "none", "normal", "mixture", "quantiles")),
        small_net(loss="huber", embedding=0),
        lamella.BackpropRegressor(8, distribution="mixture", max_iter=20, early_stopping=False),
        lamella.SVR(validation_fraction=0.4),
        lamella.LinearSVR(validation_fraction=0.4),
    ],
    ids=lambda model: f"{type(model).__name__}-{getattr(model, 'distribution', '')}",
)
def test_intervals_and_quantiles_of_amounts(model, floor):
    X, y = noisy()
    check_from_python(model.fit(X, np.maximum(y, floor)), inside_and_outside(X), **ADDED)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rate", [0.2, 3, 2000])
@pytest.mark.parametrize(
    "model",
    [
        small_net(distribution="poisson", exposure=2),
        small_net(distribution="negative_binomial", exposure=2),
        small_net(distribution="negative_binomial"),
        small_net(loss="tweedie", exposure=2),
        lamella.PoissonRegressor(exposure=2, validation_fraction=0.4),
    ],
    ids=["poisson", "negative-binomial", "no-exposure", "tweedie", "linear"],
)
def test_intervals_and_quantiles_of_counts(model, rate):
    X, y = claims(rate=rate)
    check_from_python(model.fit(X, y), inside_and_outside(X), **ADDED)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("distribution", [None, "normal", "mixture", "quantiles"])
def test_intervals_and_quantiles_of_a_joined_model(distribution):
    members = [small_net(distribution=distribution).fit(*noisy(seed=seed)) for seed in (0, 1)]
    check_from_python(lamella.join(members), inside_and_outside(noisy()[0]), **ADDED)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [small_net(), lamella.RecurrentRegressor("gru", 4, distribution="normal", max_iter=5)],
    ids=["mlp", "gru"],
)
def test_intervals_and_quantiles_of_a_series(estimator):
    units = 50 + 5 * np.sin(np.arange(500)) + np.random.default_rng(0).normal(size=500)
    rows = pd.DataFrame({"t": range(500), "units": units})
    model = lamella.Forecaster(estimator, time="t", target="units", lags=3).fit(rows)
    check_from_python(model, rows[:40], **ADDED)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("classes", "rule"),
    [
        (2, {"threshold": 0.1}),
        (2, {"threshold": {0: 0.1}}),
        (2, {"costs": {(1, 0): 9}}),
        (3, {"costs": [[0, 1, 7], [9, -1, 2], [1, 20, 0]]}),
    ],
)
@pytest.mark.parametrize("kind", [lamella.LogisticRegression, lamella.BackpropClassifier])
def test_a_threshold_and_costs_decide(kind, classes, rule):
    X, y = blobs(300, classes=classes)
    model = kind(**rule).fit(X, y)
    assert (model.predict(X) != model.predict_proba(X).argmax(axis=1)).any()
    check_from_python(model, np.vstack([X, inside_and_outside(X)]))


def test_an_interval_that_cannot_be_exported_is_refused():
    with pytest.raises(ValueError, match="interval is for regression"):
        lamella.SVC().fit(*blobs()).export("m.c", interval=0.9)
    with pytest.raises(ValueError, match="held out"):
        lamella.SVR().fit(*noisy(100)).export("m.c", quantiles=0.5)
    with pytest.raises(ValueError, match="interval and quantiles are for"):
        lamella.SVR(validation_fraction=0.5).fit(*noisy(100)).export("m", "libsvm", interval=0.5)
    assert not list(Path().iterdir())


def test_the_c_interface_serves_many_threads():
    rows = parcels()
    library = ctypes.CDLL(PROGRAM.with_name("liblamella-c.so"))
    library.lamella_load.restype = ctypes.c_void_p
    library.lamella_column_name.restype = library.lamella_class_name.restype = ctypes.c_char_p
    message, size = ctypes.create_string_buffer(300), ctypes.c_size_t
    assert library.lamella_load(b"new.csv", message, size(300)) is None
    assert b"new.csv" in message.value
    model = ctypes.c_void_p(library.lamella_load(bytes(MODELS / "mlp.lamella"), None, size(0)))
    count = library.lamella_column_count(model)
    names = [library.lamella_column_name(model, size(i)).decode() for i in range(count)]
    cells = (ctypes.c_char_p * (count * len(rows)))(*map(str.encode, rows[names].to_numpy().flat))

    def predict(_):
        answers, ratings = np.empty((len(rows), 2)), np.empty((len(rows), 2), "f")
        outputs = (answers.ctypes, ratings.ctypes, None, size(0))
        assert library.lamella_predict_strings(model, cells, size(len(rows)), *outputs) == 0
        return np.column_stack([answers, ratings])

    expected = predicted(MODELS / "mlp.lamella", "new.csv")
    expected[:, 0] = expected[:, 0] == library.lamella_class_name(model, size(0), size(1)).decode()
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(predict, range(64)):
            assert found == pytest.approx(expected.astype(float), rel=1e-4, abs=1e-5)
    library.lamella_free(model)
