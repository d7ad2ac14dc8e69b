"""Intervals, quantiles and exceedance probabilities, on data whose distribution is known."""

import csv
import io
import math
import random
from pathlib import Path
from statistics import NormalDist, mean

import pytest
from conftest import as_json, lamella

SMALL = ("--members", 4, "--hidden", "32,32", "--epochs", 25)
CONTINUOUS = ("auto", "normal", "mixture", "quantiles")
Z90 = NormalDist().inv_cdf(0.95)


def write(name, rows, header="x,y"):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def sample(name, target, rows=4000, seed=0):
    """x is uniform on [0, 1], and y is target(x, draw)."""
    draw = random.Random(seed)
    write(name, [(x := round(draw.random(), 4), target(x, draw)) for _ in range(rows)])


def train(*options, **more):
    words = ("train", "old.csv", "--target", "y", "--task", "regression", "-o", "m", *options)
    return lamella(*words, **more)


def predict(data, *options):
    if not isinstance(data, str):
        write("asked.csv", [(x,) for x in data], "x")
        data = "asked.csv"
    rows = csv.DictReader(io.StringIO(lamella("predict", "m", data, *options).stdout))
    return [{name: float(cell) for name, cell in row.items()} for row in rows]


def coverage_by_fifth():
    rows = predict("new.csv", "--interval", 0.9, "--keep", "y")
    rows.sort(key=lambda row: row["prediction"])
    inside = [row["lower"] <= row["y"] <= row["upper"] for row in rows]
    size = len(rows) // 5
    return [mean(inside[k * size : (k + 1) * size]) for k in range(5)]


def bulge(x):
    """A standard deviation that is greatest in the middle, and so does not follow the mean."""
    return 0.1 + 0.6 * math.sin(math.pi * x) ** 2


def bulging(x, draw):
    return draw.gauss(4 * x - 2, bulge(x))


def poisson(rate, draw):
    count = 0
    while (rate := rate - draw.expovariate(1)) > 0:
        count += 1
    return count


@pytest.mark.parametrize("distribution", CONTINUOUS)
def test_the_distribution_follows_the_row(distribution):
    sample("old.csv", bulging)
    sample("new.csv", bulging, seed=1)
    train(*SMALL, "--distribution", distribution)
    xs = (0.1, 0.5, 0.85)
    asked = ("--interval", 0.9, "--quantiles", "0.25,0.75", "--exceed", 0.5)
    for x, row in zip(xs, predict(xs, *asked), strict=True):
        true = NormalDist(4 * x - 2, bulge(x))
        assert row["upper"] - row["lower"] == pytest.approx(2 * Z90 * true.stdev, rel=0.2)
        assert row["q_0.25"] == pytest.approx(true.inv_cdf(0.25), abs=0.3 * true.stdev)
        assert row["q_0.75"] == pytest.approx(true.inv_cdf(0.75), abs=0.3 * true.stdev)
        assert row["p_above_0.5"] == pytest.approx(1 - true.cdf(0.5), abs=0.05)

    scores = as_json("evaluate", "m", "new.csv")
    deviations = [bulge((k + 0.5) / 100) for k in range(100)]
    entropy = mean(math.log(s * math.sqrt(2 * math.pi * math.e)) for s in deviations)
    assert scores["log_likelihood"] == pytest.approx(-entropy, abs=0.07)
    assert scores["crps"] == pytest.approx(mean(deviations) / math.sqrt(math.pi), rel=0.05)
    assert scores["coverage"] == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("learner", ["backprop", "elman", "gru", "lstm"])
@pytest.mark.parametrize("distribution", ["normal", "mixture", "quantiles", "negative-binomial"])
def test_the_other_nets_take_a_distribution(learner, distribution):
    def target(x, draw):
        return poisson(2 + 40 * x, draw)

    sample("old.csv", target, rows=1500)
    sample("new.csv", target, seed=1)
    options = ("--learner", learner, "--hidden", 16, "--learning-rate", 0.01, "--epochs", 30)
    train(*options, "--distribution", distribution)
    low, high = predict((0.1, 0.9), "--interval", 0.9)
    assert high["prediction"] == pytest.approx(38, rel=0.1)
    assert high["upper"] - high["lower"] > 1.5 * (low["upper"] - low["lower"])
    assert 0.85 < as_json("evaluate", "m", "new.csv")["coverage"] < 0.96


@pytest.mark.parametrize(
    "options",
    [
        SMALL,
        ("--learner", "svm", "--validation", 0.4),
        ("--learner", "linear-svm", "--validation", 0.4),
        ("--learner", "pnn"),
    ],
)
def test_intervals_cover_small_and_large_predictions_and_are_never_negative(options):
    def price(x, draw):
        return (1 + 50 * x) * draw.gammavariate(3, 1)

    sample("old.csv", price)
    sample("new.csv", price, seed=1)
    train(*options)
    assert all(0.85 < share < 0.95 for share in coverage_by_fifth())
    assert min(row["lower"] for row in predict((-5, 0, 0.01, 9), "--interval", 0.99)) >= 0


