"""The least that classifies a picture with ONNX Runtime: onnx_predict.py MODEL PICTURE THREADS."""

import sys

import numpy as np
import onnxruntime
from PIL import Image

model, picture, threads = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(threads)
session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
(given,) = session.get_inputs()
pixels = np.asarray(Image.open(picture).convert("RGB").resize((224, 224)), np.float32)
print(session.run(None, {given.name: pixels.transpose(2, 0, 1)[None] / 255})[0].argmax())
