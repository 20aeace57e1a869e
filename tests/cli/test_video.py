"""Videos and streams of frames in `predict` and `train`, and `--then`."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper
from picture_files import blocks, load, save, write_blocks
from task_data import write_task
from video_files import (
    BARS,
    TONE,
    ffmpeg,
    frames_in,
    frames_of,
    make_video,
    probe,
    sound_of,
    times_of,
)

MOVING = "testsrc2=size=96x64:rate=25:duration=2"


@pytest.fixture(scope="module")
def models(convoy, tmp_path_factory):
    def trained(task, steps):
        data, flags = write_task(task, folder := tmp_path_factory.mktemp(task))
        convoy.result("train", data, "-o", folder / "m", *flags, "--steps", steps)
        return folder / "m"

    return {task: trained(task, 30) for task in ("classify", "segment", "detect", "translate")}


@pytest.fixture(scope="module")
def doubler(tmp_path_factory):
    """It repeats each pixel along both sides."""
    ports = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 3, f"{name}_h", f"{name}_w"])
        for name in "xy"
    ]
    node = helper.make_node("Resize", ["x", "", "scales"], ["y"], mode="nearest")
    scales = helper.make_tensor("scales", TensorProto.FLOAT, [4], [1, 1, 2, 2])
    model = helper.make_model(
        helper.make_graph([node], "doubler", ports[:1], ports[1:], [scales]),
        opset_imports=[helper.make_opsetid("", 17)],
    )
    (path := tmp_path_factory.mktemp("doubler") / "m.onnx").write_bytes(model.SerializeToString())
    return path


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("clip") / "a.mp4", *TONE, "-pix_fmt", "yuv420p")


def painted(convoy, model, video, output):
    return convoy.result("predict", model, video, "-o", output)["output"]


def assert_looks_the_same(video, result):
    """The percentile leaves out the edges, which the codec blurs."""
    expected, made = frames_of(video).repeat(2, 1).repeat(2, 2), frames_of(result)
    assert made.shape == expected.shape
    assert np.percentile(np.abs(made - expected), 60) <= 2


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "webm"])
def test_a_video_keeps_its_frames_timing_and_sound(convoy, doubler, clip, tmp_path, suffix):
    result = painted(convoy, doubler, clip, tmp_path / f"out.{suffix}")
    assert_looks_the_same(clip, result)
    times = np.array(times_of(result))
    assert_allclose(
        times - times[0], times_of(clip), atol=1e-6 if suffix in ("mp4", "mov") else 1e-3
    )
    if suffix in ("mp4", "mov"):
        assert_array_equal(sound_of(result), sound_of(clip))
        entries = "stream=r_frame_rate,duration"
        assert probe(result, entries) == probe(clip, entries)
    assert sound_of(result).std() == pytest.approx(sound_of(clip).std(), rel=0.1)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_uneven_frames_that_begin_late_stay_with_their_sound(convoy, doubler, tmp_path, suffix):
    uneven = (
        "-vf",
        "select='gt(mod(n*n,7),1)+eq(n,0)',setpts=PTS+0.2/TB",
        "-fps_mode",
        "passthrough",
    )
    video = make_video(tmp_path / f"a.{suffix}", *TONE, *uneven, "-c:v", "libx264", "-c:a", "aac")
    result = painted(convoy, doubler, video, tmp_path / "out")

    def after_sound(file):
        return np.array(times_of(file)) - times_of(file, "a")[0]

    assert np.ptp(np.diff(after_sound(video))) > 0.03
    assert_allclose(after_sound(result), after_sound(video), atol=1.5e-3)


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        (
            "scale=out_color_matrix=bt709,format=yuv420p,setparams=colorspace=bt709:color_trc=bt709",
            {"color_space": "bt709", "color_transfer": "bt709"},
        ),
        ("scale=out_range=pc,format=yuvj420p", {}),
        (
            "format=yuv420p10le,setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc=smpte2084",
            {"pix_fmt": "yuv420p10le", "color_space": "bt2020nc", "color_transfer": "smpte2084"},
        ),
        (
            "scale=720:64,format=yuv420p,setsar=32/27",
            {"color_space": "smpte170m", "sample_aspect_ratio": "32:27"},
        ),
        ("format=gray", {}),
    ],
)
def test_colours_and_the_shape_of_pixels_survive(convoy, doubler, tmp_path, filters, kept):
    video = make_video(tmp_path / "a.mkv", "-vf", filters, "-frames:v", 3)
    result = painted(convoy, doubler, video, tmp_path / "out.mkv")
    assert_looks_the_same(video, result)
    assert kept.items() <= probe(result, f"stream=index,{','.join(kept)}")[0].items()


def test_a_turned_video_comes_out_upright(convoy, doubler, clip, tmp_path):
    """The matrix of the track's header is what phones set."""
    plain, turned = (
        np.array(matrix, ">i4").tobytes()
        for matrix in ([1 << 16, 0, 0, 0, 1 << 16], [0, 1 << 16, 0, -1 << 16, 0])
    )
    before, header = clip.read_bytes().split(b"tkhd", 1)
    (video := tmp_path / "turned.mp4").write_bytes(
        before + b"tkhd" + header.replace(plain, turned, 1)
    )
    result = painted(convoy, doubler, video, tmp_path / "out.mp4")
    assert probe(result, "stream=width,height") == [{"width": 128, "height": 192}]
    assert_looks_the_same(video, result)


