"""Format the provenance and caveats that accompany a classifier's results."""

from radiogui.analysis.learning.classifier import Classifier
from radiogui.core.card import ModelCard
from radiogui.core.results import Provenance


def format_cohort_composition(
    card: ModelCard, class_counts: tuple[int, int], patient_count: int, synthetic: bool
) -> str:
    first, second = card.class_labels
    population = "synthetic phantoms" if synthetic else "patients"
    return (
        f"{patient_count} {population}: {class_counts[0]} with {first} and "
        f"{class_counts[1]} with {second}"
    )


def build_provenance(classifier: Classifier) -> Provenance:
    """Describe ``classifier`` with its nested cross-validation metrics only."""
    card, performance = classifier.card, classifier.card.performance
    cohort = format_cohort_composition(
        card, performance.class_counts, performance.patient_count, card.synthetic
    )
    return Provenance(
        card.name,
        ", ".join(filter(None, (card.created.isoformat(), classifier.digest[:8]))),
        f"{cohort}. {card.source}".strip(),
        f"AUC {performance.auc.text} by {card.validation}. Made to choose for every patient, its "
        f"sensitivity for {card.class_labels[1]} was {performance.sensitivity.value:.0%} "
        f"and its specificity {performance.specificity.value:.0%}.",
    )


def list_classifier_caveats(card: ModelCard) -> tuple[str, ...]:
    """List the confounds detected in training, then the limitations stated on ``card``."""
    caveats = []
    if card.synthetic:
        caveats.append(
            "Demonstration only: trained on synthetic phantoms, and never used on people."
        )
    if card.checks.scanner_confounds:
        caveats.append(
            "In the training cohort the scanner alone predicts the diagnosis, so the classifier "
            "may have learnt the scanner."
        )
    volume_auc = card.checks.volume_auc
    if volume_auc and card.better_than_chance and volume_auc.value >= card.performance.auc.value:
        caveats.append(
            "In the training cohort the core's volume alone does as well "
            f"(AUC {volume_auc.value:.2f})."
        )
    return (*caveats, *card.limitations)
