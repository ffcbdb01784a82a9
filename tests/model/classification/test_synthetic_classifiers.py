"""Test the shipped synthetic classifiers. Refit: python -m training.synthetic METHOD"""

from dataclasses import replace

import pytest

from radiogui.analysis.methods.evidence import apply_evidence_rule, list_required_features
from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.questions import QUESTIONS
from radiogui.core.results import Evidence
from radiogui.model.classification.library import find_classifier
from radiogui.phantom.patients import build_demo_patient, build_sarcoma_patient
from training.synthetic import PAPER_METHODS


@pytest.mark.parametrize("name", PAPER_METHODS)
def test_synthetic_classifier_is_correct_on_phantom_and_rejects_real_patient(name):
    method = METHODS[name]
    question, requirements = QUESTIONS[method.questions[0]], method.requirements
    phantom = build_sarcoma_patient() if name == "delta-adc" else build_demo_patient()
    visits = range(phantom.question_visits[question.name] + 1)[-requirements.visit_range[1] :]
    method_input = phantom.build_method_input(
        requirements.roles + requirements.optional_roles, visits
    )
    classifier = find_classifier(name, question.name, synthetic_patient=True)
    required = list_required_features(question, method, method_input, classifier)
    extraction = method.extract_features(method_input, ExtractionRequest(required))
    result = apply_evidence_rule(question, method, method_input, classifier, extraction)
    assert result.evidence is Evidence.SYNTHETIC
    assert result.verdict == phantom.answers[question.name], result.reason

    assert find_classifier(name, question.name, synthetic_patient=False) is None
    rejected = apply_evidence_rule(
        question, method, replace(method_input, synthetic=False), classifier, extraction
    )
    assert rejected.evidence is Evidence.NONE and rejected.probability is None
