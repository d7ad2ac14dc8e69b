"""Nets and kernel SVMs on extreme targets, wild cells and columns with many categories."""

import numpy as np
import pandas as pd
import pytest
from conftest import answers, quick
from sklearn.base import clone

import lamella

NETS = [
    quick(lamella.MLPRegressor),
    lamella.BackpropRegressor(),
    lamella.RecurrentRegressor(members=2),
]

pytestmark = pytest.mark.filterwarnings("ignore::lamella.DataWarning")


def measurements(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] / 2 + random.normal(0, 0.3, rows)
    return X + np.array([0, 10, 50, 5]), y


def error_of(estimator, X, y):
    new, actual = measurements(2000, seed=1)
    return np.sqrt(np.mean((clone(estimator).fit(X, y).predict(new) - actual) ** 2))


@pytest.mark.parametrize("estimator", [*NETS, lamella.SVR(), lamella.NuSVR()], ids=repr)
def test_one_wild_cell_hardly_changes_the_error_on_other_rows(estimator):
    X, y = measurements(1000, seed=0)
    clean = error_of(estimator, X, y)
    for value in [1e9, 10 * X[500, 2]]:
        wild = X.copy()
        wild[500, 2] = value
        assert error_of(estimator, wild, y) < 1.15 * clean
    for value in [-999, 1e9]:
        assert error_of(estimator, X, np.where(np.arange(1000) == 500, value, y)) < 1.15 * clean


def heavy_tailed():
    """The tail has no gap, so none of its values is plainly an error."""
    X, y = measurements(1000, seed=0)
    y[: 6 * 125 : 125] += 2000 / 3.0 ** np.arange(6)
    return X, y


@pytest.mark.parametrize("estimator", NETS, ids=repr)
def test_a_heavy_tailed_target_is_no_divergence(estimator):
    X, y = heavy_tailed()
    net = clone(estimator).fit(X, y)
    assert net.stop_reason_ in ("epochs", "early_stopping")
    assert net.score(X, y) > -0.01


@pytest.mark.parametrize("estimator", NETS[:2], ids=repr)
def test_real_divergence_is_still_seen_beside_it(estimator):
    with pytest.raises(ValueError, match="diverged"):
        clone(estimator).set_params(solver="sgd", learning_rate_init=100).fit(*heavy_tailed())


@pytest.mark.parametrize("every", [100, 200])
def test_rare_extreme_targets_that_the_inputs_explain_are_learned(every):
    X, y = measurements(1000, seed=0)
    holiday = np.arange(1000) % every == 7
    X, y = np.column_stack([X, holiday]), y + 1000 * holiday
    predicted = quick(lamella.MLPRegressor).fit(X, y).predict(X)
    assert predicted[holiday] == pytest.approx(y[holiday], rel=0.05)


def test_patience_goes_by_the_training_loss_if_no_rows_are_held_out():
    X, y = measurements(100, seed=0)
    net = lamella.BackpropRegressor((), learning_rate_init=0.1, early_stopping=False)
    assert net.fit(X, y).n_iter_ == 200
    assert net.set_params(n_iter_no_change=3).fit(X, y).stop_reason_ == "early_stopping"
    assert net.n_iter_ == np.argmin(net.loss_curve_) + 1 + 4


def sales(rows, seed):
    """The target depends on which of 2,000 shops a row is from."""
    effects = np.random.default_rng(0).normal(size=2000)
    random = np.random.default_rng(seed)
    shops, x = random.integers(2000, size=rows), random.normal(size=rows)
    X = pd.DataFrame({"shop": [f"shop{shop}" for shop in shops], "x": x})
    return X, effects[shops] + 0.3 * x + random.normal(0, 0.3, rows)


@pytest.mark.parametrize(
    "estimator",
    [
        quick(lamella.MLPRegressor, max_iter=8),
        lamella.BackpropRegressor(embedding=4, max_iter=8, batch_size=600, learning_rate_init=0.01),
        lamella.SVR(),
    ],
    ids=repr,
)
def test_every_category_is_learned(estimator):
    X, actual = sales(2000, seed=2)
    assert estimator.fit(*sales(16_000, seed=1)).score(X, actual) > 0.8  # 1,000 shops give 0.6
    estimator.save("m.lamella")
    assert (lamella.load("m.lamella").predict(X) == estimator.predict(X)).all()


def test_a_large_embedding_is_the_same_on_any_number_of_threads():
    X, y = sales(6000, seed=1)
    one, three = (
        answers(lamella.MLPRegressor(members=1, max_iter=2, n_jobs=n).fit(X, y), X) for n in (1, 3)
    )
    assert (one == three).all()


def test_a_net_with_one_hot_inputs_names_its_limit():
    net = lamella.BackpropRegressor((4,), max_iter=1).fit(*sales(6000, seed=1))
    assert any("only the 1000 commonest categories of column 'shop'" in n for n in net.notes_)


def test_a_change_in_a_constant_column_is_an_outlier():
    X, _ = measurements(300, seed=0)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(alarms=0)
    typical = frame.median().to_frame().T
    machine = lamella.OneClassSVM(gamma=0.1).fit(frame)
    assert [machine.predict(typical.assign(alarms=n))[0] for n in (0, 50)] == [1, -1]
