"""Formula terms that several principles use."""

import math

from engine.models.losses import TASK_LOSSES
from fdgui.figures.marks import Colour, FormulaTerm
from fdgui.figures.number_format import format_compact, format_number
from fdgui.figures.principle_view import LearnerContext

_RESIDUAL_TEX = r"y_i - f(x_i)"
_LOSS_TEX = {
    "squared": rf"({_RESIDUAL_TEX})^2",
    "absolute": rf"|{_RESIDUAL_TEX}|",
    "huber": rf"H_\delta({_RESIDUAL_TEX})",
    "epsilon_insensitive": rf"\max(0, |{_RESIDUAL_TEX}| - \varepsilon)",
    "logistic": r"{-}\ln P(y_i \mid x_i)",
    "hinge": r"\max(0, 1 - y_i f(x_i))",
    "zero_one": r"I(y_i \ne f(x_i))",
    "log_density": r"{-}\ln f(x_i)",
    "distortion": r"\|x_i - f(x_i)\|^2",
}
# With more than two classes, each class c has its own f_c, and y_ic is +1 for c and −1 otherwise.
_ONE_VS_REST_LOSS_TEX = {
    "squared": r"\sum_c (y_{ic} - f_c(x_i))^2",
    "hinge": r"\sum_c \max(0, 1 - y_{ic} f_c(x_i))",
}


def get_loss_tex(context: LearnerContext) -> str:
    """Return the TeX of the learner's loss at the i-th point."""
    kind = context.loss.get_kind()
    if kind == "log_density" and context.scene.task == "classification":
        return r"{-}\ln f(x_i, y_i)"
    if context.snapshot.sample.class_count > 2:
        return _ONE_VS_REST_LOSS_TEX.get(kind, _LOSS_TEX[kind])
    return _LOSS_TEX[kind]


def is_task_loss(context: LearnerContext) -> bool:
    return context.loss == TASK_LOSSES[context.scene.task]


def get_mean_loss_symbol(context: LearnerContext) -> str:
    """Return the symbol in `MathText` markup: R_emp for the task's default loss, otherwise L̄."""
    return "R_{emp}" if is_task_loss(context) else "L̄"


def get_mean_loss_symbol_tex(context: LearnerContext) -> str:
    """Return the same symbol as `get_mean_loss_symbol`, in TeX."""
    return r"R_{\mathrm{emp}}" if is_task_loss(context) else r"\bar{L}"


def format_mean_loss_tex(context: LearnerContext) -> str:
    return rf"\frac{{1}}{{n}} \sum_i {get_loss_tex(context)}"


def build_value_term(
    value: float, colour: Colour = "foreground", prefix: str = " = ", digits: int = 4
) -> FormulaTerm:
    return FormulaTerm(text=prefix + format_number(value, digits), colour=colour)


def zero_if_exact_fit(context: LearnerContext, value: float) -> float:
    """Return a finite multiple `value` of R_emp, or 0 if R_emp is only floating-point error."""
    is_exact = context.scene.task == "regression" and context.risks.empirical == 0
    return 0.0 if is_exact and math.isfinite(value) else value


def build_confidence_term(eta: float) -> FormulaTerm:
    """Return " with probability 1 − η", to follow a bound that fails with probability `eta`."""
    confidence_text = format_compact(1 - eta) if eta >= 1e-3 else f"1 − {format_compact(eta)}"
    return FormulaTerm(text=f" with probability {confidence_text}")


def build_empirical_risk_terms(context: LearnerContext) -> list[FormulaTerm]:
    """Return the terms "R_emp (or L̄) = (1/n) Σ loss = value" for the displayed fit."""
    risks = context.risks
    tex = f"{get_mean_loss_symbol_tex(context)} = {format_mean_loss_tex(context)}"
    return [FormulaTerm(tex, colour="sample"), build_value_term(risks.training_loss, "sample")]
