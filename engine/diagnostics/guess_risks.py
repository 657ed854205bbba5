"""The risks of a sketched guess."""

from engine.evaluation.risks import Risks, add_true_risks, compute_training_risks
from engine.experiments.evaluator import ExperimentEvaluator
from engine.models.guess import Stroke, build_guess_model
from engine.models.losses import TASK_LOSSES


def get_guess_risks(evaluator: ExperimentEvaluator, strokes: tuple[Stroke, ...]) -> Risks:
    """Return the risks of `strokes`. A sketch cannot be refitted, so it is not cross-validated."""
    sample, truth = evaluator.sample, evaluator.truth

    def compute_risks() -> Risks:
        model = build_guess_model(strokes, sample)
        risks = compute_training_risks(model, sample, TASK_LOSSES[sample.task])
        return add_true_risks(risks, model, sample.task, truth) if truth else risks

    return evaluator.get_or_compute(("guess", strokes), compute_risks)
