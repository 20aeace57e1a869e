"""The harness of tasks. A task that passes it is whole, and one without a case fails it."""

import json
import re
import sys

import numpy as np
import onnxruntime
import pytest
from mpi_launcher import Launcher
from numpy.testing import assert_allclose, assert_array_equal
from picture_files import load
from programs import run
from runs import Run
from safetensors.numpy import load_file
from task_data import SMOOTH_NETWORKS, TASKS, WITHOUT_STEPS, boxed_picture, write_task

PYTHON_ANSWER = """
import json, sys, convoy, numpy as np
found = convoy.load(sys.argv[1], device=sys.argv[3]).predict(sys.argv[2])
first = found[0] if isinstance(found, list) else found
boxes = first.boxes and [[*one.box, one.score, one.class_index] for one in first.boxes]
(answer,) = [x for x in (first.probabilities, first.values, first.picture, boxes) if x is not None]
print(json.dumps(np.ravel(answer).tolist()))
"""


class Case:
    """A task's data, and a model that has trained on it."""

    def __init__(self, convoy, task, folder, device):
        self.convoy, self.task, self.folder, self.device = convoy, task, folder, device
        self.data, self.flags = write_task(task, folder, device)
        self.model = folder / "m.safetensors"
        outputs = ("-o", self.model, "--report", folder / "report.html")
        self.result = convoy.result("train", self.data, *outputs, *self.flags, "--steps", 300)
        self.log = list(map(json.loads, (folder / "report.log.jsonl").read_text().splitlines()))
        self.metric = list(self.log[-1])[-1]
        self.input = self.data if self.data.is_file() else min(self.data.rglob("*.png"))

    def answer(self, model=None):
        """What `predict` gives for the first sample, as flat numbers."""
        info = self.convoy.result("info", self.model)
        is_dense = info.get("fit") == "any size" or self.task == "autoencode"
        output = ("-o", self.folder / "answer.png") if is_dense else ()
        flags = (*output, "--device", self.device)
        row = self.convoy.rows("predict", model or self.model, self.input, *flags)[0]
        if "boxes" in row:
            assert row["boxes"]
            place = info["classes"].index
            return np.ravel([[*b["box"], b["score"], place(b["label"])] for b in row["boxes"]])
        if is_dense:
            return np.ravel(load(row["output"]))
        return np.ravel(next(row[key] for key in ("probabilities", "value", "score") if key in row))


@pytest.fixture(scope="module", params=TASKS)
def case(request, convoy, device, tmp_path_factory):
    return Case(convoy, request.param, tmp_path_factory.mktemp(request.param), device)


def test_every_task_in_the_registry_has_a_case(convoy):
    (listed,) = re.findall(r"--task TASK[^:]*: (.*)", convoy.text("train", "--help"))
    assert listed.split(", ") == TASKS


def test_it_learns(case):
    assert case.result["task"] == case.task
    if case.task in WITHOUT_STEPS:
        assert case.result[case.metric] > 0.9
    else:
        assert case.log[-1]["train_loss"] < 0.9 * case.log[0]["train_loss"]
    assert case.log[-1][case.metric] == case.result[case.metric]


def test_eval_repeats_the_runs_scores(convoy, case):
    scores = convoy.result("eval", case.model, case.data, "--device", case.device)
    assert case.metric in scores
    assert scores == {key: case.result[key] for key in scores}


def test_the_report_shows_the_metric_and_its_curve(case):
    page = (case.folder / "report.html").read_text()
    label, shown = re.search(r"class='lead'><dt>(.*?)</dt><dd>([\d.]+)", page).groups()
    scale = 100 if f"<dd>{shown}%" in page else 1
    assert float(shown) / scale == pytest.approx(case.result[case.metric], rel=1e-3)
    assert page.count(label) > 1


def test_cpp_and_c_answer_as_the_command_does(build, case):
    lines = run(build / "bin/convoy_answers", case.model, case.input, case.device).splitlines()
    assert len(lines) == 2
    for line in lines:
        assert_allclose(json.loads(line), case.answer(), rtol=1e-6, atol=1e-7)


