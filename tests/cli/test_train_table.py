from dataclasses import replace

import pytest
from scipy.stats import norm

from radiogui.analysis.methods.registry import METHODS
from radiogui.io.tables.feature_table import write_features
from radiogui.model.classification.library import find_classifier
from tests.analysis.learning.synthetic_dataset import make_dataset
from tests.pdf_text import extract_pdf_pages


@pytest.fixture
def run_command_line(tmp_path, monkeypatch, run_json):
    """Return a function that runs a command line in ``tmp_path``, with ``--json``."""
    monkeypatch.chdir(tmp_path)
    return lambda line, *extra_arguments: run_json(*line.split(), *extra_arguments)


def test_train_and_evaluate_intervals_cover_true_auc(run_command_line, tmp_path):
    write_features(make_dataset(100), tmp_path / "a.csv")
    write_features(make_dataset(300, seed=1), tmp_path / "b.csv")
    trained = run_command_line(
        "train a.csv --label label --id patient --out c --card c.pdf --permutations 19"
    )
    tested = run_command_line("evaluate c b.csv --label label --id patient")
    assert (trained["n"], tested["n"], trained["permutation_p"]) == (100, 300, 0.05)
    for output in (trained, tested):
        low, high = output["auc_interval"]
        assert low < norm.cdf(2**0.5) < high and low < output["auc"] < high
    assert f"{trained['auc']:.2f}" in extract_pdf_pages(tmp_path / "c.pdf")[0]
    assert (
        "trained on 100 of these"
        in run_command_line("evaluate c a.csv --label label")["warnings"][0]
    )


def test_train_with_use_activates_classifier_only_if_columns_match(run_command_line, tmp_path):
    train = "train a.csv --label label --method shape --variant qda --out c --use --permutations 0"
    write_features(make_dataset(40, separation=4), tmp_path / "a.csv")
    assert "No panel" in run_command_line(train)["warnings"][0]
    assert find_classifier("shape", "gbm-met", False) is None
    names = tuple(METHODS["shape"].list_feature_names())[:6]
    write_features(replace(make_dataset(40, separation=4), names=names), tmp_path / "a.csv")
    run_command_line(train)
    assert find_classifier("shape", "gbm-met", False).columns == names[:1]


def test_train_and_evaluate_with_feature_names_in_another_case_match_them(
    run_command_line, tmp_path
):
    names = tuple(METHODS["shape"].list_feature_names())[:6]
    for file_name, spell in (("a.csv", str.upper), ("b.csv", str.title)):
        dataset = replace(make_dataset(40, separation=4), names=tuple(map(spell, names)))
        write_features(dataset, tmp_path / file_name)
    run_command_line(
        "train a.csv --label label --method shape --variant qda --out c --use --permutations 0"
    )
    assert find_classifier("shape", "gbm-met", False).columns == names[:1]
    assert run_command_line("evaluate c b.csv --label label")["auc"] > 0.9


def test_synthetic_flag_propagates_through_feature_table(run_command_line, tmp_path):
    write_features(make_dataset(20, synthetic=True), tmp_path / "a.csv")
    write_features(make_dataset(20, seed=1), tmp_path / "b.csv")
    assert run_command_line("train a.csv --label label --out c --permutations 0")["synthetic"]
    assert "never used on real" in run_command_line("evaluate c b.csv --label label")
    write_features(
        make_dataset(20, synthetic=True, real_rows=frozenset({7})), tmp_path / "mixed.csv"
    )
    assert "real patients, such as Patient-7" in run_command_line(
        "evaluate c mixed.csv --label label"
    )
    run_command_line("train b.csv --label label --out real --permutations 0")
    assert run_command_line("evaluate real a.csv --label label")["synthetic"]
    assert run_command_line("train mixed.csv --label label --out c --permutations 0")["synthetic"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train a.csv --out c", "--method"),
        ("train a.csv --label label --out a.csv", "overwritten"),
        ("train a.csv --label label --out nowhere/c", "Cannot write"),
        ("train a.csv --label label --method dictionary --out c", "needs a cohort"),
        ("train a.csv --label label --out c --permutations 5", "at least 19"),
        ("evaluate a.csv a.csv --label label", "not a radiogui classifier"),
    ],
)
def test_train_or_evaluate_error_is_one_line_and_writes_nothing(
    run_command_line, tmp_path, line, message
):
    write_features(make_dataset(20), tmp_path / "a.csv")
    error = run_command_line(line)
    assert message in error and error.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_tabular_classifier_on_an2021_table_reaches_expected_auc(run_command_line, data):
    table = data / "tables" / "gbm-vs-met-an2021.csv"
    output = run_command_line("train --label Label --out c --permutations 0", table)
    assert output["n"] == 167 and output["auc"] >= 0.92
