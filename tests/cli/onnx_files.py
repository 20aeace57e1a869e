"""Checking and running exported files."""

import onnx
import onnxruntime


def checked_runner(path):
    """A function from the file's input to its output, once the file has passed ONNX's checker."""
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda x: session.run(["output"], {"input": x})[0]


def metadata_of(path):
    return {entry.key: entry.value for entry in onnx.load(path).metadata_props}


def input_shape_of(path):
    (port,) = onnx.load(path).graph.input
    return [size.dim_param or size.dim_value for size in port.type.tensor_type.shape.dim]
