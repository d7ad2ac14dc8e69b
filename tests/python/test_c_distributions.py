"""The C interface gives the intervals, quantiles and probabilities that Python does."""

import ctypes
from ctypes import c_double, c_size_t, c_void_p

import numpy as np
import pytest
from conftest import PROGRAM, blobs, noisy, small_net

import lamella

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

C = ctypes.CDLL(PROGRAM.with_name("liblamella-c.so"))
C.lamella_load.restype = c_void_p
C.lamella_predict_distributions_numbers.restype = c_void_p
C.lamella_predict_distributions_strings.restype = c_void_p


def call(function, *arguments):
    """Returns the function's result and its message."""
    message = ctypes.create_string_buffer(300)
    given = [each.ctypes if isinstance(each, np.ndarray) else each for each in arguments]
    return function(*given, message, c_size_t(300)), message.value.decode()


def loaded(estimator):
    estimator.save("m")
    return c_void_p(call(C.lamella_load, b"m")[0])


def distributions_of(model, X, predictions=None):
    function, cells = C.lamella_predict_distributions_numbers, X
    if X.dtype == object:
        function = C.lamella_predict_distributions_strings
        cells = (ctypes.c_char_p * X.size)(*(str(cell).encode() for cell in X.flat))
    return c_void_p(call(function, model, cells, c_size_t(len(X)), predictions)[0])


def ask(function, distributions, target, number, *arrays):
    return call(function, distributions, c_size_t(target), c_double(number), *arrays)


@pytest.mark.parametrize("cells", [float, object])
@pytest.mark.parametrize("distribution", [None, "mixture"])
def test_each_target_has_its_distribution(distribution, cells):
    X, y = noisy(400)
    net = small_net(distribution=distribution).fit(X, np.column_stack([y, -2 * y]))
    model, predictions = loaded(net), np.empty((len(X), 2))
    assert [C.lamella_has_distributions(model, c_size_t(i)) for i in range(3)] == [1, 1, 0]
    distributions = distributions_of(model, X.astype(cells), predictions)
    C.lamella_free(model)
    assert predictions == pytest.approx(net.predict(X))
    expected = np.array(
        [*net.predict_interval(X, 0.8), net.predict_quantiles(X, 0.3), net.predict_exceedance(X, 2)]
    )
    for target in range(2):
        lower, upper, quantile, above = found = np.empty((4, len(X)))
        assert ask(C.lamella_interval, distributions, target, 0.8, lower, upper) == (0, "")
        assert ask(C.lamella_quantile, distributions, target, 0.3, quantile) == (0, "")
        assert ask(C.lamella_exceedance, distributions, target, 2, above) == (0, "")
        assert found == pytest.approx(expected[:, :, target])
    C.lamella_free_distributions(distributions)


@pytest.mark.parametrize(
    ("estimator", "target", "level", "out", "reason"),
    [
        (lamella.SVC(), 0, 0.5, np.empty(120), "has classes"),
        (lamella.SVR(), 0, 0.5, np.empty(120), "held out"),
        (lamella.SVR(validation_fraction=0.5), 1, 0.5, np.empty(120), "no target with the index 1"),
        (lamella.SVR(validation_fraction=0.5), 0, np.nan, np.empty(120), "between 0 and 1"),
        (lamella.SVR(validation_fraction=0.5), 0, 1e-4, np.empty(120), "needs 9999 held-out rows"),
        (lamella.SVR(validation_fraction=0.5), 0, 0.5, None, "NULL"),
    ],
)
def test_a_failure_gives_its_reason(estimator, target, level, out, reason):
    X, y = blobs()
    model = loaded(estimator.fit(X, y))
    assert C.lamella_has_distributions(model, c_size_t(0)) == bool(estimator.validation_fraction)
    distributions = distributions_of(model, X)
    status, message = ask(C.lamella_quantile, distributions, target, level, out)
    assert status != 0
    assert reason in message
    C.lamella_free_distributions(distributions)
    C.lamella_free(model)


def test_no_rows_are_no_failure_and_no_model_is():
    X, y = blobs()
    model = loaded(lamella.SVR(validation_fraction=0.5).fit(X, y))
    distributions = distributions_of(model, X[:0])
    assert ask(C.lamella_interval, distributions, 0, 0.5, None, None) == (0, "")
    assert distributions_of(None, X).value is None
    assert ask(C.lamella_quantile, None, 0, 0.5, np.empty(1)) == (1, "an argument is NULL")
    C.lamella_free_distributions(distributions)
    C.lamella_free_distributions(None)
    C.lamella_free(model)