@pytest.mark.parametrize("options", [(), ("--loss", "tweedie"), ("--distribution", "quantiles")])
def test_intervals_cover_the_riskiest_of_mostly_zero_amounts(options):
    def amount(x, draw):
        return draw.expovariate(1e-3) if draw.random() < 0.01 + 0.3 * x**3 else 0

    sample("old.csv", amount, rows=8000)
    sample("new.csv", amount, rows=8000, seed=1)
    train(*SMALL, *options)
    assert min(coverage_by_fifth()) > 0.88
    safe, risky = predict((0.1, 0.95), "--interval", 0.9, "--exceed", 100)
    assert safe["lower"] == risky["lower"] == 0
    assert safe["p_above_100"] < 0.05
    assert risky["p_above_100"] == pytest.approx(0.267 * math.exp(-0.1), abs=0.07)


@pytest.mark.parametrize("distribution", CONTINUOUS)
def test_a_steady_trend_goes_on_and_the_interval_widens_with_distance(distribution):
    sample("old.csv", lambda x, draw: draw.gauss(10 * x - 5, 0.3))
    train(*SMALL, "--distribution", distribution)
    xs = (0.5, 1.5, 3, -2)
    rows = predict(xs, "--interval", 0.9)
    for x, row in zip(xs, rows, strict=True):
        assert row["prediction"] == pytest.approx(10 * x - 5, rel=0.1, abs=0.2)
    inside, near, far, below = (row["upper"] - row["lower"] for row in rows)
    assert 2 * inside < near < far / 2
    assert below > 2 * near


def test_a_curve_that_levels_off_stays_level():
    sample("old.csv", lambda x, draw: draw.gauss(math.tanh(10 * x - 5), 0.1))
    train(*SMALL)
    assert [row["prediction"] for row in predict((-3, 4))] == pytest.approx([-1, 1], abs=0.15)


@pytest.mark.parametrize("distribution", CONTINUOUS)
def test_quantiles_never_cross_and_invert_the_exceedance(distribution):
    sample("old.csv", bulging, rows=1500)
    train(*SMALL, "--distribution", distribution)
    levels = [k / 100 for k in range(1, 100)]
    for row in predict((-9, 0, 0.3, 1, 50), "--quantiles", ",".join(map(str, levels))):
        quantiles = [row[f"q_{level}"] for level in levels]
        assert quantiles == sorted(quantiles)
    (row,) = predict([0.3], "--quantiles", 0.8)
    (row,) = predict([0.3], f"--exceed={row['q_0.8']}")
    assert list(row.values())[-1] == pytest.approx(0.2, abs=1e-5)


def test_a_negative_binomial_finds_the_overdispersion_that_a_poisson_misses():
    def count(x, draw):
        return poisson(20 * x * draw.gammavariate(2, 0.5), draw)

    sample("old.csv", count)
    sample("new.csv", count, seed=1)
    scores = {}
    for distribution in ("poisson", "negative-binomial"):
        train(*SMALL, "--distribution", distribution)
        scores[distribution] = as_json("evaluate", "m", "new.csv")
    assert scores["negative-binomial"]["coverage"] > 0.9
    assert scores["negative-binomial"]["log_likelihood"] > scores["poisson"]["log_likelihood"] + 0.5
    (row,) = predict([0.5], "--exceed", 0)
    assert row["p_above_0"] == pytest.approx(1 - (2 / 12) ** 2, abs=0.015)


@pytest.mark.parametrize(
    "options",
    [("--loss", "poisson"), ("--loss", "tweedie"), ("--distribution", "negative-binomial")],
)
def test_the_mean_is_proportional_to_the_exposure(options):
    draw = random.Random(0)
    pairs = [(draw.random(), draw.uniform(0.1, 4)) for _ in range(4000)]
    write("old.csv", [(x, t, poisson(t * (1 + 2 * x), draw)) for x, t in pairs], "x,t,y")
    train(*SMALL, "--exposure", "t", *options)
    write("new.csv", [(0.5, 1), (0.5, 30)], "x,t")
    one, many = predict("new.csv", "--interval", 0.9)
    assert one["prediction"] == pytest.approx(2, rel=0.08)
    assert many["prediction"] == pytest.approx(30 * one["prediction"])
    assert many["lower"] < 60 < many["upper"]


@pytest.mark.parametrize("learner", [SMALL, ("--learner", "linear-svm", "--validation", 0.5)])
def test_the_chance_of_a_claim_vanishes_with_the_exposure(learner):
    draw = random.Random(0)
    pairs = [(draw.random(), draw.uniform(0.1, 5)) for _ in range(6000)]
    write("old.csv", [(x, t, poisson(t * math.exp(x - 1), draw)) for x, t in pairs], "x,t,y")
    train(*learner, "--exposure", "t", "--loss", "poisson")
    exposures = (0, 0.01, 1, 3)
    write("new.csv", [(0.5, t) for t in exposures], "x,t")
    rows = predict("new.csv", "--interval", 0.9, "--exceed", 0)
    expected = [1 - math.exp(-t * math.exp(-0.5)) for t in exposures]
    assert [row["p_above_0"] for row in rows] == pytest.approx(expected, rel=0.2)
    assert rows[0]["upper"] == 0
    lamella("report", "m", "old.csv", "-o", "r.html")  # its charts ask for no negative exposure