@pytest.mark.unsanitized
def test_python_answers_as_the_command_does(case):
    printed = run(sys.executable, "-c", PYTHON_ANSWER, case.model, case.input, case.device)
    assert_array_equal(json.loads(printed), case.answer())


def test_the_export_answers_as_the_model_does(build, convoy, case):
    exported = case.folder / "m.onnx"
    convoy.text("export", case.model, "-o", exported)
    shape = [2, *convoy.result("info", case.model)["input"]]
    session = onnxruntime.InferenceSession(exported)
    shape[1] = session.get_inputs()[0].shape[1]
    x = np.random.default_rng(0).random(shape, np.float32)
    if "boxes.columns" in session.get_modelmeta().custom_metadata_map:  # noise has no objects
        x = np.float32([boxed_picture(i)[0] / 255 for i in range(2)]).transpose(0, 3, 1, 2).copy()
    x.tofile(case.folder / "x")
    (expected,) = session.run(None, {"input": x})
    assert len(expected) >= 2
    for file in (case.model, exported):
        printed = run(build / "bin/convoy_answers", file, case.folder / "x", case.device, *shape)
        for line in printed.splitlines():
            assert_allclose(json.loads(line), expected.ravel(), rtol=1e-4, atol=1e-4)
    again = convoy.result("eval", exported, case.data, "--device", case.device)
    assert again[case.metric] == pytest.approx(case.result[case.metric], rel=1e-4)


def test_it_quantizes(build, convoy, case):
    quantized, exported = case.folder / "q.safetensors", case.folder / "q.onnx"
    result = convoy.result("quantize", case.model, case.data, "-o", quantized)
    exact = result["float"][case.metric]
    assert exact == pytest.approx(case.result[case.metric], rel=1e-3)
    point = {"psnr": 0.1, "rmse": 0.01 * exact}.get(case.metric, 0.01)
    assert (result[case.metric] - exact) * (-1 if case.metric == "rmse" else 1) > -1.001 * point
    convoy.text("export", quantized, "-o", exported)
    for file in (quantized, exported):
        scores = convoy.result("eval", file, case.data, "--device", "cpu")
        assert scores[case.metric] == pytest.approx(result[case.metric], rel=1e-6)
    on_device = convoy.result("eval", quantized, case.data, "--device", case.device)
    assert on_device[case.metric] == pytest.approx(result[case.metric], abs=point)
    lines = run(build / "bin/convoy_answers", quantized, case.input, case.device).splitlines()
    for line in lines:
        assert_allclose(json.loads(line), case.answer(quantized), rtol=1e-6, atol=1e-7)


def test_it_resumes_to_the_bits_of_an_unbroken_run(convoy, case, tmp_path):
    steps = 3000 if case.data.is_file() or case.device == "cuda" else 150
    flags = (*case.flags, "--steps", steps, "--deterministic")
    whole, broken = (Run(convoy, tmp_path / name, case.data, *flags) for name in "ab")
    whole.finish()
    if case.task not in WITHOUT_STEPS:
        broken.interrupt()
    broken.finish("--resume")
    assert broken.model.read_bytes() == whole.model.read_bytes()


def test_two_ranks_train_and_score_as_one_does(convoy, case, tmp_path):
    plain = ("--steps", 3, "--optimizer", "sgd", "--lr", 0.01, "--precision", "f32")
    flags = (case.data, *case.flags, *plain, *SMOOTH_NETWORKS.get(case.task, ()))
    alone = convoy.result("train", *flags, "-o", tmp_path / "one")
    together = Launcher(convoy.program).result(2, *flags, "-o", tmp_path / "two")
    for key in ("samples", "loss", case.metric):
        assert together[key] == pytest.approx(alone[key], rel=1e-4)
    weights = load_file(tmp_path / "two")
    for name, expected in load_file(tmp_path / "one").items():
        assert_allclose(weights[name], expected, rtol=1e-4, atol=1e-6, err_msg=name)