def test_joined_recordings_keep_all_of_their_sound_and_their_first_size(convoy, doubler, tmp_path):
    parts = [
        make_video(tmp_path / f"{i}.ts", *TONE, "-s", size)
        for i, size in enumerate(["96x64", "192x128"])
    ]
    (video := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    result = painted(convoy, doubler, video, tmp_path / "out.mp4")
    assert frames_of(result).shape[1:] == (128, 192, 3)
    assert times_of(result)[-1] == pytest.approx(1.2, abs=0.1)
    assert times_of(result, "a")[-1] == pytest.approx(1.2, abs=0.1)


def test_surround_sound_is_encoded_again(convoy, doubler, tmp_path):
    surround = ("-af", "aformat=channel_layouts=5.1(side)", "-c:a", "ac3")
    result = painted(
        convoy, doubler, make_video(tmp_path / "a.mkv", *TONE, *surround), tmp_path / "out.webm"
    )
    assert probe(result, "stream=channels", "a") == [{"channels": 6}]


def test_no_video_of_a_folder_is_passed_over_in_silence(convoy, doubler, clip, tmp_path):
    folder, flags = tmp_path / "card", ("-o", tmp_path / "out")
    folder.mkdir()
    (folder / "a.MP4").write_bytes(clip.read_bytes())
    (folder / "b.mov").touch()
    assert "b.mov" in convoy.refusal("predict", doubler, folder, *flags, "--quiet")
    assert "b.mov" in convoy.run("predict", doubler, folder, *flags, "--skip-bad").stderr
    assert len(times_of(tmp_path / "out/a.MP4")) == 18
    save(blocks(0), folder / "folder.png")
    assert "left out 2 videos" in convoy.run("predict", doubler, folder, *flags).stderr


def test_odd_sides_are_kept(convoy, models, tmp_path):
    video = make_video(tmp_path / "a.avi", "-vf", "format=bgr24,scale=33:21", "-c:v", "rawvideo")
    result = painted(convoy, models["translate"], video, tmp_path / "out")
    assert result.endswith("out/a.mp4")
    assert frames_of(result).shape == (18, 21, 33, 3)


@pytest.mark.parametrize("name", ["-i.mp4", "concat:a|b.mp4", "$(touch x); 'é' %03d.mp4"])
def test_a_name_is_only_a_name(convoy, doubler, clip, tmp_path, name):
    (tmp_path / name).write_bytes(clip.read_bytes())
    command = [convoy.program, "predict", doubler, f"--output={name}.mkv", "--", name]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert sorted(os.listdir(tmp_path)) == [name, f"{name}.mkv"]
    assert len(times_of(tmp_path / f"{name}.mkv")) == 18


def test_a_playlist_is_not_followed(convoy, doubler, clip, tmp_path):
    (tmp_path / "a.mp4").write_text(f"ffconcat version 1.0\nfile {clip}\n")
    assert "or no video" in convoy.refusal(
        "predict", doubler, "--quiet", tmp_path / "a.mp4", "-o", tmp_path / "o"
    )


@pytest.mark.parametrize(
    ("suffix", "words"),
    [
        ("mp4", ["-movflags", "faststart"]),
        ("mp4", [*TONE, "-movflags", "faststart"]),
        ("mkv", TONE),
        ("avi", ["-c:v", "mjpeg"]),
    ],
)
def test_a_damaged_video_leaves_an_earlier_result_as_it_was(
    convoy, doubler, tmp_path, suffix, words
):
    video = make_video(tmp_path / f"a.{suffix}", *words, source=MOVING)
    painted(convoy, doubler, video, result := tmp_path / "out/a.mp4")
    before = result.read_bytes()
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 5])
    assert f"cannot read {video}: it is damaged" in convoy.refusal(
        "predict", doubler, "--quiet", video, "-o", result
    )
    assert (list(result.parent.iterdir()), result.read_bytes()) == ([result], before)
    convoy.text("predict", doubler, video, "-o", result, "--skip-bad")
    assert 10 < len(times_of(result)) < 50


