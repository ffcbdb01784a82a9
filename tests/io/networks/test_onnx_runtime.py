import numpy as np
import pytest

from radiogui.core.errors import InputError
from radiogui.io.networks.segmenter import BUNDLED_MODEL_PATH, load_segmenter


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda model: b"",
        lambda model: model[: len(model) // 2],
        lambda model: np.random.default_rng(0).bytes(999),
        lambda model: model.replace(b"Conv", b"Cxnv"),
        lambda model: model.replace(b"Conv", b"C\xffnv"),
    ],
)
def test_load_segmenter_names_a_corrupt_file_and_prints_nothing(tmp_path, capfd, corrupt):
    file = tmp_path / "segmenter.onnx"
    file.write_bytes(corrupt(BUNDLED_MODEL_PATH.read_bytes()))
    with pytest.raises(InputError, match=r"segmenter\.onnx is not a valid ONNX model; install"):
        load_segmenter(file)
    assert capfd.readouterr() == ("", "")


def test_load_segmenter_names_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.onnx"):
        load_segmenter(tmp_path / "absent.onnx")
