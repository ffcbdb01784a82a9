import contextlib
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest

import radiogui
from radiogui.model import api

PAGE = Path(__file__).parents[3] / "docs" / "python-api.md"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """Run the page's example, and return its variables and directory."""
    directory, variables = tmp_path_factory.mktemp("example"), {}
    (source,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    with contextlib.chdir(directory):
        exec(source, variables)
    return SimpleNamespace(**variables, directory=directory)


def read_volume_ml(path):
    image = nibabel.load(path)
    return np.count_nonzero(image.dataobj) * np.prod(image.header.get_zooms()) / 1000


def test_example_on_phantom_recovers_true_volume_and_writes_report(example):
    expected_ml = read_volume_ml(example.directory / "phantom/masks/core_1.nii.gz")
    assert example.lesion.volume_ml == pytest.approx(expected_ml, rel=1e-3)
    assert read_volume_ml(example.directory / "core.nii.gz") == pytest.approx(expected_ml, rel=0.2)
    assert (example.result.evidence, example.result.verdict) == ("synthetic", "gbm")
    assert (example.directory / "report.pdf").read_bytes().startswith(b"%PDF")


def test_extract_features_gives_same_values_for_mask_and_its_file(example):
    from_file = example.study.with_masks(core=example.directory / "core.nii.gz")
    (lesion,) = radiogui.extract_features(from_file, "shape")
    assert lesion.synthetic and lesion.features == pytest.approx(example.features, rel=1e-4)


def test_classify_lesions_from_path_and_point_writes_report(example, tmp_path):
    image = example.reference.get_image("t1c")
    nibabel.save(
        nibabel.Nifti1Image(image.data, np.diag([-1, -1, 1, 1]) @ image.grid.affine),
        path := tmp_path / "scan_t1c.nii.gz",
    )
    point, report = example.segmentation.mask.centroid, tmp_path / "report.pdf"
    (lesion,) = radiogui.classify_lesions(
        str(path), "gbm-met", point=point, method="shape", report=str(report)
    ).lesions
    assert lesion.volume_ml == pytest.approx(example.lesion.volume_ml, rel=0.3)
    assert report.read_bytes().startswith(b"%PDF")


def test_repr_of_returned_objects_is_short_and_has_no_arrays(example):
    for value in (example.study, example.segmentation, example.lesion, example.classification):
        assert len(repr(value)) < 400 and "array" not in repr(value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: radiogui.classify_lesions(study, "gbm"), "question must be one of"),
        (lambda study: radiogui.classify_lesions(study, "gbm-met", point=(0, 0, 0)), "core mask"),
        (lambda study: radiogui.segment_lesion(study), "point or line"),
        (lambda study: radiogui.segment_lesion(study, point=(1, 2)), "point must be one point"),
        (lambda study: radiogui.segment_lesion(study, line=[np.nan] * 6), "line must be two"),
        (lambda study: radiogui.extract_features(study, "all"), "feature_set must be one of"),
        (lambda study: study.with_masks(core=np.ones((2, 2, 2))), "core must be a path"),
        (lambda study: study.get_image("ct"), "role must be one of"),
    ],
)
def test_api_with_invalid_argument_raises_input_error_naming_it(example, call, message):
    with pytest.raises(radiogui.InputError, match=message):
        call(example.study)


def test_write_report_final_without_reader_writes_nothing(example, tmp_path):
    with pytest.raises(radiogui.InputError, match="reader's name"):
        radiogui.write_report(example.classification, tmp_path / "report.pdf", final=True)
    assert not any(tmp_path.iterdir())


def test_package_exports_every_api_name():
    assert radiogui.__all__ == api.__all__
    assert f"from {api.__name__} import *" in Path(radiogui.__file__ + "i").read_text()
    assert all(getattr(radiogui, name) is getattr(api, name) for name in api.__all__)


def test_import_radiogui_loads_no_submodule_or_numpy():
    output = subprocess.check_output(
        [sys.executable, "-c", "import radiogui, sys; print(*sys.modules)"], text=True
    )
    assert [name for name in output.split() if name.startswith(("radiogui", "numpy"))] == [
        "radiogui"
    ]
