import datetime as dt
from dataclasses import replace

import numpy as np
import pytest

from radiogui.analysis.learning.training import train_classifier
from radiogui.analysis.methods.evidence import apply_evidence_rule
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method, RuleVerdict
from radiogui.analysis.methods.registry import list_methods
from radiogui.core.card import ConfoundChecks
from radiogui.core.grid import Grid
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind, Timepoint
from radiogui.core.questions import QUESTIONS
from radiogui.core.results import Evidence, Provenance
from radiogui.core.volume import Mask
from tests.analysis.learning.synthetic_dataset import BestColumnLearner, make_dataset

SCAN_DATE = dt.date(2026, 6, 1)


def make_block_mask(volume_ml):
    return Mask(
        np.ones((10, 10, 10 * volume_ml), bool), Grid.from_spacing((10, 10, 10 * volume_ml))
    )


def make_method_input(volume_ml=10, cavity=False, **fields):
    rois = {RoiKind.CORE: make_block_mask(volume_ml)} | (
        {RoiKind.CAVITY: make_block_mask(1)} if cavity else {}
    )
    return MethodInput((Timepoint({}, rois, SCAN_DATE),), **fields)


def make_history(therapy, day=SCAN_DATE - dt.timedelta(30), **fields):
    return History(treatments=(Treatment(therapy, day),), **fields)


def train_toy_classifier(separation=2.0):
    volumes = np.linspace(4, 20, 200)
    data = make_dataset(200, 3, separation, 1, question="gbm-met", method="toy", volumes_ml=volumes)
    return replace_card(train_classifier(BestColumnLearner(), data, 0)[0], method_revision=1)


def replace_card(classifier, **card):
    return replace(classifier, card=replace(classifier.card, **card))


@pytest.fixture(scope="module")
def classifier():
    return train_toy_classifier()


def run_evidence_rule(
    classifier,
    x=1.5,
    method_input=None,
    question="gbm-met",
    rule=False,
    name="x0",
    **extraction_fields,
):
    def extract(method_input, request):
        return Extraction.from_features({name: x, "x1": 0, "x2": 0}, **extraction_fields)

    estimator = None if rule else BestColumnLearner
    eligibility = list_methods(question)[0].eligibility
    method = Method(
        "toy",
        "Toy",
        "",
        (question,),
        InputRequirements(),
        extract,
        estimator,
        eligibility=eligibility,
    )
    method_input = method_input or make_method_input()
    return apply_evidence_rule(
        QUESTIONS[question],
        method,
        method_input,
        classifier,
        extract(method_input, ExtractionRequest()),
    )


@pytest.mark.parametrize(("x", "verdict"), [(-1, "gbm"), (1, "met")])
def test_verdict_includes_interval_provenance_caveats_and_plots(classifier, x, verdict):
    result = run_evidence_rule(classifier, x)
    assert (result.evidence, result.verdict) == (Evidence.TRAINED, verdict)
    low, high = result.probability.interval
    assert 0.5 < low < 1 / (1 + np.exp(-2)) < high  # classes 2 SDs apart: a log ratio of 2x
    assert "200 patients" in result.provenance.cohort and "nested" in result.provenance.performance
    question = QUESTIONS["gbm-met"]
    assert {question.assumption, question.not_considered} <= set(result.caveats)
    distribution, contributions = result.plots
    assert [len(trace.x) for trace in distribution.traces if trace.kind == "points"] == [100, 100]
    assert np.sign(contributions.traces[0].x[0]) == x
    assert result.headline.removeprefix("Favours ") in distribution.x_label
    assert distribution.traces[-1].x == pytest.approx([100 * result.probability.value])
    own_class = [trace for trace in distribution.traces if trace.kind == "points"][x > 0]
    assert np.median(own_class.x) > 50


