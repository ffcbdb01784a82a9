"""Build the summary sheets of a classifier's model card and of an external evaluation."""

from radiogui.analysis.learning.classifier import MAX_OUTLIER_FRACTION, RANGE_MARGIN, Classifier
from radiogui.analysis.learning.patient_plots import format_feature_name
from radiogui.analysis.learning.result_text import (
    format_cohort_composition,
    list_classifier_caveats,
)
from radiogui.core.card import ModelCard, Performance, SheetSection, SummarySheet
from radiogui.core.plots import Plot, Trace
from radiogui.core.questions import QUESTIONS

_MAX_RANGES_SHOWN = 20
_DIAGONAL = Trace("line", (0, 1), (0, 1), tone="muted")


def build_card_sheet(classifier: Classifier, unusable_reason: str = "") -> SummarySheet:
    """Build the card's sheet. ``unusable_reason`` says why no panel can use the classifier."""
    card, performance = classifier.card, classifier.card.performance
    chance = "Its AUC cannot be told from chance, so it gives no verdicts."
    warnings = [
        unusable_reason,
        "" if card.better_than_chance else chance,
        *list_classifier_caveats(card),
    ]
    method = [("Learner", card.learner), ("Preprocessing", card.preprocessing)]
    method += [("Note", note) for note in card.notes]
    stability = [
        (f"Led in {fraction:.0%} of folds", format_feature_name(name, card.method))
        for name, fraction in card.checks.stability
    ]
    sections = [
        _build_section("Intended use", _list_usage_rows(card)),
        _build_section("Cohort", _list_cohort_rows(card)),
        _build_section(
            "Validated performance",
            [("Method", _format_sentence(card.validation)), *_list_metric_rows(card, performance)],
        ),
        _build_section("Checks", _list_check_rows(card)),
        _build_section("How it was made", method),
        _build_section("Leading features, and their stability", stability),
        _build_section("Training range", _list_range_rows(classifier)),
    ]
    subtitle_parts = [
        f"Trained {card.created.isoformat()} by {card.software}",
        classifier.digest[:8],
    ]
    return SummarySheet(
        card.name,
        " · ".join(filter(None, subtitle_parts)),
        tuple(filter(None, warnings)),
        tuple(section for section in sections if section.rows),
        _build_plots(card, performance),
    )


def build_evaluation_sheet(
    card: ModelCard,
    performance: Performance,
    synthetic: bool,
    excluded_count: int,
    overlap_count: int,
) -> SummarySheet:
    """Build an evaluation's sheet. ``overlap_count`` rows were also in the training set."""
    warnings = []
    if overlap_count:
        warnings.append(
            f"The classifier was trained on {overlap_count} of these rows, so these figures are "
            "optimistic. Test it on other patients."
        )
    if performance.auc.low <= 0.5:
        warnings.append("On these patients the AUC cannot be told from chance.")
    if performance.auc.value < card.performance.auc.low:
        warnings.append("It does worse on these patients than its card leads one to expect.")
    if synthetic:
        warnings.append("These patients are phantoms: the figures say nothing of real ones.")
    patients = [
        (
            "Tested on",
            format_cohort_composition(
                card, performance.class_counts, performance.patient_count, synthetic
            ),
        ),
        ("Could not be used", str(excluded_count or "")),
        ("AUC on its card", card.performance.auc.text),
        ("Note", "These figures are honest only if none of the patients helped to train it."),
    ]
    sections = (
        _build_section("Patients", patients),
        _build_section("Performance", _list_metric_rows(card, performance)),
    )
    return SummarySheet(
        card.name,
        "Evaluation on other patients",
        tuple(warnings),
        sections,
        _build_plots(card, performance),
    )


def _build_section(heading: str, rows: list[tuple[str, str]]) -> SheetSection:
    return SheetSection(heading, tuple(row for row in rows if row[1]))


def _format_sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _list_usage_rows(card: ModelCard) -> list[tuple[str, str]]:
    if question := QUESTIONS.get(card.question):
        rows = [("Question", question.title), ("Patients", question.assumption)]
        rows.append(("Limits", question.not_considered))
    else:
        rows = [("Question", f"Tells {' from '.join(card.class_labels)}.")]
    research = (
        "Research only. Probabilities assume that both classes are equally likely beforehand."
    )
    thresholds = zip(card.min_likelihood_ratios, card.class_labels, strict=True)
    ratios = " or ".join(f"{ratio:g} for {name}" for ratio, name in thresholds)
    rows.append(
        ("A verdict needs", f"A likelihood ratio of {ratios}, and an interval clear of even odds.")
    )
    return [*rows, ("Method", card.method), ("Use", research)]


