"""Series: the clock, the lags, forecasts and backtests."""

import csv
import datetime as dt
import io
import math
import random
from pathlib import Path

import pytest
from conftest import as_json, lamella

LINE = ("--learner", "lms")
SMALL = ("--members", 1, "--hidden", "16,16", "--epochs", 10)
CELLS = ["elman", "jordan", "gamma", "gru", "lstm"]
MEMORY = ("--learner", "gru", "--hidden", 16, "--epochs", 10)
MONDAY = dt.datetime(2024, 1, 1)


def write(name, header, rows):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return name


def day(i):
    return (MONDAY + dt.timedelta(days=i)).date()


def weekly(count, noise=1.0, seed=0):
    """A trend, a weekly wave and noise."""
    draw = random.Random(seed)
    return [(day(i), smooth(i) + draw.gauss(0, noise)) for i in range(count)]


def smooth(i):
    return 100 + 0.5 * i + 20 * math.sin(2 * math.pi * i / 7)


def train(file, *options, time="date", target="y"):
    return lamella("train", file, "--time", time, "--target", target, *options, "-o", "m")


def table(*words):
    return list(csv.DictReader(io.StringIO(lamella(*words).stdout)))


def numbers(rows, column="prediction"):
    return [float(row[column]) for row in rows]


@pytest.mark.parametrize("learner", ["mlp", "backprop", "svm", "linear-svm", "lms", *CELLS])
def test_every_regressor_continues_a_trend_and_a_season(learner):
    brief = SMALL if learner == "mlp" else MEMORY[2:] * (learner in CELLS)
    train(write("a.csv", "date,y", weekly(400)), "--learner", learner, *brief)
    rows = table("forecast", "m", "a.csv", "--steps", 14)
    assert [row["date"] for row in rows] == [str(day(i)) for i in range(400, 414)]
    assert numbers(rows) == pytest.approx([smooth(i) for i in range(400, 414)], abs=3)
    assert all(float(r["lower"]) < float(r["upper"]) < float(r["lower"]) + 10 for r in rows)


