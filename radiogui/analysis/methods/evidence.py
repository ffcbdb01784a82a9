"""Apply the evidence rule, which limits a result to what the method's evidence supports.

Every ``Result`` is built here. It has a probability only if the classifier is better than chance
and the patient is within its training population.
"""

from dataclasses import replace

import numpy as np

from radiogui.analysis.learning import calibration
from radiogui.analysis.learning.classifier import Classifier, is_outside_volume_range
from radiogui.analysis.learning.patient_plots import (
    build_cohort_plot,
    build_contribution_plot,
    format_feature_name,
)
from radiogui.analysis.learning.result_text import build_provenance, list_classifier_caveats
from radiogui.analysis.methods.interface import Extraction, Method
from radiogui.core.errors import RoiError
from radiogui.core.method_input import MethodInput, RoiKind
from radiogui.core.questions import INDETERMINATE, NO_VERDICT, Question
from radiogui.core.results import Evidence, Probability, Result

_TRAINING_HINT = "Train one on your own confirmed cases, or import one, to turn this method on."


def build_empty_result(question: Question, method: Method, reason: str) -> Result:
    """Return a result with no evidence or verdict; ``reason`` names the missing input."""
    return Result(question.name, method.name, Evidence.NONE, NO_VERDICT, reason)


def list_required_features(
    question: Question, method: Method, method_input: MethodInput, classifier: Classifier | None
) -> set[str]:
    """Return the features that ``apply_evidence_rule`` reads; none for an unusable classifier."""
    usable = None if _check_classifier(question, method, method_input, classifier) else classifier
    return {name for candidate in _list_fallback_chain(usable) for name in candidate.columns}


def apply_evidence_rule(
    question: Question,
    method: Method,
    method_input: MethodInput,
    classifier: Classifier | None,
    extraction: Extraction,
) -> Result:
    """Predict from `extraction`, and return only what the evidence allows.

    Raises `RoiError` if a feature that `classifier` uses is not finite.
    """
    rejection = _check_classifier(question, method, method_input, classifier)
    usable = None if rejection else classifier
    input_caveats = (*method_input.current.exclusion_reasons.values(), *extraction.caveats)
    base_result = replace(
        build_empty_result(question, method, rejection),
        measurements=extraction.measurements,
        caveats=(*input_caveats, *method_input.problems),
        plots=extraction.plots,
    )
    abstention_reason = (
        method.eligibility.check_input(method_input)
        or _check_image_problems(method_input)
        or extraction.abstention_reason
    )
    caveats = (
        method.eligibility.assumption or question.assumption,
        question.not_considered,
        *input_caveats,
    )
    if method.build_estimator is None:
        rule_verdict = extraction.rule_verdict
        return replace(
            base_result,
            evidence=Evidence.PUBLISHED_RULE,
            verdict=rule_verdict.verdict
            if rule_verdict and not abstention_reason
            else INDETERMINATE,
            reason=abstention_reason
            or (rule_verdict.reason if rule_verdict else "The rule could not be applied."),
            provenance=rule_verdict.provenance if rule_verdict else None,
            caveats=(*method.eligibility.list_caveats(method_input), *caveats),
        )
    if usable is None:
        return base_result

    index_by_name = {name: index for index, name in enumerate(extraction.names)}
    selected = next(
        (c for c in _list_fallback_chain(usable) if index_by_name.keys() >= set(c.columns)), None
    )
    if selected is None:
        missing = [name for name in usable.columns if name not in index_by_name]
        exclusions = " ".join(method_input.current.exclusion_reasons.values())
        return replace(
            base_result,
            reason=f"The classifier uses features that {method.name} does not give for this "
            f"patient, such as {missing[0]}. "
            + (exclusions or "An image or a network's weights may be missing."),
        )
    inputs = extraction.values[[index_by_name[name] for name in selected.columns]]
    if not np.isfinite(inputs).all():
        raise RoiError("A feature of this ROI is not a finite number, so it cannot be classified.")
    indeterminate = replace(
        base_result,
        evidence=Evidence.SYNTHETIC if selected.card.synthetic else Evidence.TRAINED,
        verdict=INDETERMINATE,
        provenance=build_provenance(selected),
        caveats=(
            *method.eligibility.list_caveats(method_input),
            *caveats,
            *list_classifier_caveats(selected.card),
        ),
    )
    features = selected.model.encode_features(inputs[None])[0]
    if (
        reason := abstention_reason
        or _check_better_than_chance(selected)
        or _check_training_range(selected, features, method_input)
    ):
        return replace(indeterminate, reason=reason)
    pictures = (
        method.illustrate_prediction(selected.model.predictor, method_input, inputs)
        if method.illustrate_prediction
        else ()
    )
    return _add_prediction(replace(indeterminate, pictures=pictures), question, selected, features)


