"""Files that ask for more than the stated limits, under a cap on memory and time."""

import gzip
import io
import json
import os
import re
import resource
import struct
import subprocess
import zipfile
import zlib

import onnx
import pytest
from onnx import helper

pytestmark = pytest.mark.unsanitized


def safetensors(header):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text


def model_with(network):
    """Its checksum is sound, so that its description is read."""
    metadata = {"convoy.crc32": "0" * 8, "convoy.version": "1", "convoy.network": network}
    blank = safetensors(json.dumps({"__metadata__": metadata}, separators=(",", ":")).encode())
    return blank.replace(b"0" * 8, b"%08x" % zlib.crc32(blank), 1)


def onnx_with(nodes=(), initializers=(), side=2):
    ports = [[helper.make_tensor_value_info(name, 1, [1, 1, side, side])] for name in "xy"]
    return helper.make_model(
        helper.make_graph(nodes, "g", *ports, initializers)
    ).SerializeToString()


def npy(header):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header


def npz(member):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", member)
    return buffer.getvalue()


def png(side):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"")) + chunk(b"IEND", b"")


def repeats(depth, times):
    layers = '{type="relu"}'
    for _ in range(depth):
        layers = f'{{type="repeat",times={times},layers=[{layers}]}}'
    return f"layers=[{layers}]".encode()


EMPTY = {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}
CASES = {
    "header.safetensors": (lambda: struct.pack("<Q", 1 << 40) + b'{"a', "67108864 bytes of header"),
    "tensors.safetensors": (
        lambda: safetensors({f"{i}": EMPTY for i in range(200_000)}),
        "20000 tensors",
    ),
    "shape.safetensors": (
        lambda: safetensors({"w": EMPTY | {"shape": [1 << 40]}}),
        "does not have the size",
    ),
    "nested.safetensors": (lambda: safetensors(b'{"a":' + b"[" * 10**6), "16 levels of nesting"),
    "description.safetensors": (lambda: model_with("[" * 10**6), "16 levels of nesting"),
    "nodes.safetensors": (
        lambda: model_with(json.dumps({"nodes": [{}] * 100_001})),
        "100000 nodes",
    ),
    "parameters.safetensors": (
        lambda: model_with(json.dumps({"nodes": [], "parameters": ["w"] * 20_001})),
        "20000 tensors",
    ),
    "classes.onnx": (
        lambda: onnx_with([helper.make_node("Flatten", ["x"], ["y"])], side=16384),
        "1048576 classes",
    ),
    "nodes.onnx": (
        lambda: onnx_with([helper.make_node("Relu", ["x"], ["y"])] * 100_001),
        "100000 nodes",
    ),
    "tensors.onnx": (
        lambda: onnx_with([], [helper.make_tensor(f"{i}", 1, [0], []) for i in range(20_001)]),
        "20000 tensors",
    ),
    "shape.onnx": (
        lambda: onnx_with([], [onnx.TensorProto(name="w", data_type=1, dims=[1 << 40])]),
        "'w'",
    ),
    "header.npz": (lambda: npz(npy(b" " * (8 << 20))), "1048576 bytes of header"),
    "shape.npy": (
        lambda: npy(b"{'descr':'<f4','fortran_order':False,'shape':(99999,99999)}"),
        "truncated",
    ),
    "images-idx3-ubyte.gz": (
        lambda: gzip.compress(struct.pack(">4I", 0x803, *[9999] * 3)),
        "truncated",
    ),
    "pixels.png": (lambda: png(100_000), "100000"),
    "promised.png": (lambda: png(20_000), "truncated|short|cannot hold"),
    "promised.ppm": (lambda: b"P6 20000 20000 255 abc", "truncated|short|cannot hold"),
    "long.toml": (lambda: b"#" * (5 << 20), "4194304 bytes"),
    "dotted.toml": (lambda: b'"a,".' * 500_000 + b"a = 1", "16 levels of nesting"),
    "nested.toml": (lambda: repeats(17, 1), "16 levels of nesting"),
    "repeated.toml": (lambda: repeats(4, 1000), "10000 layers"),
    "wide.toml": (
        lambda: (
            b'layers=[{type="linear",outputs=900000},{type="linear",outputs=900000},{type="linear"}]'
        ),
        "no room for",
    ),
}


def capped_refusal(convoy, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    words = [convoy.program, *arguments, "--device", "cpu", "--threads", "2"]
    done = subprocess.run(words, capture_output=True, text=True, preexec_fn=cap, check=False)
    assert done.returncode in (1, 2)
    (message,) = done.stderr.splitlines()
    return message


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_clearly(convoy, model, data, name, tmp_path):
    make, expected = CASES[name]
    (path := tmp_path / name).write_bytes(make())
    arguments = ("predict", model, path)
    if path.suffix in (".safetensors", ".onnx"):
        arguments = ("info", path)
    if path.suffix == ".toml":
        arguments = ("train", data, "-o", tmp_path / "m", "--recipe", path)
    message = capped_refusal(convoy, *arguments)
    assert re.search(expected, message), message
    assert name in message or name == "wide.toml"


def test_a_benchmark_that_cannot_fit_says_which_batch_would(convoy):
    message = capped_refusal(convoy, "bench", "small", "--batch", "20000")
    assert re.search("a step on a batch of 20000 needs .* would fit$", message)


def test_a_png_gets_no_room_for_a_chunk_that_it_only_promises(convoy, model, tmp_path):
    end_of_header, promised = 33, 2**31 - 1
    path = tmp_path / "note.png"
    path.write_bytes(png(8)[:end_of_header] + struct.pack(">I", promised) + b"tEXtnote")
    words = [convoy.program, "predict", model, path, "--device", "cpu"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert "truncated" in process.stderr.read()
        usage = os.wait4(process.pid, 0)[2]
    assert 1024 * usage.ru_maxrss < promised
