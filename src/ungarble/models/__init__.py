"""The bundled models, and how they are run. `training/` makes them."""

import os
from functools import cache
from importlib import resources
from typing import Any


@cache
def model(name: str) -> Any:
    """A bundled model, as a session of ONNX Runtime.

    It keeps to one thread, so that its sums do not depend on the number of cores.
    """
    # The runtime's official builds report their use over the network, unless told before import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    weights = (resources.files(__package__) / f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