def test_verdict_near_threshold_is_indeterminate(classifier):
    result = run_evidence_rule(classifier, 0)
    assert result.verdict == "indeterminate" and "Too close" in result.reason
    assert (
        run_evidence_rule(replace_card(classifier, min_likelihood_ratios=(2, 50)), 1).verdict
        == "indeterminate"
    )


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ({"x": 30}, "outside the range"),
        ({"x": -30}, "outside the range"),
        ({"method_input": make_method_input(1)}, "outside the sizes"),
        ({"method_input": make_method_input(50)}, "outside the sizes"),
        ({"method_input": make_method_input(cavity=True)}, "cavity"),
        (
            {"method_input": make_method_input(history=make_history(Therapy.RADIOTHERAPY))},
            "radiotherapy",
        ),
        (
            {"method_input": make_method_input(history=make_history(Therapy.SURGERY, None))},
            "surgery",
        ),
        (
            {"method_input": make_method_input(problems=("A slice is missing.",))},
            "slice is missing",
        ),
        ({"abstention_reason": "An abscess."}, "abscess"),
    ],
)
def test_abstention_has_reason_and_no_probability(classifier, case, reason):
    result = run_evidence_rule(classifier, **case)
    assert (result.evidence, result.verdict) == (Evidence.TRAINED, "indeterminate")
    assert reason in result.reason
    assert (result.probability, result.plots) == (None, ())


def test_chance_level_classifier_gives_no_probability(classifier):
    for weak in (train_toy_classifier(0), replace_card(classifier, checks=ConfoundChecks(19, 0.2))):
        result = run_evidence_rule(weak)
        assert (result.verdict, result.probability) == ("indeterminate", None)
        assert "chance" in result.reason


def test_later_or_unrelated_treatment_does_not_cause_abstention(classifier):
    later = make_history(Therapy.RADIOTHERAPY, SCAN_DATE + dt.timedelta(1))
    for history in (later, make_history(Therapy.CHEMOTHERAPY, known_primary=True)):
        assert (
            run_evidence_rule(classifier, method_input=make_method_input(history=history)).verdict
            == "met"
        )


def test_unmodelled_metastasis_risk_factors_appear_in_caveats(classifier):
    result = run_evidence_rule(
        classifier, -1, make_method_input(history=History(known_primary=True), lesion_count=2)
    )
    assert result.verdict == "gbm"
    assert "has a known primary cancer and several lesions" in result.caveats[0]


def test_synthetic_classifier_gives_verdict_only_for_phantoms(classifier):
    synthetic = replace_card(classifier, synthetic=True)
    assert (
        run_evidence_rule(synthetic, method_input=make_method_input(synthetic=True)).evidence
        is Evidence.SYNTHETIC
    )
    for item in (synthetic, replace(classifier, fallback=synthetic)):
        rejected = run_evidence_rule(item)
        assert (rejected.evidence, rejected.verdict, rejected.probability) == ("none", "none", None)


@pytest.mark.parametrize("card", [{"method": ""}, {"question": ""}, {"method_revision": 2}])
def test_classifier_with_mismatched_card_gives_no_evidence(classifier, card):
    assert run_evidence_rule(replace_card(classifier, **card)).evidence is Evidence.NONE


def test_missing_classifier_or_features_give_no_verdict(classifier):
    assert "Train one" in run_evidence_rule(None).reason
    assert run_evidence_rule(classifier, name="other").verdict == "none"
    with_fallback = replace(classifier, fallback=replace(classifier, columns=("other",)))
    assert run_evidence_rule(with_fallback, name="other").verdict == "met"


def test_published_protocol_auc_does_not_affect_result(classifier):
    inflated = replace_card(
        classifier, checks=ConfoundChecks(published_protocol="leaky", published_auc=0.99)
    )
    assert run_evidence_rule(inflated) == run_evidence_rule(
        replace_card(classifier, checks=ConfoundChecks())
    )


@pytest.mark.parametrize(
    ("history", "verdict"),
    [
        (History(), "tumour"),
        (make_history(Therapy.RADIOTHERAPY, tumour=Tumour.GLIOMA), "tumour"),
        (History(Tumour.METASTASIS), "indeterminate"),
        (History(never_given=(Therapy.RADIOTHERAPY,)), "indeterminate"),
    ],
)
def test_published_rule_gives_verdict_without_probability(history, verdict):
    lean = RuleVerdict("tumour", "Low ADC.", Provenance("", "", "", ""))
    result = run_evidence_rule(
        None,
        method_input=make_method_input(history=history),
        question="psp-ttp",
        rule=True,
        rule_verdict=lean,
    )
    assert (result.evidence, result.verdict) == (Evidence.PUBLISHED_RULE, verdict)
    assert result.probability is None
