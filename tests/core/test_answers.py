from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.core.answers import CONFLICT_HEADLINE, build_answers
from radiogui.core.results import Evidence, Probability, Result

TITLES = {str(index): f"Method {index}" for index in range(5)}


def build_results(*verdicts, question="psp-ttp"):
    return [
        Result(question, str(index), Evidence.PUBLISHED_RULE, verdict, "A reason.")
        for index, verdict in enumerate(verdicts)
    ]


@pytest.mark.parametrize(
    ("verdicts", "headline", "agreement"),
    [
        (("tumour", "ttp"), "Leans to tumour", "Both lines of evidence agree"),
        (("psp", "indeterminate", "treatment-effect"), "Leans to pseudo", "2 of the 3 lines"),
        (("indeterminate", "tumour"), "Leans to tumour", "Only 1 of the 2"),
        (("indeterminate", "indeterminate"), "Indeterminate", "None of the 2"),
        (("ttp", "tumour", "treatment-effect"), CONFLICT_HEADLINE, "The lines of evidence lean"),
    ],
)
def test_build_answers_states_headline_and_agreement(verdicts, headline, agreement):
    (answer,) = build_answers(build_results(*verdicts), TITLES)
    assert answer.headline.startswith(headline)
    assert answer.agreement.startswith(agreement)


@given(st.lists(st.sampled_from(["tumour", "treatment-effect", "indeterminate"]), max_size=5))
def test_build_answers_second_question_with_shared_results_adds_no_line(verdicts):
    results = build_results(*verdicts)
    both = build_answers(results + build_results(*verdicts, question="necrosis"), TITLES)
    assert [replace(a, questions=("psp-ttp",)) for a in both] == build_answers(results, TITLES)
    is_conflict = {"tumour", "treatment-effect"} <= set(verdicts)
    assert any(answer.headline == CONFLICT_HEADLINE for answer in both) == is_conflict


def test_build_answers_separates_unrelated_questions_and_omits_results_without_evidence():
    untrained = Result("gbm-met", "1", Evidence.NONE, "none", "No classifier.")
    results = [*build_results("gbm", question="gbm-met"), untrained, *build_results("psp")]
    answers = build_answers(results, TITLES)
    assert [(a.questions, len(a.lines)) for a in answers] == [(("gbm-met",), 1), (("psp-ttp",), 1)]


def test_result_probabilities_of_generic_verdict_name_both_generic_classes():
    probability = Probability("tumour", 0.75, (0.6, 0.9))
    result = Result("necrosis", "0", Evidence.TRAINED, "tumour", "", probability)
    assert result.probabilities == {"treatment-effect": 0.25, "tumour": 0.75}
