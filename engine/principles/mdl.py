"""Minimum description length.

The outputs are encoded for a receiver who has the inputs: first a model, then its errors. The
selected model minimizes the code length ℓ = ℓ(model) + ℓ(data | model).
"""

import math
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, SampleShape
from engine.models.capabilities import EncodableFamily, Family
from engine.models.losses import EpsilonInsensitiveLoss, HuberLoss, Loss, SquaredLoss
from engine.selection.principle import (
    CandidatePath,
    LearningProblem,
    ModelSelectionPrinciple,
    PrincipleResult,
    find_minimum_index,
)


def count_error_bits(n: int, error_count: int, class_count: int = 2) -> int:
    """Return the bits that encode the number of errors, their indices and the correct labels."""
    if error_count < 2:
        header_bits = 3 + error_count  # the formula is undefined here; this keeps it a prefix code
    else:
        header_bits = _count_index_bits(error_count) + math.ceil(
            2 * math.log2(math.log2(error_count))
        )
    if n <= 10_000:
        return header_bits + _count_index_bits(
            math.comb(n, error_count) * (class_count - 1) ** error_count
        )
    # The exact binomial would have up to 300,000 digits.
    log_combinations = (
        math.lgamma(n + 1) - math.lgamma(error_count + 1) - math.lgamma(n - error_count + 1)
    )
    return header_bits + math.ceil(
        log_combinations / math.log(2) + error_count * math.log2(class_count - 1)
    )


def compute_risk_bound(bits: Array, n: int, eta: float) -> Array:
    """Return the bound R < 2(K ln 2 − (ln η)/n), K = l/n, which holds with probability 1 − η."""
    return np.asarray(2 * (bits * math.log(2) - math.log(eta)) / n)


def compute_residual_nats(loss: Loss, risk: float) -> float:
    """Return the mean code length −ln p of residuals whose mean `loss` is `risk`.

    The density that matches a loss is p(r) = exp(−L(r)/s)/Z(s), with the optimal scale s.
    """
    if isinstance(loss, SquaredLoss):  # Gaussian
        return 0.5 * math.log(2 * math.pi * math.e * risk)
    if isinstance(loss, HuberLoss):  # Gaussian within δ, with Laplace tails
        from scipy.optimize import minimize_scalar

        def compute_nats(ratio: float) -> float:
            s = ratio * risk
            scaled_delta = min(loss.threshold / math.sqrt(2 * s), 30)
            tail_mass = 2 * s / loss.threshold * math.exp(-(scaled_delta**2))
            return 1 / ratio + math.log(
                math.sqrt(2 * math.pi * s) * math.erf(scaled_delta) + tail_mass
            )

        # The optimal s is `risk` in the Laplace limit, and twice that in the Gaussian limit.
        return float(minimize_scalar(compute_nats, bounds=(0.9, 2.1)).fun)
    # Laplace, with a flat top across the tube if there is one: Z = 2(ε + s).
    epsilon = loss.threshold if isinstance(loss, EpsilonInsensitiveLoss) else 0
    s = risk / 2 + math.sqrt(risk) * math.sqrt(risk / 4 + epsilon)
    return risk / s + math.log(2 * (epsilon + s))


def _count_index_bits(value_count: int) -> int:
    """Return ⌈log₂ value_count⌉, in exact integer arithmetic."""
    return (value_count - 1).bit_length()


@dataclass(frozen=True, eq=False, kw_only=True)
class MDLResult(PrincipleResult):
    """The selected model, and each candidate's code lengths."""

    principle: MDL
    model_bits: Array
    data_bits: Array
    total_bits: Array  # their sum, or infinite for an ineligible candidate
    raw_bits: float  # the baseline of K: plain labels, the best constant, or a uniform density
    precision: float | None  # the quantization step of real values; None for classes
    bounds: Array | None  # on the error rate, for classes

    @property
    def compression(self) -> Array:
        """The compression coefficient K of each candidate."""
        return self.total_bits / self.raw_bits


