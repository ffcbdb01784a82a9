import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from radiogui.analysis.learning.tabular import TabularClassifier
from radiogui.analysis.learning.training import train_classifier
from radiogui.core.errors import InputError
from radiogui.io.storage import classifier_file
from radiogui.io.storage.classifier_file import read_classifier, write_classifier
from tests.analysis.learning.synthetic_dataset import make_dataset

VERSION_1_FILE = Path(__file__).parents[2] / "fixtures" / "version-1.classifier"


def read_zip_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_classifier_round_trips_without_patient_identifiers(tmp_path):
    data = make_dataset(
        30, exclusion_reasons=("Patient-99 failed.",), notes=("Patient-3 lacks a T2.",)
    )
    classifier, _ = train_classifier(TabularClassifier(), data, 0)
    write_classifier(classifier, tmp_path / "c")
    loaded = read_classifier(tmp_path / "c")
    assert loaded.card == classifier.card
    np.testing.assert_array_equal(
        loaded.compute_probabilities(data.table), classifier.compute_probabilities(data.table)
    )
    assert b"Patient-" not in b"".join(read_zip_members(tmp_path / "c").values())


def test_version_1_classifier_predicts_without_scikit_learn():
    script = (
        "import sys, pathlib; sys.modules['sklearn'] = None\n"
        "import radiogui.analysis.methods.evidence\n"
        "from radiogui.io.storage.classifier_file import read_classifier\n"
        "c = read_classifier(pathlib.Path(sys.argv[1]))\n"
        "probabilities = c.compute_probabilities(c.model.median[None])\n"
        "print(c.card.performance.patient_count, probabilities[0, 0] < 0.5)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, VERSION_1_FILE], text=True)
    assert output.split() == ["163", "True"]  # the cohort's median patient has a glioblastoma


def test_read_classifier_detects_flipped_or_missing_bytes(tmp_path):
    content = VERSION_1_FILE.read_bytes()
    digest = read_classifier(VERSION_1_FILE).digest
    rejected_count = 0
    offsets = [*range(0, len(content), 41), *range(len(content) - 150, len(content))]
    for offset in offsets:
        flipped = content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :]
        for damaged in (flipped, content[:offset]):
            (tmp_path / "c").write_bytes(damaged)
            try:
                assert read_classifier(tmp_path / "c").digest == digest
            except InputError:
                rejected_count += 1
    assert rejected_count > len(offsets)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda c: c.update(version=2, card=None), "newer radiogui"),
        (lambda c: c["parts"][0].update(step="os.system"), "damaged"),
        (lambda c: c["arrays"][0].__setitem__(0, "|O"), "damaged"),
        (lambda c: c["columns"].pop(), "damaged"),
        (lambda c: c["card"]["classes"].reverse(), "damaged"),
        (lambda c: c["card"]["performance"].update(roc=[]), "damaged"),
        (lambda c: c.update(proof=c["proof"] + 1), "damaged"),
    ],
)
def test_read_classifier_with_inconsistent_contents_raises(tmp_path, edit, message):
    parts = read_zip_members(VERSION_1_FILE)
    contents = json.loads(parts["classifier.json"])
    edit(contents)
    with zipfile.ZipFile(tmp_path / "c", "w") as archive:
        archive.writestr("classifier.json", json.dumps(contents))
        archive.writestr("arrays.bin", parts["arrays.bin"])
    with pytest.raises(InputError, match=message):
        read_classifier(tmp_path / "c")


def test_read_classifier_past_size_limit_raises(monkeypatch):
    monkeypatch.setattr(classifier_file, "MAX_BYTES", VERSION_1_FILE.stat().st_size + 1)
    with pytest.raises(InputError, match="past the limit"):
        read_classifier(VERSION_1_FILE)