def test_without_ffmpeg_only_streams_work(convoy, doubler, clip, tmp_path):
    assert "need ffmpeg" in convoy.refusal(
        "predict", doubler, "--quiet", clip, "-o", tmp_path / "o.mp4", PATH="/none"
    )
    picture = save(blocks(0), tmp_path / "a.png")
    assert "need ffmpeg" in convoy.refusal(
        "predict", doubler, "--quiet", picture, "-o", tmp_path / "o.mp4", PATH="/none"
    )
    assert list(tmp_path.iterdir()) == [picture]


def test_no_video_of_the_users_is_replaced(convoy, doubler, clip, tmp_path):
    (own := tmp_path / "own.mp4").write_bytes(clip.read_bytes())
    assert "--force" in convoy.refusal("predict", doubler, "--quiet", clip, "-o", own, status=2)
    assert "input" in convoy.refusal(
        "predict", doubler, "--quiet", own, "-o", tmp_path, "--force", status=2
    )
    assert own.read_bytes() == clip.read_bytes()


def test_a_stream_gives_what_files_give_and_answers_each_frame_at_once(
    convoy, doubler, tmp_path, device
):
    command = [convoy.program, "predict", doubler, "-", "--device", device]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for side in (20, 31):
            picture = save(blocks(side, side, 24), tmp_path / "a.ppm")
            process.stdin.write(picture.read_bytes().replace(b"P6\n", b"P6 # a camera\r\n", 1))
            process.stdin.flush()
            answer = process.stdout.read(len(f"P6\n48 {2 * side}\n255\n") + 3 * 48 * 2 * side)
            convoy.text("predict", doubler, picture, "-o", tmp_path / "b.png", "--device", device)
            assert_array_equal(frames_in(answer)[0], load(tmp_path / "b.png"))
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("stream", "said"),
    [
        (b"", "has no frames"),
        (
            b"P6 2 2 255 " + bytes(12) + b"P6 2 2 255 " + bytes(11),
            "frame 1 of standard input: it is cut short",
        ),
        (b"P6 99999999 99999999 255 ", "frame 0"),
        (b"\x89PNG", "not a binary PPM"),
    ],
)
def test_a_bad_stream_is_named_and_leaves_no_file(convoy, doubler, tmp_path, stream, said):
    command = [convoy.program, "predict", doubler, "-", "-o", tmp_path / "o.mp4"]
    done = subprocess.run(command, input=stream, capture_output=True, check=False)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert said in done.stderr.decode()


def test_other_answers_are_a_row_for_each_frame(convoy, models, tmp_path):
    video = make_video(tmp_path / "a.mkv", "-c:v", "png", source=MOVING)
    for i, frame in enumerate(frames_of(video)):
        save(frame.astype(np.uint8), tmp_path / f"frames/{i}.png")
    model = models["classify"]
    rows, files = (convoy.rows("predict", model, tmp_path / name) for name in ("a.mkv", "frames"))
    assert [(row["frame"], row["time"]) for row in rows] == [(i, i / 25) for i in range(50)]
    assert_allclose(*([row["probabilities"] for row in each] for each in (rows, files)), rtol=1e-4)
    for _ in range(2):  # its own file may be replaced
        convoy.text("predict", model, video, "-o", tmp_path / "rows.csv")
    with open(tmp_path / "rows.csv") as file:
        assert [int(row["frame"]) for row in csv.DictReader(file)] == list(range(50))
    drawn = convoy.rows("predict", model, tmp_path / "frames", "--draw", tmp_path / "drawn.mp4")
    assert [row["input"] for row in drawn] == [row["input"] for row in files]
    convoy.text("predict", model, video, "--embed", "-o", tmp_path / "e.npy")
    assert len(np.load(tmp_path / "e.npy")) == 50


def test_a_stream_has_rows_too(convoy, models, tmp_path, device):
    files = [save(blocks(i), tmp_path / f"{i}.ppm") for i in range(3)]
    words = ("predict", models["classify"], "--device", device)
    printed = convoy.bytes(
        *words, "-", "--json", given=b"".join(file.read_bytes() for file in files)
    )
    for i, (line, row) in enumerate(
        zip(printed.splitlines(), convoy.rows(*words, *files), strict=True)
    ):
        assert json.loads(line)["frame"] == i
        assert_allclose(json.loads(line)["probabilities"], row["probabilities"], rtol=1e-4)


