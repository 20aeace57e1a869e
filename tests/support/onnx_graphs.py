"""Small ONNX graphs, written in ONNX's own text form."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def make_model(body, shape="N,3,H,W", opset=19, **initializers):
    """`body` computes y from x. A list stands for int64s."""
    header = f'<ir_version: 9, opset_import: ["" : {opset}]>'
    model = onnx.parser.parse_model(f"{header} graph (float[{shape}] x) => (float[] y) {{{body}}}")
    for name, values in initializers.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    return model


def saved(model, folder):
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def in_onnx_runtime(model, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": x})[0]