def months(count, of_month):
    return [of_month(2001 + i // 12, i % 12 + 1) for i in range(count)]


def last_day(year, month):
    return dt.date(year + month // 12, month % 12 + 1, 1) - dt.timedelta(days=1)


def last_weekday(year, month):
    return last_day(year, month) - dt.timedelta(days=max(last_day(year, month).weekday() - 4, 0))


def in_paris(day):
    return f"{day}T00:00+0{1 + (3 < day.month < 11)}:00"


@pytest.mark.parametrize(
    ("times", "step", "coming"),
    [
        (months(37, last_weekday), "1 month", ["2004-02-27", "2004-03-31"]),
        ([in_paris(day(i)) for i in range(120)], "1 day", ["2024-04-30", "2024-05-01"]),
        (
            months(48, lambda year, month: in_paris(dt.date(year, month, 1))),
            "1 month",
            ["2005-01-01", "2005-02-01"],
        ),
        (months(48, "{}-{:02}".format), "1 month", ["2005-01-01", "2005-02-01"]),
        (months(37, last_day), "1 month", ["2004-02-29", "2004-03-31"]),
        (months(96, "{}-{:02}-01".format)[::3], "3 months", ["2009-01-01", "2009-04-01"]),
        ([day(i) for i in range(39) if i % 7 < 5], "1 weekday", ["2024-02-09", "2024-02-12"]),
        ([day(28 * i) for i in range(20)], "28 days", [str(day(560)), str(day(588))]),
        ([day(i).strftime("%d/%m/%Y") for i in range(59)], "1 day", ["2024-02-29", "2024-03-01"]),
        (
            [MONDAY + dt.timedelta(minutes=15 * i) for i in range(95)],
            "15 minutes",
            ["2024-01-01 23:45:00", "2024-01-02 00:00:00"],
        ),
        (range(1950, 2000), "1", ["2000", "2001"]),
        ([f"{i / 10:.1f}" for i in range(50)], "0.1", ["5", "5.1"]),
    ],
)
def test_the_calendar_goes_on(times, step, coming):
    train(write("a.csv", "date,y", [(t, math.sin(i)) for i, t in enumerate(times)]), *LINE)
    assert as_json("inspect", "m")["series"]["step"] == step
    assert [row["date"] for row in table("forecast", "m", "a.csv", "--steps", 2)] == coming


def test_a_time_in_parts_is_the_same_time():
    moments = [(MONDAY + dt.timedelta(hours=i), y) for i, (_, y) in enumerate(weekly(200))]
    train(write("a.csv", "time,y", moments), *LINE, time="time")
    whole = table("forecast", "m", "a.csv", "--steps", 3)
    write("b.csv", "year,month,day,hour,y", [(*t.timetuple()[:4], y) for t, y in moments])
    train("b.csv", *LINE, time="year,month,day,hour")
    assert table("forecast", "m", "b.csv", "--steps", 3) == whole


@pytest.mark.parametrize("options", [LINE, MEMORY])
def test_the_order_of_the_rows_does_not_matter(options):
    rows = weekly(200)
    train(write("a.csv", "date,y", rows), *options)
    write("b.csv", "date,y", reversed(rows))
    assert table("predict", "m", "b.csv")[::-1] == table("predict", "m", "a.csv")
    assert table("forecast", "m", "b.csv") == table("forecast", "m", "a.csv")


@pytest.mark.parametrize("options", [SMALL, *(("--learner", c, *MEMORY[2:]) for c in CELLS)])
def test_later_rows_change_no_earlier_prediction(options):
    rows = [(t, y, y % 5) for t, y in weekly(200)]
    train(write("a.csv", "date,y,other", rows), *options)
    write("b.csv", "date,y,other", rows[:150] + [(t, -y, 9) for t, y, _ in rows[150:]])
    first, second = (numbers(table("predict", "m", name)) for name in ("a.csv", "b.csv"))
    assert first[:151] == second[:151]
    assert first[151] != second[151]


@pytest.mark.parametrize("options", [SMALL, MEMORY])
def test_without_a_blend_a_forecast_is_its_own_predictions_fed_back(options):
    rows = weekly(200)
    train(write("a.csv", "date,y", rows), *options, "--horizon", 1)
    ahead = numbers(table("forecast", "m", "a.csv", "--steps", 5))
    write("b.csv", "date,y", rows + [(day(200 + i), y) for i, y in enumerate(ahead)])
    assert numbers(table("predict", "m", "b.csv"))[200:] == pytest.approx(ahead, rel=1e-5)


def test_validation_is_the_end_and_reaches_no_fit():
    rows = weekly(400)
    jump = rows[:370] + [(t, y + 1000) for t, y in rows[370:]]
    options = ("--time", "date", "--target", "y", *LINE)
    calm = as_json("train", write("a.csv", "date,y", rows), *options)["validation"]["rmse"]
    assert calm < 2
    assert as_json("train", write("b.csv", "date,y", jump), *options)["validation"]["rmse"] > 100


def test_a_forecast_follows_the_other_columns_too():
    def angle(i):
        return 2 * math.pi * i / 17.3

    rows = [(i, math.cos(angle(i)), math.sin(angle(i))) for i in range(400)]
    train(write("a.csv", "t,other,y", rows), *LINE, "--lags", 1, "--horizon", 1, time="t")
    ahead = numbers(table("forecast", "m", "a.csv", "--steps", 20))
    assert ahead == pytest.approx([math.sin(angle(i)) for i in range(400, 420)], abs=0.02)


def test_a_model_that_fails_far_ahead_gives_way_to_the_last_value():
    draw = random.Random(3)
    rows = [(i, draw.gauss(0, 1) + 30 * (i >= 800)) for i in range(1000)]
    rows[:800] = [(i, y + rows[i - 1][1]) for i, y in rows[:800]]
    train(write("a.csv", "t,y", rows), *LINE, "--lags", 1, time="t")
    assert numbers(table("forecast", "m", "a.csv", "--steps", 24))[-1] == pytest.approx(30, abs=4)


def test_intervals_follow_the_size_of_each_series():
    rows = [(t, size, size * y) for size in (1, 50) for t, y in weekly(400, seed=size)]
    train(write("a.csv", "date,size,y", rows), *LINE, "--sequence", "size")
    small, large = (float(r["upper"]) - float(r["lower"]) for r in table("forecast", "m", "a.csv"))
    assert large > 25 * small


def steady(count, seed=0):
    draw = random.Random(seed)
    return [100 + draw.gauss(0, 1) for _ in range(count)]


def ahead_of(values, *options):
    train(write("a.csv", "t,y", enumerate(values)), *options, time="t")
    return table("forecast", "m", "a.csv", "--steps", 3)


@pytest.mark.parametrize("options", [SMALL, LINE])
def test_a_new_level_in_the_last_rows_is_followed(options):
    rows = ahead_of([y + 30 * (i >= 260) for i, y in enumerate(steady(300))], *options)
    assert numbers(rows) == pytest.approx([130] * 3, abs=4)
    assert all(float(r["lower"]) < float(r["prediction"]) < float(r["upper"]) for r in rows)


@pytest.mark.parametrize("back", [1, 3, 100])
def test_a_spike_is_not_taken_for_a_new_level(back):
    values = steady(300)
    values[-back] *= 10
    rows = ahead_of(values, *LINE)
    assert numbers(rows) == pytest.approx([100] * 3, abs=2 if back == 100 else 20)
    assert all(float(row["lower"]) < 100 < float(row["upper"]) for row in rows)


def test_what_was_never_negative_is_not_forecast_to_be():
    draw = random.Random(0)
    rows = ahead_of([draw.expovariate(1) for _ in range(300)], *LINE)
    assert numbers(rows, "lower") == [0] * 3


def test_regular_gaps_do_not_end_the_horizons():
    rows = [row for i, row in enumerate(weekly(700)) if i % 7 not in (4, 5)]
    train(write("a.csv", "date,y", rows), *LINE)
    assert "measured for" not in lamella("forecast", "m", "a.csv", "--steps", 21).stderr


def test_series_of_any_sizes_are_each_forecast_in_their_own():
    sizes = (1e-3, 1, 1e6)
    rows = [(t, k, k * y) for k in sizes for t, y in weekly(300)]
    train(write("a.csv", "date,size,y", rows), *LINE, "--sequence", "size")
    write("b.csv", "date,size,y", rows + [(t, "new", 77 * y) for t, y in weekly(300, seed=1)])
    expected = [k * smooth(i) for k in (*sizes, 77) for i in range(300, 307)]
    assert numbers(table("forecast", "m", "b.csv", "--steps", 7)) == pytest.approx(
        expected, rel=0.02
    )


def test_a_series_that_leaps_to_a_new_level_does_not_spoil_the_others():
    def size(shop, i):
        return 1000 if shop == 1 and i >= 100 else shop**3

    rows = [
        (t, s, size(s, i) * y) for s in range(1, 11) for i, (t, y) in enumerate(weekly(300, seed=s))
    ]
    options = ("--time", "date", "--target", "y", "--sequence", "shop", "--learner", "linear-svm")
    scores = as_json("train", write("a.csv", "date,shop,y", rows), *options)["validation"]
    assert scores["rmse"] < scores["baseline"]["rmse"] / 2


def test_weekly_series_keep_their_own_weekdays():
    rows = [(day(7 * i + shift), shift, y) for shift in (0, 3) for i, y in enumerate(steady(60))]
    said = train(write("a.csv", "date,shop,y", rows), *LINE, "--sequence", "shop")
    assert "between two steps" not in said.stderr
    assert [row["date"] for row in table("forecast", "m", "a.csv")] == [
        str(day(420)),
        str(day(423)),
    ]


@pytest.mark.parametrize("learner", ["logistic", "perceptron", "winnow", "svm", "gru"])
def test_the_next_class_follows_from_those_before(learner):
    rows = [(i, "aabac"[i % 5]) for i in range(300)]
    train(
        write("a.csv", "t,y", rows),
        "--learner",
        learner,
        *MEMORY[2:4] * (learner == "gru"),
        time="t",
    )
    write("b.csv", "t,y", [*rows, (300, "a"), (301, "a"), (302, "")])
    assert table("predict", "m", "b.csv")[-1]["prediction"] == "b"
    assert as_json("evaluate", "m", "b.csv")["accuracy"] == 1
    gaps = [
        write(name, "t,y", [*rows, (300, gap), (301, "")]) for name, gap in [("c", ""), ("d", "?")]
    ]
    assert table("predict", "m", gaps[0]) == table("predict", "m", gaps[1])
    assert "is for regression targets" in lamella("forecast", "m", "b.csv", status=2).stderr


def test_a_cell_recalls_a_column_from_before_any_lag():
    draw = random.Random(0)
    x = [draw.gauss(0, 1) for _ in range(2000)]
    write("a.csv", "t,x,y", [(t, x[t], x[t - 6]) for t in range(2000)])
    options = ("a.csv", "--time", "t", "--target", "y", "--lags", 2)
    assert as_json("train", *options, *LINE)["validation"]["r2"] < 0.1
    assert as_json("train", *options, *MEMORY[:4])["validation"]["r2"] > 0.95


def test_the_names_of_a_series_own_columns_do_not_clash():
    train(write("a.csv", "lower,y", weekly(200)), *LINE, time="lower")
    assert list(table("forecast", "m", "a.csv")[0]) == ["lower_", "prediction", "lower", "upper"]
    write("a.csv", "date,y,y[-1]", [(t, y, y) for t, y in weekly(200)])
    said = lamella("train", "a.csv", "--time", "date", "--target", "y", status=1).stderr
    assert "'y[-1]', which is the name of one that a series adds" in said


def test_a_column_known_ahead_may_be_blank_as_usual_and_a_new_level_is_noted():
    rows = [(i, "feast" * (i % 11 == 0), y + 20 * (i % 11 == 0)) for i, y in enumerate(steady(296))]
    write("a.csv", "t,day,y", [*rows, (296, "", ""), (297, "feast", ""), (298, "fair", "")])
    train("a.csv", *LINE, "--ahead", "day", time="t")
    assert numbers(table("forecast", "m", "a.csv", "--steps", 2)) == pytest.approx(
        [100, 120], abs=4
    )
    assert "'fair'" in lamella("forecast", "m", "a.csv", "--steps", 3).stderr


def test_training_ends_with_its_last_target():
    rows = weekly(300)
    train(write("a.csv", "date,y", rows[:250] + [(t, "") for t, _ in rows[250:]]), *LINE)
    assert as_json("evaluate", "m", write("b.csv", "date,y", rows))["rows"] == 50


def test_rows_of_another_step_are_refused():
    train(write("a.csv", "date,y", weekly(400)), *LINE)
    write("b.csv", "date,y", weekly(400)[::7])
    assert "steps of 1 day" in lamella("forecast", "m", "b.csv", status=1).stderr


def priced(count):
    draw = random.Random(1)
    prices = [draw.uniform(1, 9) for _ in range(count)]
    return [(day(i), price, 50 - 4 * price + draw.gauss(0, 0.1)) for i, price in enumerate(prices)]


def test_a_column_is_seen_at_its_own_step_only_if_known_ahead():
    options = (write("a.csv", "date,price,y", priced(300)), "--time", "date", "--target", "y")
    assert as_json("train", *options, *LINE)["validation"]["rmse"] > 7
    assert as_json("train", *options, *LINE, "--ahead", "price")["validation"]["rmse"] < 0.3


def test_a_forecast_needs_what_is_known_ahead():
    train(write("a.csv", "date,price,y", priced(300)), *LINE, "--ahead", "price")
    write("b.csv", "date,price,y", [*priced(300), (day(300), 2, ""), (day(301), 8, "")])
    assert numbers(table("forecast", "m", "b.csv", "--steps", 2)) == pytest.approx([42, 18], abs=1)
    said = lamella("forecast", "m", "b.csv", "--steps", 3, status=1).stderr
    assert f"has no 'price' for {day(302)}" in said


def test_many_series_and_targets_keep_their_own_pasts():
    rows = [(t, shop, k * y, -y) for t, y in weekly(300, 0.1) for shop, k in [("n", 1), ("s", 3)]]
    write("a.csv", "date,shop,y,z", rows)
    said = lamella("train", "a.csv", "--time", "date", "--target", "y", status=1).stderr
    assert "--sequence" in said
    train("a.csv", *LINE, "--sequence", "shop", target="y,z")
    ahead = table("forecast", "m", "a.csv", "--steps", 2)
    assert [row["shop"] for row in ahead] == ["n", "n", "s", "s"]
    coming = [smooth(300), smooth(301)]
    assert numbers(ahead, "prediction_y") == pytest.approx(coming + [3 * y for y in coming], abs=2)
    assert numbers(ahead, "prediction_z") == pytest.approx([-y for y in coming] * 2, abs=2)


def test_gaps_repeats_and_missing_targets_get_their_treatment_and_a_note():
    rows = weekly(200)
    untidy = [*rows[:190], (day(191), ""), (day(192), 10), (day(192), 20), *rows[193:]]
    said = train(write("b.csv", "date,y", untidy), *LINE)
    assert "1 step had no row" in said.stdout + said.stderr
    assert "1 row had the time of another" in said.stdout + said.stderr
    last = rows[189][1]
    tidy = [*rows[:190], (day(190), last), (day(191), last), (day(192), 15), *rows[193:]]
    write("a.csv", "date,y", tidy)
    assert table("forecast", "m", "b.csv") == table("forecast", "m", "a.csv")


def test_later_rows_without_a_target_do_not_displace_the_training_rows_in_a_score():
    rows = weekly(100)
    train(write("a.csv", "date,y", [*rows, (day(100), ""), (day(101), "")]), *LINE)
    scores = as_json("evaluate", "m", "a.csv")
    assert scores["rmse"] == as_json("evaluate", "m", write("b.csv", "date,y", rows))["rmse"]
    printed = lamella("evaluate", "m", "a.csv")
    assert f"no row is after {day(99)}" in printed.stderr
    assert f"from {scores['rows']} origins" in printed.stdout


def test_a_backtest_scores_later_rows_beside_the_naive_forecasts():
    rows = weekly(2400)
    train(write("a.csv", "date,y", rows[:2000]), *LINE)
    scores = as_json("evaluate", "m", write("b.csv", "date,y", rows), "--steps", 8)
    y = [value for _, value in rows]

    def repeating(back, steps):
        errors = [y[i] - y[i - back] for i in range(1999 + steps, 2400)]
        return math.sqrt(sum(error**2 for error in errors) / len(errors))

    assert scores["rows"] == 400
    assert scores["horizons"][0]["rmse"] == pytest.approx(scores["rmse"])
    for steps, horizon in enumerate(scores["horizons"], 1):
        assert horizon["forecasts"] == 401 - steps
        assert horizon["naive_rmse"] == pytest.approx(repeating(steps, steps))
        assert horizon["seasonal_naive_rmse"] == pytest.approx(
            repeating(7 + 7 * (steps > 7), steps)
        )
        assert horizon["rmse"] < horizon["seasonal_naive_rmse"]
        assert 0.8 < horizon["coverage"] < 0.97
    assert len(scores["horizons"]) == 8


@pytest.mark.parametrize(
    "net", [SMALL[:4], *(("--learner", c, "--hidden", 32) for c in ("elman", "gru"))]
)
def test_a_net_learns_what_no_line_can(net):
    draw, x = random.Random(2), [0.1, 0.1]
    while len(x) < 1000:
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    write("a.csv", "t,y", [(t, y + draw.gauss(0, 0.01)) for t, y in enumerate(x)])
    options = ("a.csv", "--time", "t", "--target", "y", "--lags", 4)
    line = as_json("train", *options, *LINE)["validation"]["rmse"]
    assert as_json("train", *options, *net)["validation"]["rmse"] < line / 3


@pytest.mark.parametrize("options", [LINE, MEMORY])
def test_the_report_has_the_forecast(options):
    said = train(write("a.csv", "date,y", weekly(300)), *options).stdout
    assert "baseline (last value)" in said
    lamella("report", "m", write("b.csv", "date,y", weekly(400)), "-o", "r.html")
    page = Path("r.html").read_text()
    assert all(words in page for words in ("Forecasts", "90% interval", "seasonal naive"))
    assert "clearly better than repeating the last value" in page


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (weekly(8), "too short for a series: it has 8 distinct times"),
        ([*weekly(50), ("", 1)], "no sound time"),
        ([*weekly(50), ("2924-01-01", 1)], "after the time before it"),
        ([(day(i * i), i % 3) for i in range(40)], "does not go in steps of"),
    ],
)
def test_a_series_that_cannot_be_followed_is_refused(rows, words):
    write("a.csv", "date,y", rows)
    assert words in lamella("train", "a.csv", "--time", "date", "--target", "y", status=1).stderr


def test_a_short_series_has_intervals_or_says_why_not():
    train(write("a.csv", "date,y", weekly(90)), *LINE)
    assert "lower" in table("forecast", "m", "a.csv")[0]
    train(write("a.csv", "date,y", weekly(30)), *LINE)
    assert "no intervals" in lamella("forecast", "m", "a.csv").stderr


def test_what_does_not_go_with_a_series_is_refused():
    train(write("a.csv", "date,y", weekly(90)), *LINE)
    for options, words in [
        (("--continue", "m"), "cannot be continued"),
        (("--time", "date", "--ahead", "date"), "give it one role"),
        (("--time", "y"), "cannot name a target"),
        (("--time", "date", "--learner", "logistic"), "is a regression target"),
        (("--lags", 3), "go with --time"),
    ]:
        assert words in lamella("train", "a.csv", "--target", "y", *options, status=2).stderr


def test_a_forecast_needs_a_series_and_enough_of_it():
    train(write("a.csv", "date,y", weekly(300)), *LINE)
    write("b.csv", "date,y", weekly(5))
    assert "a forecast needs 36" in lamella("forecast", "m", "b.csv", status=1).stderr
    lamella("train", "a.csv", "--target", "y", *LINE, "-o", "m")
    assert "train one with --time" in lamella("forecast", "m", "a.csv", status=2).stderr
