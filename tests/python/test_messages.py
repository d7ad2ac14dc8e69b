"""The library's diagnostics in Python: options spelled as parameters, with codes."""

import pickle

import numpy as np
import pandas as pd
import pytest

import lamella

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(60, 2)), columns=["a", "b"])
Y = (X["a"] + RANDOM.normal(size=60) > 0).astype(int)


def error_of(estimator, features=X):
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        estimator.fit(features, Y)
    assert type(caught.value) is ValueError
    return caught.value


def test_an_error_names_the_estimators_own_parameter():
    net = error_of(lamella.BackpropClassifier(learning_rate_init=-1))
    assert str(net).startswith("learning_rate_init takes a number")
    assert (net.code, net.option) == ("bad-option-value", "learning_rate_init")
    assert pickle.loads(pickle.dumps(net)).option == "learning_rate_init"
    assert error_of(lamella.LMSClassifier(eta0=-1)).option == "eta0"
    assert str(error_of(lamella.SVC(date_order="x"))).startswith("date_order takes")


@pytest.mark.parametrize(
    ("pieces", "spelled"),
    [
        (["try ", "learning-rate", " 0.1, or less"], "try learning_rate_init=0.1, or less"),
        (["give ", "scale", " auto"], "give scale=True"),
        (["", "keep-order", " for one pass"], "shuffle=False for one pass"),
        (["with ", "optimizer", " sgd use ", "momentum", ""], "with solver='sgd' use momentum"),
        (["use ", "task", " regression; or not"], "use a regressor; or not"),
        (["", "hidden", " takes 2 or '--hidden'"], "hidden_layer_sizes takes 2 or '--hidden'"),
    ],
)
def test_an_option_and_its_value_are_spelled_as_a_keyword_argument(pieces, spelled):
    assert lamella.MLPClassifier._declaration.spelling.text(pieces) == spelled


def test_a_users_own_text_is_never_respelled():
    error = error_of(lamella.BackpropClassifier(activation="it's --learning-rate"))
    assert str(error).endswith("not 'it's --learning-rate'")
    assert error.option == "activation"
    twice = error_of(
        lamella.SVC(ignore=["--epochs"], text=["--epochs"]), X.assign(**{"--epochs": 1})
    )
    assert "'--epochs'" in str(twice)


def test_a_warning_has_a_code_and_an_option():
    leaky = X.assign(**{"it's --time": Y})
    with pytest.warns(lamella.DataWarning, match="'it's --time' alone gives") as caught:
        fitted = lamella.LogisticRegression().fit(leaky, Y)
    warning = pickle.loads(pickle.dumps(caught[0].message))
    assert (warning.code, warning.option) == ("target-leak", "ignore")
    assert (
        lamella.Diagnostic("warning", "target-leak", "ignore", str(warning)) in fitted.diagnostics_
    )
    assert fitted.notes_ == [each.message for each in fitted.diagnostics_]
