"""A sample formula, shared by the formula tests."""

from fdgui.figures.marks import FormulaTerm

RISK_TEX = r"R_{\mathrm{emp}} = \frac{1}{n} \sum_i (y_i - f(x_i))^2"
FORMULA_TERMS = [
    FormulaTerm(RISK_TEX, " = 0.25", "sample"),
    FormulaTerm(r"+ \lambda \Phi", colour="learner1"),
]