def _list_cohort_rows(card: ModelCard) -> list[tuple[str, str]]:
    performance, (first, second) = card.performance, card.classes
    return [
        (
            "Make-up",
            format_cohort_composition(
                card, performance.class_counts, performance.patient_count, card.synthetic
            ),
        ),
        ("Source", card.source),
        ("Could not be used", str(card.excluded_count or "")),
        *(("Scanner", f"{name}: {a} {first}, {b} {second}") for name, a, b in card.scanners),
    ]


def _list_metric_rows(card: ModelCard, performance: Performance) -> list[tuple[str, str]]:
    names = card.class_labels
    return [
        ("AUC", performance.auc.text),
        ("Sensitivity", f"{performance.sensitivity.percent} for {names[1]}, when made to choose"),
        ("Specificity", performance.specificity.percent),
        ("Accuracy", performance.accuracy.percent),
        ("Balanced error", performance.balanced_error.percent),
        *(
            (
                f"Verdicts in {name}",
                f"{correct:.0%} right, {wrong:.0%} wrong, {indeterminate:.0%} indeterminate",
            )
            for name, (correct, wrong, indeterminate) in zip(
                names, performance.verdict_rates, strict=True
            )
        ),
    ]


def _list_check_rows(card: ModelCard) -> list[tuple[str, str]]:
    checks = card.checks
    permutation, volume, scanner, paper = "Not tested.", "Not tested: no volumes.", "", ""
    if checks.permutation_p is not None:
        permutation = f"p = {checks.permutation_p:.3g}, from {checks.permutation_count} shuffles"
    if checks.volume_auc:
        volume = f"AUC {checks.volume_auc.text}"
    if checks.scanner_auc:
        verb = "predicts" if checks.scanner_confounds else "is not shown to predict"
        scanner = (
            f"AUC {checks.scanner_auc.value:.2f}, p = {checks.scanner_p:.2g}: it {verb} the label"
        )
    else:
        scanner = "One scanner only." if card.scanners else "Not tested: the scanners are unknown."
    if checks.published_auc is not None:
        paper = (
            f"AUC {checks.published_auc:.2f} by {checks.published_protocol}. Its optimism is "
            f"{checks.published_auc - card.performance.auc.value:+.2f}; do not quote it."
        )
    return [
        ("Shuffled labels", permutation),
        ("Volume alone", volume),
        ("Scanner alone", scanner),
        ("The paper's protocol", paper),
    ]


def _list_range_rows(classifier: Classifier) -> list[tuple[str, str]]:
    model = classifier.model
    names = classifier.feature_names
    range_ml = classifier.card.volume_range_ml
    allowed = int(MAX_OUTLIER_FRACTION * len(names))
    condition = (
        f"more than {allowed} of its {len(names)} features lie" if allowed else "a feature lies"
    )
    rule = f"No verdict if {condition} beyond the cohort's range by over {RANGE_MARGIN:.0%} of it."
    rows = [("Rule", rule)]
    if range_ml:
        rows.append(
            ("Core volume", f"No verdict outside {range_ml[0]:.1f} to {range_ml[1]:.1f} mL.")
        )
    if len(names) <= _MAX_RANGES_SHOWN:
        ranges = zip(names, model.low, model.high, strict=True)
        rows += [
            (format_feature_name(name, classifier.method), f"{low:.3g} to {high:.3g}")
            for name, low, high in ranges
        ]
    return rows


def _build_plots(card: ModelCard, performance: Performance) -> tuple[Plot, Plot]:
    name = card.class_labels[1]
    fpr, tpr = zip(*performance.roc, strict=True)
    predicted, observed = zip(*performance.calibration, strict=True)
    return (
        Plot(
            "ROC curve",
            "1 − specificity",
            "Sensitivity",
            (_DIAGONAL, Trace("line", fpr, tpr, tone="second")),
            caption=f"For {name}, in patients held out of training. The diagonal is chance.",
        ),
        Plot(
            "Calibration",
            "Stated probability",
            "Observed share",
            (
                _DIAGONAL,
                *(Trace(kind, predicted, observed, tone="second") for kind in ("line", "points")),
            ),
            caption=f"Of {name}, at equal prior odds. The diagonal is perfect calibration.",
        ),
    )