class MDL(ModelSelectionPrinciple, tag="mdl"):
    """Choose the complexity whose model and errors together take the fewest bits to describe."""

    title = "Minimum description length"
    legend_label = "MDL"

    eta: Annotated[
        float,
        Param(
            1e-9, 0.99, label="η", log=True, slider=(1e-4, 0.99),
            help="The chance that the bound fails.",
        ),
    ] = 0.05  # fmt: skip

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return set() if shape.task == "classification" else {"eta"}

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if shape.task == "quantization":
            return (
                "No code length is defined for quantization errors. Try a mixture, under Density."
            )
        if not family.is_parametric:
            return (
                f"To describe a fit of “{family.title}” one must send the sample itself, "
                "which compresses nothing."
            )
        return super().get_validation_error(family, loss, shape)

    def get_caveat(self, family: Family) -> str:
        if isinstance(family, EncodableFamily):
            return ""
        return "A heuristic: each real parameter is counted as ½ log₂ n bits."

    def learn(self, problem: LearningProblem) -> MDLResult:
        candidate_path, sample, n = problem.fit_candidates(), problem.sample, problem.sample.n
        empirical_risks, h = problem.compute_risks_and_complexities(candidate_path)
        model_bits = _count_model_bits(problem, candidate_path, h)
        # The cost of ½ log₂ n bits per parameter is valid only when n is much larger than h.
        is_eligible = (h <= max(n / 2, h.min())) | isinstance(problem.family, EncodableFamily)
        precision = bounds = None
        if sample.task == "classification":
            error_counts = np.rint(empirical_risks * n).astype(int)
            data_bits = np.array(
                [
                    count_error_bits(n, int(error_count), sample.class_count)
                    for error_count in error_counts
                ],
                float,
            )
            raw_bits = n * math.log2(sample.class_count)
            # Exclude models that are worse than chance, although their errors also compress well.
            is_eligible &= error_counts <= max(n * (1 - 1 / sample.class_count), error_counts.min())
        else:
            data_bits, raw_bits, precision = _count_continuous_bits(
                problem, candidate_path, empirical_risks, is_eligible
            )
        total_bits = np.where(is_eligible, model_bits + data_bits, np.inf)
        notes, index = [], find_minimum_index(total_bits)
        facts = {} if precision is None else {"precision": precision}
        facts |= {
            "model_bits": float(model_bits[index]),
            "data_bits": float(data_bits[index]),
            "bits": float(total_bits[index]),
            "compression": float(total_bits[index] / raw_bits),
        }
        if sample.task == "classification":
            bounds = compute_risk_bound(total_bits, n, self.eta)
            bounds = np.where(error_counts <= n / 2, bounds, np.inf)
            facts["bound"] = float(bounds[index])
            if bounds[index] >= 1:
                notes.append("The bound is vacuous: it rules out no error rate. Try more points.")
        return MDLResult(
            **problem.select_best_candidate(candidate_path, total_bits, *notes, is_risk=False),
            principle=self,
            facts={**facts, "raw_bits": raw_bits},
            model_bits=model_bits,
            data_bits=data_bits,
            total_bits=total_bits,
            raw_bits=raw_bits,
            precision=precision,
            bounds=bounds,
        )


def _count_model_bits(problem: LearningProblem, candidate_path: CandidatePath, h: Array) -> Array:
    family = problem.ordered_family
    candidates = [family.with_complexity(candidate) for candidate in candidate_path.values]
    exact_bits = [
        candidate.count_model_bits(problem.sample)
        for candidate in candidates
        if isinstance(candidate, EncodableFamily)
    ]
    return np.array(exact_bits, float) if exact_bits else h / 2 * math.log2(problem.sample.n)


def _count_continuous_bits(
    problem: LearningProblem,
    candidate_path: CandidatePath,
    empirical_risks: Array,
    is_eligible: Array,
) -> tuple[Array, float, float]:
    """Return the data bits under each model, the baseline's total bits, and the precision.

    The baseline is the best constant in regression, and the uniform density otherwise.

    Real values are encoded to a finite precision, which adds the same length to every candidate
    and so does not affect the selection. It is set so that the best fit needs two bits per point.
    """
    sample, family = problem.sample, problem.family
    nats_to_total_bits = sample.n / math.log(2)
    if sample.task == "density":
        nats, ranges = empirical_risks, np.ptp(sample.bounds, axis=-1)
        if isinstance(family, EncodableFamily):
            redundant_bits = [
                family.count_redundant_bits(m, sample.n) for m in candidate_path.models
            ]
            nats = nats - np.array(redundant_bits) / nats_to_total_bits
        baseline_nats, baseline_model_bits = np.log(ranges[ranges > 0]).sum(), 0.0
        dimension = sample.input_count
    else:
        risks = np.append(empirical_risks, _compute_constant_risk(problem.loss, sample.y))
        risks = np.maximum(risks, problem.rounding_loss or 1e-300)  # avoids ln 0
        all_nats = np.array([compute_residual_nats(problem.loss, risk) for risk in risks.tolist()])
        nats, baseline_nats = all_nats[:-1], all_nats[-1]
        baseline_model_bits, dimension = math.log2(sample.n) / 2, 1
    log_precision = min(nats[is_eligible].min(), baseline_nats) - 2 * math.log(2)
    return (
        nats_to_total_bits * (nats - log_precision),
        float(baseline_model_bits + nats_to_total_bits * (baseline_nats - log_precision)),
        float(np.exp(log_precision / dimension)),
    )


def _compute_constant_risk(loss: Loss, y: Array) -> float:
    """Return the minimum mean `loss` of a constant prediction of `y`."""
    if isinstance(loss, SquaredLoss):
        return float(y.var())
    from scipy.optimize import minimize_scalar

    centred = y - np.median(y)
    radius = float(np.abs(centred).max())

    def compute_risk(fraction: float) -> float:
        output = np.full_like(y, fraction * radius)
        return float(loss.compute_losses("regression", centred, output).mean())

    optimum = minimize_scalar(compute_risk, bounds=(-1, 1), options={"xatol": 1e-8})
    return min(float(optimum.fun), compute_risk(0))
