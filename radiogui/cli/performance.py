"""Format a classifier's performance as JSON and as text."""

import textwrap

from radiogui.core.card import ModelCard, Performance, SummarySheet


def serialise_performance(card: ModelCard, performance: Performance) -> dict[str, object]:
    metrics: dict[str, object] = {}
    estimates = {
        "auc": performance.auc,
        "sensitivity": performance.sensitivity,
        "specificity": performance.specificity,
        "accuracy": performance.accuracy,
        "balanced_error": performance.balanced_error,
    }
    for name, estimate in estimates.items():
        metrics |= {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
    return metrics | {
        "n": performance.patient_count,
        "classes": dict(zip(card.classes, performance.class_counts, strict=True)),
        "positive_class": card.classes[1],
        "verdicts": {
            name: dict(zip(("right", "wrong", "indeterminate"), rates, strict=True))
            for name, rates in zip(card.classes, performance.verdict_rates, strict=True)
        },
        "synthetic": card.synthetic,
    }


def format_sheet(sheet: SummarySheet) -> str:
    lines = [sheet.title, sheet.subtitle]
    lines += [textwrap.fill(f"! {text}", 100, subsequent_indent="  ") for text in sheet.warnings]
    for section in sheet.sections:
        lines += ["", section.heading]
        for label, text in section.rows:
            lines.append(textwrap.fill(f"  {label}: {text}", 100, subsequent_indent="    "))
    return "\n".join(lines)
