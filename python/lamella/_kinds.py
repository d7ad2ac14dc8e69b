"""The estimator that goes with each learner."""

from . import _core, _linear, _nets, _online, _recurrent, _svm
from ._base import Estimator
from ._declarations import CELLS

# For each learner, and the option that chooses among its forms: its classifier and its regressor.
_ESTIMATORS: dict[tuple[str, str], tuple[type[Estimator], ...]] = {
    ("mlp", "autoencode"): (_nets.Autoencoder,),
    ("backprop", "autoencode"): (_nets.Autoencoder,),
    ("mlp", ""): (_nets.MLPClassifier, _nets.MLPRegressor),
    ("backprop", ""): (_nets.BackpropClassifier, _nets.BackpropRegressor),
    ("svm", "one-class"): (_svm.OneClassSVM,),
    ("svm", "nu"): (_svm.NuSVC, _svm.NuSVR),
    ("svm", ""): (_svm.SVC, _svm.SVR),
    ("linear-svm", ""): (_linear.LinearSVC, _linear.LinearSVR),
    ("logistic", "stream"): (_online.OnlineLogisticRegression,),
    ("logistic", ""): (_linear.LogisticRegression,),
    ("perceptron", ""): (_online.Perceptron,),
    ("winnow", ""): (_online.Winnow,),
    ("lms", ""): (_online.LMSClassifier, _online.LMSRegressor),
    **{
        (cell, ""): (_recurrent.RecurrentClassifier, _recurrent.RecurrentRegressor)
        for cell in CELLS
    },
}


def estimator_of(model: _core.Model) -> Estimator:
    """With the parameters that training used. Requires one learner, and one kind of target."""
    info = model.info
    settings = info.settings
    kinds = next(
        kinds
        for (learner, option), kinds in _ESTIMATORS.items()
        if learner == info.learner
        and (not option or settings.get(option, "auto") not in ("auto", "false"))
    )
    estimator = kinds[0 if info.targets[0].classes else -1]()
    estimator._adopt(model)
    estimator._restore({**settings, **info.preparation, "seed": str(info.seed)})
    return estimator
