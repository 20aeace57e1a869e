"""When weights are downloaded, and what a run does without them, against a server on loopback."""

import http.server
import threading

import numpy as np
import pytest
from picture_files import save

QUICK = ("--steps", 2, "--batch", 4, "--device", "cpu")
DEFAULT = "convnext_atto.d2_in1k"


class Hub(http.server.BaseHTTPRequestHandler):
    """It has no weights, and sends a page in their place."""

    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<html>Log in</html>")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.address = [], f"127.0.0.1:{server.server_port}"
        server.variables = {
            "HF_ENDPOINT": f"http://{server.address}/",
            "HF_HUB_OFFLINE": "0",
            "HF_TOKEN": "secret",
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Just over a million pixels."""
    folder, random = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for i in range(26):
        save(random.integers(0, 256, (200, 200, 3), np.uint8), folder / "ab"[i % 2] / f"{i}.png")
    return folder


def test_a_run_without_its_download_starts_from_scratch(convoy, hub, photos, tmp_path):
    done = convoy.run("train", photos, "-o", tmp_path / "m", *QUICK, **hub.variables)
    assert done.returncode == 0
    ((path, headers),) = hub.requests
    assert path == f"/timm/{DEFAULT}/resolve/main/model.safetensors"
    assert set(headers) == {"Host", "User-Agent", "Accept"}
    for words in ("; from scratch", "mistakes", "damaged", f"weights/{DEFAULT}.safetensors"):
        assert words in done.stderr
    assert not (tmp_path / "cache").exists()

    (tmp_path / "r.toml").write_text(convoy.text("info", tmp_path / "m", "--recipe"))
    for flags in (("--recipe", tmp_path / "r.toml", *QUICK), ("--weights", "none", *QUICK)):
        convoy.run("train", photos, "-o", tmp_path / "again", *flags, **hub.variables)
        assert (tmp_path / "again").read_bytes() == (tmp_path / "m").read_bytes()
        (tmp_path / "again").unlink()
    assert len(hub.requests) == 1


def test_more_time_affords_a_larger_backbone_and_a_small_size_does_not(
    convoy, hub, photos, tmp_path
):
    for flags in (("--time", 10_000), ("--size", 32)):
        convoy.run("train", photos, "-o", tmp_path / "m", *QUICK, *flags, **hub.variables)
    asked_for = [path.split("/")[2] for path, _ in hub.requests]
    assert asked_for == ["convnext_tiny.fb_in22k_ft_in1k", DEFAULT]


def test_nothing_is_fetched_unasked(convoy, hub, photos, data, tmp_path):
    (tmp_path / "r.toml").write_text('layers = [{ type = "linear" }]')
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i},{i * i}.5\n" for i in range(40)))
    for flags in (
        (photos, "--model", "small"),
        (photos, "--model", DEFAULT, "--size", 32),
        (photos, "--recipe", tmp_path / "r.toml"),
        (photos / "a", "--task", "denoise", "--noise", 9),
        (data,),
        (tmp_path / "t.csv",),
    ):
        done = convoy.run("train", *flags, "-o", tmp_path / "m", *QUICK, **hub.variables)
        assert (done.returncode, hub.requests) == (0, []), done.stderr
        assert "download" not in done.stderr.replace(str(tmp_path), "")


def test_weights_that_are_asked_for_must_come(convoy, hub, photos, tmp_path):
    offline = hub.variables | {"HF_HUB_OFFLINE": "True"}
    for command in (("train", photos, "-o", tmp_path / "m", "--weights"), ("info",)):
        assert "HF_HUB_OFFLINE is set" in convoy.refusal(*command, DEFAULT, **offline)
    for flags in (("--freeze", "stages.3"), ("--head", "coord")):
        assert "cannot download" in convoy.refusal(
            "train", photos, "-o", tmp_path / "m", *flags, **offline
        )
    assert hub.requests == []
    assert "damaged" in convoy.refusal("predict", DEFAULT, photos, "--quiet", **hub.variables)
    assert not (tmp_path / "m").exists()


def test_a_proxy_is_used_and_a_mirrors_address_is_not_shown(convoy, hub):
    mirror = {"HF_ENDPOINT": "http://me:sesame@127.0.0.1:1", "no_proxy": "", "NO_PROXY": ""}
    done = convoy.run("info", DEFAULT, **hub.variables | mirror, http_proxy=f"http://{hub.address}")
    ((path, _),) = hub.requests
    assert path.startswith("http://127.0.0.1:1/timm/")
    assert "$HF_ENDPOINT/timm/" in done.stderr
    assert "sesame" not in done.stderr
    assert "127.0.0.1" not in done.stderr
