"""Short videos, made and read with ffmpeg."""

import json
import subprocess

import numpy as np
from programs import run

BARS = "smptebars=size=96x64:rate=30000/1001:duration=0.6"
TONE = ("-f", "lavfi", "-i", "sine=frequency=440:duration=0.6")


def ffmpeg(*words):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, words)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def make_video(path, *words, source=BARS):
    path.parent.mkdir(parents=True, exist_ok=True)
    ffmpeg("-f", "lavfi", "-i", source, *words, f"file:{path}")
    return path


def probe(path, entries, streams="v"):
    words = ("-select_streams", streams, "-show_entries", entries, "-of", "json", f"file:{path}")
    return json.loads(run("ffprobe", "-v", "error", *words))[entries.split("=")[0] + "s"]


def times_of(path, streams="v"):
    return [float(frame["pts_time"]) for frame in probe(path, "frame=pts_time", streams)]


def ppm_of(path):
    exact = ("-sws_flags", "accurate_rnd+full_chroma_int", "-fps_mode", "passthrough")
    return ffmpeg(
        "-i", f"file:{path}", *exact, "-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe", "-"
    )


def frames_in(stream):
    """Of PPM frames of one size."""
    header = stream[: stream.index(b"255\n") + 4]
    width, height = map(int, header.split()[1:3])
    frames = np.frombuffer(stream, np.uint8).reshape(-1, len(header) + 3 * width * height)
    return frames[:, len(header) :].reshape(-1, height, width, 3).astype(int)


def frames_of(path):
    return frames_in(ppm_of(path))


def sound_of(path):
    return np.frombuffer(ffmpeg("-i", f"file:{path}", "-vn", "-f", "s16le", "-"), np.int16)
