"""Import ONNX Runtime with its telemetry disabled. No other module may import it."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the runtime is imported

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

from radiogui.core.errors import InputError

# The runtime's errors have no common base class. Its messages quote bytes of the model.
_MODEL_ERRORS = (
    *(runtime_errors.Fail, runtime_errors.InvalidArgument, runtime_errors.InvalidGraph),
    *(runtime_errors.InvalidProtobuf, runtime_errors.NoModel, runtime_errors.NotImplemented),
    *(runtime_errors.RuntimeException, UnicodeDecodeError),
)

onnxruntime.disable_telemetry_events()


def open_session(model_file: Path, remedy: str) -> onnxruntime.InferenceSession:
    """Load ``model_file`` on the CPU, with thread spinning off to keep the GUI responsive.

    Raises ``InputError``, ending with ``remedy``, if the file is unreadable or not a valid model.
    """
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            model_file.read_bytes(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except OSError as error:
        raise InputError(f"Cannot read {model_file}: {error.strerror}; {remedy}.") from error
    except _MODEL_ERRORS as error:
        raise InputError(f"{model_file} is not a valid ONNX model; {remedy}.") from error
