"""Writes one of torchvision's classifiers as an ONNX file, with its batch norms kept."""

import argparse

import torch
from models import workload_called


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network")
    parser.add_argument("file")
    given = parser.parse_args()
    workload = workload_called(given.network)
    torch.onnx.export(
        workload.build().eval(),
        (torch.randn(2, *workload.input_shape[1:]),),
        given.file,
        input_names=["x"],
        dynamic_axes={"x": {0: "batch"}},
        do_constant_folding=False,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
