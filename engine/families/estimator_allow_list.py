"""The scikit-learn estimators and parameters that a document may name."""

from typing import Literal, NamedTuple

type Role = Literal["regression", "classification", "transformer"]


class Complexity(NamedTuple):
    parameter: str
    values: tuple[float, ...]  # simplest first


class AllowedEstimator(NamedTuple):
    module: str  # within sklearn
    role: Role
    complexity: Complexity | None = None
    max_points: int = 1_000_000  # lower where time or memory grows as n² or faster


_ALPHA = Complexity("alpha", (1e4, 1e3, 100, 10, 1, 0.1, 0.01, 1e-3, 1e-4))
_C = Complexity("C", (1e-3, 0.01, 0.1, 1, 10, 100, 1e3))
_DEPTH = Complexity("max_depth", (1, 2, 3, 4, 6, 8, 12, 16))
_LEAF_SIZE = Complexity("min_samples_leaf", (32, 16, 8, 4, 2, 1))
_NEIGHBOURS = Complexity("n_neighbors", (51, 31, 21, 15, 9, 7, 5, 3, 1))
_TREE_COUNT = Complexity("n_estimators", (1, 3, 10, 30, 100, 300))
_ROUNDS = _TREE_COUNT._replace(parameter="max_iter")


def _allow_pair(
    prefix: str, module: str, complexity: Complexity | None, max_points: int = 1_000_000
) -> dict[str, AllowedEstimator]:
    return {
        f"{prefix}Regressor": AllowedEstimator(module, "regression", complexity, max_points),
        f"{prefix}Classifier": AllowedEstimator(module, "classification", complexity, max_points),
    }


ALLOWED_ESTIMATORS: dict[str, AllowedEstimator] = {
    "LinearRegression": AllowedEstimator("linear_model", "regression"),
    "BayesianRidge": AllowedEstimator("linear_model", "regression"),
    "Ridge": AllowedEstimator("linear_model", "regression", _ALPHA),
    "Lasso": AllowedEstimator("linear_model", "regression", _ALPHA),
    "ElasticNet": AllowedEstimator("linear_model", "regression", _ALPHA),
    "HuberRegressor": AllowedEstimator("linear_model", "regression", _ALPHA),
    "RidgeClassifier": AllowedEstimator("linear_model", "classification", _ALPHA),
    "LogisticRegression": AllowedEstimator("linear_model", "classification", _ALPHA),
    "SVR": AllowedEstimator("svm", "regression", _C, 20_000),
    "SVC": AllowedEstimator("svm", "classification", _C, 20_000),
    "LinearSVR": AllowedEstimator("svm", "regression", _C),
    "LinearSVC": AllowedEstimator("svm", "classification", _C),
    "KernelRidge": AllowedEstimator("kernel_ridge", "regression", _ALPHA, 5000),
    "GaussianNB": AllowedEstimator("naive_bayes", "classification"),
    "LinearDiscriminantAnalysis": AllowedEstimator("discriminant_analysis", "classification"),
    "QuadraticDiscriminantAnalysis": AllowedEstimator("discriminant_analysis", "classification"),
    **_allow_pair("SGD", "linear_model", _ALPHA),
    **_allow_pair("Dummy", "dummy", None),
    **_allow_pair("KNeighbors", "neighbors", _NEIGHBOURS, 100_000),
    **_allow_pair("GaussianProcess", "gaussian_process", None, 3000),
    **_allow_pair("MLP", "neural_network", _ALPHA, 100_000),
    **_allow_pair("DecisionTree", "tree", _DEPTH),
    **_allow_pair("RandomForest", "ensemble", _LEAF_SIZE, 100_000),
    **_allow_pair("ExtraTrees", "ensemble", _LEAF_SIZE, 100_000),
    **_allow_pair("AdaBoost", "ensemble", _TREE_COUNT, 100_000),
    **_allow_pair("GradientBoosting", "ensemble", _TREE_COUNT, 100_000),
    **_allow_pair("HistGradientBoosting", "ensemble", _ROUNDS),
    "StandardScaler": AllowedEstimator("preprocessing", "transformer"),
    "MinMaxScaler": AllowedEstimator("preprocessing", "transformer"),
    "RobustScaler": AllowedEstimator("preprocessing", "transformer"),
    "PowerTransformer": AllowedEstimator("preprocessing", "transformer"),
    "PolynomialFeatures": AllowedEstimator("preprocessing", "transformer"),
    "SplineTransformer": AllowedEstimator("preprocessing", "transformer"),
    "SimpleImputer": AllowedEstimator("impute", "transformer"),
    "PCA": AllowedEstimator("decomposition", "transformer"),
}

_REAL_PARAMETERS = (
    "C", "alpha", "gamma", "epsilon", "tol", "eta0", "learning_rate", "learning_rate_init",
    "l1_ratio", "ccp_alpha", "l2_regularization", "min_impurity_decrease", "reg_param", "shrinkage",
    "var_smoothing", "subsample", "momentum", "power_t", "validation_fraction", "quantile",
    "random_state",
)  # fmt: skip
_SIZE_PARAMETERS = (
    "min_samples_leaf", "min_samples_split", "max_leaf_nodes", "max_features", "max_samples",
    "max_depth", "batch_size", "n_iter_no_change",
)  # fmt: skip
# The inclusive limits of numbers. A parameter that is in neither table, such as `memory`,
# `n_jobs` or `cache_size`, is not allowed.
NUMBER_LIMITS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(_REAL_PARAMETERS, (0, 1e12)),
    **dict.fromkeys(_SIZE_PARAMETERS, (0, 1e6)),
    "coef0": (-1e6, 1e6),
    "constant": (-1e15, 1e15),
    "degree": (0, 20),
    "hidden_layer_sizes": (1, 500),
    "max_bins": (2, 255),
    "max_iter": (1, 10_000),
    "n_components": (0, 1000),
    "n_estimators": (1, 1000),
    "n_knots": (2, 100),
    "n_neighbors": (1, 1000),
    "p": (1, 100),
}
# Each takes True, False, None or one lower-case word, which scikit-learn checks.
CHOICE_PARAMETERS = (
    "activation", "algorithm", "bootstrap", "class_weight", "criterion", "decision_function_shape",
    "dual", "early_stopping", "extrapolation", "fit_intercept", "include_bias", "interaction_only",
    "kernel", "knots", "loss", "method", "metric", "normalize_y", "penalty", "positive",
    "probability", "selection", "shrinking", "solver", "splitter", "standardize", "strategy",
    "weights", "whiten", "with_centering", "with_mean", "with_scaling", "with_std",
)  # fmt: skip
