import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import lamella


@pytest.fixture
def sales():
    days = np.arange(300)
    wave = 50 + 10 * np.sin(2 * np.pi * days / 7) + np.random.default_rng(0).normal(0, 0.2, 300)
    dates = pd.date_range("2024-01-01", periods=300)
    shops = [pd.DataFrame({"date": dates, "shop": shop, "units": shop * wave}) for shop in (1, 2)]
    return pd.concat(shops, ignore_index=True)


@pytest.fixture
def fitted(sales):
    options = {"time": "date", "target": "units", "sequence": "shop"}
    return clone(lamella.Forecaster(lamella.LinearSVR(), **options)).fit(sales)


def test_a_forecaster_has_the_diagnostics_of_its_fit(fitted):
    assert "history" in " ".join(each.message for each in fitted.diagnostics_)


def test_a_forecast_continues_each_series(sales, fitted):
    ahead = pd.DataFrame(fitted.forecast(sales, steps=3))
    assert list(ahead) == ["shop", "date", "prediction", "lower", "upper"]
    assert list(ahead["shop"]) == [1, 1, 1, 2, 2, 2]
    assert list(ahead["date"]) == list(pd.date_range("2024-10-27", periods=3)) * 2
    wave = 50 + 10 * np.sin(2 * np.pi * np.arange(300, 303) / 7)
    np.testing.assert_allclose(ahead["prediction"], np.r_[wave, 2 * wave], atol=1)


def test_a_backtest_begins_with_the_predictions(sales, fitted):
    earlier = clone(fitted).fit(sales[sales["date"] < "2024-09-01"])
    errors = (earlier.predict(sales) - sales["units"])[sales["date"] >= "2024-09-01"]
    with pytest.warns(UserWarning, match="only as history"):
        horizons = earlier.backtest(sales, steps=2)["horizons"]
    assert horizons[0]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_a_saved_one_comes_back_as_a_forecaster(sales, fitted, tmp_path):
    fitted.save(tmp_path / "m")
    again = lamella.load(tmp_path / "m")
    np.testing.assert_equal(again.forecast(sales, 5), fitted.forecast(sales, 5))


@pytest.mark.parametrize("learner", [lamella.LinearSVR(), lamella.RecurrentRegressor("gru", 8)])
def test_a_live_series_is_asked_and_then_told(sales, learner):
    rows = sales[sales["shop"] == 1].drop(columns="shop")
    model = lamella.Forecaster(learner, time="date", target="units").fit(rows)
    state = lamella.State()
    model.step(rows[:290], state)
    for i, expected in enumerate(model.predict(rows)[290:], 290):
        assert model.step(rows[i : i + 1].assign(units=np.nan), state) == expected
        model.step(rows[i : i + 1], state)


def test_days_with_a_zone_are_its_own_days(sales):
    sales["date"] = sales["date"].dt.tz_localize("Europe/Paris")
    model = lamella.Forecaster(lamella.LinearSVR(), time="date", target="units", sequence="shop")
    assert model.fit(sales).forecast(sales, 1)["date"][0] == np.datetime64("2024-10-27")


@pytest.mark.filterwarnings("error")
def test_a_classifier_gives_the_next_class():
    rows = pd.DataFrame({"t": range(200), "sky": list("aabac" * 40)})
    model = lamella.Forecaster(lamella.SVC(), time="t", target="sky").fit(rows)
    assert list(model.predict(rows)[20:]) == list(rows["sky"][20:])


def test_a_state_takes_any_spelling_of_its_series(sales):
    sales["shop"] = sales["shop"].map({1: "North", 2: "South"})
    model = lamella.Forecaster(lamella.LinearSVR(), time="date", target="units", sequence="shop")
    model.fit(sales)
    rows = sales[:60].assign(shop=["North", "NORTH", "north."] * 20)
    state = lamella.State()
    np.testing.assert_array_equal(model.step(rows, state), model.predict(sales)[:60])
    with pytest.raises(ValueError, match="a state for each"):
        model.step(sales[-1:], state)


def test_folds_take_order_by_and_refuse_time(sales):
    X, y = sales[["date", "shop"]], sales["units"]
    with pytest.raises(ValueError, match="give order_by"):
        lamella.cross_validate(lamella.LinearSVR(), X, y, time="date")
    search = lamella.TunedRegressor(lamella.LinearSVR(), {"C": [1]}, time="date")
    with pytest.raises(ValueError, match="give order_by"):
        search.fit(X, y)
    assert "forward in 'date'" in search.set_params(time=None, order_by="date").fit(X, y).summary_
