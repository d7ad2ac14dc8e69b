"""Neural nets and SVMs on a CPU, as scikit-learn estimators that take tables as they are.

>>> model = lamella.MLPClassifier().fit(frame.drop(columns="species"), frame["species"])
>>> model.save("penguins.lamella")
>>> lamella.load("penguins.lamella").predict(new_frame)
"""

from ._blueprint import Net, letter_windows
from ._core import State
from ._core import version as __version__
from ._folds import CrossValidation, cross_validate
from ._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from ._linear import LinearSVC, LinearSVR, LogisticRegression
from ._messages import DataWarning, Diagnostic
from ._models import join, load
from ._nets import Autoencoder, BackpropClassifier, BackpropRegressor, MLPClassifier, MLPRegressor
from ._online import LMSClassifier, LMSRegressor, OnlineLogisticRegression, Perceptron, Winnow
from ._pnn import PNNClassifier, PNNRegressor
from ._recurrent import RecurrentClassifier, RecurrentRegressor
from ._series import Forecaster
from ._svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from ._tuned import TunedClassifier, TunedRegressor

__all__ = [
    "SVC",
    "SVR",
    "Autoencoder",
    "BackpropClassifier",
    "BackpropRegressor",
    "CrossValidation",
    "DataWarning",
    "Diagnostic",
    "Forecaster",
    "GammaRegressor",
    "LMSClassifier",
    "LMSRegressor",
    "LinearSVC",
    "LinearSVR",
    "LogisticRegression",
    "MLPClassifier",
    "MLPRegressor",
    "Net",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "OnlineLogisticRegression",
    "PNNClassifier",
    "PNNRegressor",
    "Perceptron",
    "PoissonRegressor",
    "RecurrentClassifier",
    "RecurrentRegressor",
    "State",
    "TunedClassifier",
    "TunedRegressor",
    "TweedieRegressor",
    "Winnow",
    "__version__",
    "cross_validate",
    "join",
    "letter_windows",
    "load",
]
