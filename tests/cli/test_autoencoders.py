"""The task autoencode, its codes, and `convoy sample`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from picture_files import blocks, load, save, write_blocks
from safetensors.numpy import load_file

LINEAR = """batch = 32\nlr = 0.02\nweight_decay = 0\nsteps = 400
layers = [{ type = "linear", outputs = 2, name = "in" }, { type = "linear", outputs = 64 },
    { type = "unflatten", shape = [1, 8, 8] }]"""


def halves(pictures):
    return np.stack([pictures[:, :4].mean((1, 2)), pictures[:, 4:].mean((1, 2))], 1)


@pytest.fixture(scope="module")
def trained(convoy, tmp_path_factory, device):
    """The two halves of each picture have levels that go together."""
    folder = tmp_path_factory.mktemp("codes")
    levels = np.random.default_rng(0).multivariate_normal([100, 150], [[400, 200], [200, 250]], 600)
    pictures = levels.round().astype(np.uint8).repeat(32, 1).reshape(-1, 8, 8)
    np.save(folder / "x.npy", pictures)
    (folder / "r.toml").write_text(LINEAR)
    flags = ("--task", "autoencode", "--recipe", folder / "r.toml", "--device", device)
    assert convoy.result("train", folder / "x.npy", "-o", folder / "m", *flags)["psnr"] > 40
    return folder / "m", pictures


def test_samples_are_spread_as_the_training_pictures_are(convoy, trained, tmp_path, device):
    model, pictures = trained
    rows = convoy.rows("sample", model, "-o", tmp_path, "--count", 1000, "--device", device)
    drawn = halves(np.array([load(row["output"]) for row in rows]))
    assert_allclose(drawn.mean(0), halves(pictures).mean(0), atol=2.5)
    assert_allclose(np.cov(drawn.T), np.cov(halves(pictures).T), rtol=0.15)


def test_a_stream_of_samples_wanders(convoy, trained):
    stream = convoy.bytes("sample", trained[0], "-o", "-", "--count", 3000)
    frames = np.frombuffer(stream, np.uint8).reshape(3000, -1)[:, -192::3].reshape(-1, 8, 8)
    top = halves(frames)[:, 0]
    assert np.corrcoef(top[1:], top[:-1])[0, 1] == pytest.approx(0.95, abs=0.02)
    assert top.std() == pytest.approx(20, rel=0.25)


def test_the_seed_and_not_the_count_gives_a_sample_and_an_export_has_the_same(
    convoy, trained, tmp_path
):
    def first(model, *flags):
        return load(convoy.rows("sample", model, "-o", tmp_path / "out", *flags)[0]["output"])

    convoy.text("export", trained[0], "-o", tmp_path / "m.onnx")
    usual = first(trained[0])
    assert (usual == first(trained[0], "--count", 40)).all()
    assert np.abs(usual - first(tmp_path / "m.onnx")).max() <= 1
    assert (usual != first(trained[0], "--seed", 1)).any()


def test_the_embedding_is_the_code(convoy, trained, tmp_path):
    model, pictures = trained
    np.save(tmp_path / "x.npy", pictures[:20])
    convoy.text("predict", model, tmp_path / "x.npy", "--embed", "-o", tmp_path / "codes.npy")
    codes, weights = np.load(tmp_path / "codes.npy"), load_file(model)
    product = pictures[:20].reshape(20, -1) @ weights["in.weight"].T
    for k in range(2):  # the normalization only scales and shifts it
        assert np.corrcoef(codes[:, k], product[:, k])[0, 1] > 0.9999


@pytest.mark.parametrize("size", [(5, 9), (33, 20)])
def test_the_default_network_takes_any_frame(convoy, tmp_path, size):
    data = write_blocks(tmp_path / "data")
    flags = ("--code", 7, "--size", "{}x{}".format(*size), "--steps", 3)
    assert convoy.result("train", data, "-o", tmp_path / "m", *flags)["task"] == "autoencode"
    made = convoy.result("predict", tmp_path / "m", data / "0.png", "-o", tmp_path / "o.png")
    (drawn,) = convoy.rows("sample", tmp_path / "m", "-o", tmp_path / "new", "--count", 1)
    assert load(made["output"]).shape == load(drawn["output"]).shape == (*size, 3)
    assert (
        len(convoy.result("predict", tmp_path / "m", data / "0.png", "--embed")["embedding"]) == 7
    )


def test_what_cannot_be_done_is_refused(convoy, trained, model, tmp_path):
    flags = ("-o", tmp_path / "m", "--task", "autoencode", "--size", 32, "--model", "unet")
    assert "no bottleneck" in convoy.refusal(
        "train", write_blocks(tmp_path / "d"), *flags, status=2
    )
    assert "only an autoencoder" in convoy.refusal("sample", model, "-o", tmp_path, status=2)
    own = save(blocks(0), tmp_path / "out/0003.png")
    assert "--force" in convoy.refusal("sample", trained[0], "-o", own.parent, status=2)
    assert list(own.parent.iterdir()) == [own]