def _list_fallback_chain(classifier: Classifier | None) -> list[Classifier]:
    return [classifier, *_list_fallback_chain(classifier.fallback)] if classifier else []


def _check_classifier(
    question: Question, method: Method, method_input: MethodInput, classifier: Classifier | None
) -> str:
    """Return why ``classifier`` may not be used for this input, or "" if it may."""
    if classifier is None or method.build_estimator is None:
        return f"No classifier has been trained for this method. {_TRAINING_HINT}"
    if (
        any(candidate.card.synthetic for candidate in _list_fallback_chain(classifier))
        and not method_input.synthetic
    ):
        return (
            "This classifier was trained on synthetic phantoms, and is never used on a real "
            f"patient. {_TRAINING_HINT}"
        )
    if classifier.method != method.name:
        return f"This classifier was not trained on the features of {method.name}. {_TRAINING_HINT}"
    if classifier.question != question.name:
        return (
            f"This classifier tells {' from '.join(classifier.card.classes)}, "
            f"not {' from '.join(question.verdicts)}. {_TRAINING_HINT}"
        )
    if classifier.card.method_revision != method.revision:
        return (
            "This classifier was trained by a release of radiogui that computed these features "
            "differently. Train it again."
        )
    return ""


def _check_image_problems(method_input: MethodInput) -> str:
    problems = " ".join(method_input.problems)
    return problems and f"No verdict is given on images that have a problem. {problems}"


def _check_better_than_chance(classifier: Classifier) -> str:
    card = classifier.card
    if card.better_than_chance:
        return ""
    failed_permutation_test = (p := card.checks.permutation_p) is not None and p > 0.05
    return (
        f"The classifier's validated AUC, {card.performance.auc.text}, cannot be told from chance"
        + (f": shuffled labels did as well (p = {p:.2f})." if failed_permutation_test else ".")
    )


def _check_training_range(
    classifier: Classifier, features: np.ndarray, method_input: MethodInput
) -> str:
    core, range_ml = method_input.current.rois.get(RoiKind.CORE), classifier.card.volume_range_ml
    if core and range_ml and is_outside_volume_range(np.array(core.volume_ml), range_ml):
        return (
            f"The core, at {core.volume_ml:.1f} mL, is outside the sizes that the classifier was "
            f"trained for ({range_ml[0]:.1f} to {range_ml[1]:.1f} mL)."
        )
    model = classifier.model
    if not model.is_out_of_range(features):
        return ""
    worst_index = int(np.argmax(model.compute_range_excess(features)))
    return (
        "This patient lies outside the range that the classifier was trained on: "
        f"{format_feature_name(classifier.feature_names[worst_index], classifier.method)} is "
        f"{features[worst_index]:.3g}, against {model.low[worst_index]:.3g} to "
        f"{model.high[worst_index]:.3g}."
    )


def _add_prediction(
    result: Result, question: Question, classifier: Classifier, features: np.ndarray
) -> Result:
    probabilities = classifier.compute_probabilities(features[None])
    value, low, high = probabilities[:, 0].tolist()
    if value > 0.5:
        probability = Probability(question.verdicts[1], value, (low, high))
    else:
        probability = Probability(question.verdicts[0], 1 - value, (1 - high, 1 - low))
    ratios = classifier.card.min_likelihood_ratios
    min_ratio = ratios[value > 0.5]
    decision = int(calibration.decide_classes(probabilities, ratios)[0])
    if decision != calibration.NO_DECISION:
        verdict, reason = question.verdicts[decision], _format_verdict_rates(classifier, decision)
    elif probability.likelihood_ratio < min_ratio:
        verdict = INDETERMINATE
        reason = f"Too close to call: a verdict needs a likelihood ratio of at least {min_ratio:g}."
    else:
        verdict, reason = INDETERMINATE, "Too close to call: the interval includes even odds."
    plots = (
        build_cohort_plot(classifier, value),
        build_contribution_plot(classifier, features),
        *result.plots,
    )
    return replace(result, verdict=verdict, reason=reason, probability=probability, plots=plots)


def _format_verdict_rates(classifier: Classifier, decision: int) -> str:
    rates, names = classifier.card.performance.verdict_rates, classifier.card.class_labels
    population = "phantoms" if classifier.card.synthetic else "patients"
    return (
        f"In validation this verdict was given to {rates[decision][0]:.0%} of {population} with "
        f"{names[decision]}, and wrongly to {rates[1 - decision][1]:.0%} of "
        f"those with {names[1 - decision]}."
    )