@pytest.mark.parametrize("task", ["classify", "segment", "detect"])
def test_drawings_are_a_video_of_the_same_size_with_the_sound(convoy, models, clip, tmp_path, task):
    output = tmp_path / ("masks.mkv" if task == "segment" else "rows.json")
    flags = ["--draw", tmp_path / "drawn", "-o", output] + ["--threshold", 0] * (task == "detect")
    convoy.text("predict", models[task], clip, *flags)
    drawn = tmp_path / "drawn/a.mp4"
    assert frames_of(drawn).shape == frames_of(clip).shape
    assert np.abs(frames_of(drawn) - frames_of(clip)).max() > 60
    assert_array_equal(sound_of(drawn), sound_of(clip))
    if task == "segment":
        assert_array_equal(
            frames_of(output), frames_in(convoy.bytes("predict", models[task], clip, "-o", "-"))
        )
    else:
        assert [json.loads(line)["frame"] for line in output.read_text().splitlines()] == list(
            range(18)
        )


def test_then_gives_what_files_between_would(convoy, models, doubler, tmp_path, device):
    data = write_blocks(tmp_path / "0", 4)
    (data / "1.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    flags = ("--skip-bad", "--device", device)
    for i, model in enumerate([models["translate"], doubler]):
        convoy.text("predict", model, tmp_path / str(i), "-o", tmp_path / str(i + 1), *flags)
    chain = ("predict", models["translate"], data, *flags, "--then", doubler)
    for row in convoy.rows(*chain, "-o", tmp_path / "both"):
        assert_array_equal(load(row["output"]), load(row["output"].replace("both", "2")))
    rows, files = (
        convoy.rows(*chain, models["classify"]),
        convoy.rows("predict", models["classify"], tmp_path / "2"),
    )
    assert [row["input"] for row in rows] == [str(data / f"{i}.png") for i in (0, 2, 3)]
    assert_allclose(*([row["probabilities"] for row in each] for each in (rows, files)), rtol=1e-4)
    assert "--then needs pictures" in convoy.refusal(
        "predict", models["classify"], data, "--then", doubler, status=2
    )


def noisy(seed, colour="gray"):
    return f"color={colour}:size=32x32:rate=10:duration=2,noise=alls=40:allf=t:all_seed={seed}"


def test_training_holds_out_a_stretch_of_one_video_and_whole_ones_of_many(convoy, tmp_path):
    for i in range(5):
        make_video(tmp_path / f"many/{i}.mp4", source=noisy(i))
    for data, held in [(tmp_path / "many/0.mp4", 2), (tmp_path / "many", 20)]:
        flags = ("-o", tmp_path / "m", "--report", tmp_path / "r.html", "--scale", 2, "--steps", 2)
        result = convoy.result("train", data, *flags)
        assert result["samples"] == held
        assert convoy.result("eval", tmp_path / "m", data)["psnr"] == result["psnr"]
        page = (tmp_path / "r.html").read_text()
        assert sum(f"{i}.mp4[" in page for i in range(5)) == 1


def test_a_grey_video_has_no_colours_to_learn(convoy, tmp_path):
    video = make_video(tmp_path / "a.mkv", "-pix_fmt", "gray", "-c:v", "ffv1", source=MOVING)
    assert "no colour" in convoy.refusal("train", video, "-o", tmp_path / "m", "--task", "colorize")


def test_folders_of_videos_give_parts_classes_and_pairs(convoy, tmp_path):
    for seed, (part, colour) in enumerate(
        (a, b) for a in ("train", "val") for b in ("red", "blue")
    ):
        make_video(tmp_path / f"classes/{part}/{colour}/a.mp4", source=noisy(seed, colour))
    result = convoy.result(
        "train", tmp_path / "classes", "-o", tmp_path / "m", "--model", "small", "--steps", 60
    )
    assert (result["task"], result["samples"], result["accuracy"]) == ("classify", 40, 1)

    target = make_video(tmp_path / "pairs/target/a.mkv", source=noisy(9))
    (tmp_path / "pairs/input").mkdir()
    ffmpeg("-i", target, "-vf", "scale=16:16", tmp_path / "pairs/input/a.mp4")
    assert (
        convoy.result("train", tmp_path / "pairs", "-o", tmp_path / "m", "--steps", 2)["task"]
        == "upscale"
    )
    make_video(target, source=BARS)
    assert "20 frames" in convoy.refusal("train", tmp_path / "pairs", "-o", tmp_path / "m")
