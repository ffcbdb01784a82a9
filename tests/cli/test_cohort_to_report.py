"""Test each method end to end: train on a DICOM phantom cohort, report a new patient."""

from dataclasses import replace

import pytest

from radiogui.analysis.methods.registry import METHODS
from radiogui.core.questions import VERDICT_LABELS
from radiogui.phantom.cohorts import generate_cohort, write_cohort
from tests.pdf_text import extract_pdf_text
from training.synthetic import PAPER_METHODS


def keep_required_series(member, requirements):
    """Drop the optional series of ``member``, because registration dominates the run time."""
    roles = requirements.roles or member.phantom.roles[:1]
    return replace(member, phantom=replace(member.phantom, roles=roles))


@pytest.mark.parametrize("name", PAPER_METHODS)
def test_method_trains_reloads_classifies_and_reports(name, tmp_path, run_json):
    question = METHODS[name].questions[0]
    members = [
        keep_required_series(m, METHODS[name].requirements)
        for m in generate_cohort(question, 30, 0, coarse=True)
    ]
    training_members, test_member = members[:20], max(members[20:], key=lambda member: member.trait)
    table = write_cohort(training_members, tmp_path / "cohort")
    classifier = tmp_path / "own.classifier"
    options = "--method", name, "--name", "Our own", "--permutations", 0
    trained = run_json("train", table, *options, "--out", classifier)
    assert trained["n"] == 20 and trained["auc"] > 0.8

    directory = write_cohort([test_member], tmp_path / "new").parent
    cores = [part for mask in sorted(directory.glob("masks/*core*")) for part in ("--core", mask)]
    options = "--question", question, "--method", name, "--classifier", classifier
    report = tmp_path / "report.pdf"
    output = run_json(
        "classify", directory / test_member.phantom.id, *options, *cores, "--report", report
    )
    (result,) = output["results"]
    # With 20 patients, the confidence interval may be too wide for a verdict.
    assert result["evidence"] == "synthetic" and result["verdict"] in (
        test_member.label,
        "indeterminate",
    )
    assert result["probabilities"] and result["probabilities"][test_member.label] > 0.6, result[
        "reason"
    ]
    text = extract_pdf_text(report)
    assert "Our own" in text and f"Probability of {VERDICT_LABELS[test_member.label]}" in text