@pytest.mark.parametrize("step", [1, 0.1])
@pytest.mark.parametrize("distribution", CONTINUOUS)
def test_no_probability_lies_between_the_values_of_a_rating(distribution, step):
    sample("old.csv", lambda x, draw: round(step * round(draw.gauss(2 + 2 * x, 1)), 1))
    train(*SMALL, "--distribution", distribution)
    values = [round(step * value, 3) for value in (3, 3.5, 3.99)]
    (row,) = predict([0.5], "--exceed", ",".join(map(str, values)))
    (chance,) = {row[f"p_above_{value:g}"] for value in values}
    assert chance == pytest.approx(NormalDist().cdf(-0.5), abs=0.05)


@pytest.mark.parametrize("distribution", ["normal", "mixture", "quantiles"])
def test_training_scores_the_distribution_that_it_saves(distribution):
    for name, seed in (("old.csv", 0), ("new.csv", 1)):
        sample(name, lambda x, draw: (draw.random() < 0.02) * draw.expovariate(1e-3), seed=seed)
    options = (*SMALL, "--distribution", distribution, "--validation", "new.csv", "-o", "m")
    trained = as_json("train", "old.csv", "--target", "y", *options)["validation"]
    assert trained["crps"] == pytest.approx(as_json("evaluate", "m", "new.csv")["crps"])
    assert trained["crps"] < 60


@pytest.mark.parametrize(("loss", "expected"), [("squared", 10), ("absolute", 0), ("huber", 0)])
def test_a_robust_loss_ignores_a_tenth_of_wild_targets(loss, expected):
    sample("old.csv", lambda x, draw: draw.gauss(100 * (draw.random() < 0.1), 0.5))
    train(*SMALL, "--loss", loss)
    assert predict([0.5])[0]["prediction"] == pytest.approx(expected, abs=0.3 + 0.3 * expected)


def test_a_density_on_few_values_does_not_collapse_into_spikes():
    sample("old.csv", lambda x, draw: round(draw.gauss(4 * x, 1)))
    train(*SMALL, "--distribution", "mixture")
    assert -1.6 < as_json("evaluate", "m", "old.csv")["log_likelihood"] < -1.3


@pytest.mark.parametrize("metric", ["crps", "log-likelihood"])
def test_cv_and_tune_score_distributions(metric):
    sample("old.csv", bulging, rows=600)
    data = ("old.csv", "--target", "y", "--metric", metric)
    scores = as_json("cv", *data, *SMALL, "--folds", 3)
    assert 0.85 < scores["coverage"] < 0.95
    assert 0.2 < scores["crps"] < 0.27
    assert -0.6 < scores["log_likelihood"] < -0.1
    grid = ("--grid", "distribution=none,normal", "--time-limit", 600)
    lamella("tune", *data, *SMALL, "--learner", "mlp", *grid, "-o", "m")
    assert as_json("evaluate", "m", "old.csv")["crps"] < 0.27


def test_cv_shows_each_learners_own_distribution_scores():
    sample("old.csv", bulging, rows=600)

    def crps(*options):
        printed = lamella("cv", "old.csv", "--target", "y", "--folds", 3, *options).stdout
        return next(line for line in printed.splitlines() if "CRPS" in line).split()

    alone = crps("--learner", "pnn")[1]
    assert crps("--learner", "linear-svm,pnn,lms")[1:3] == ["n/a", alone]
    ranked = crps("--learner", "linear-svm,pnn", "--metric", "crps")
    assert 0.2 < float(ranked[1]) < 0.3
    assert ranked[4] == alone


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (-1, ("--distribution", "poisson"), "line 3"),
        (0.5, ("--distribution", "negative-binomial"), "whole number"),
        (-1, ("--loss", "tweedie"), "line 3"),
        (0, ("--loss", "gamma"), "line 3"),
        (1, ("--distribution", "normal", "--loss", "huber"), "a loss of its own"),
        (1, ("--components", 3), "is for --distribution mixture"),
    ],
)
def test_an_impossible_target_or_option_is_refused(value, options, message):
    write("old.csv", [(0, 2), (1, value), *((x, x) for x in range(2, 60))])
    said = lamella("train", "old.csv", "--target", "y", *options, status=1 + (value == 1)).stderr
    assert message in said


def test_too_few_rows_to_calibrate_is_an_error():
    sample("old.csv", bulging, rows=12)
    train(*SMALL)
    said = lamella("predict", "m", "old.csv", "--interval", 0.9, status=1).stderr
    assert "fewer than 20 rows" in said
    sample("old.csv", bulging, rows=60)
    train(*SMALL)
    said = lamella("predict", "m", "old.csv", "--interval", 0.99, status=1).stderr
    assert "needs 199 held-out rows" in said
