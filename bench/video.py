"""Times a model that makes pictures on generated video: video.py CONVOY MODEL DEVICE [FRAMES]

The frames are 960x540. They first go through as a PPM stream, from pipe to pipe. Where there is
ffmpeg, a video of them then goes through Convoy, and through ffmpeg alone with a plain enlargement.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HEIGHT, WIDTH = 540, 960


def seconds_of(*words: object) -> float:
    start = time.perf_counter()
    subprocess.run([*map(str, words)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def write_stream(path: Path, frames: int) -> None:
    blocks = np.random.default_rng(0).integers(0, 256, (HEIGHT // 12, WIDTH // 12, 3), np.uint8)
    picture = blocks.repeat(12, 0).repeat(12, 1)
    with path.open("wb") as file:
        for frame in range(frames):
            file.write(
                f"P6\n{WIDTH} {HEIGHT}\n255\n".encode() + np.roll(picture, frame, 1).tobytes()
            )


def main(convoy: str, model: str, device: str, frames: str = "1000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        stream, video, result = (Path(folder, name) for name in ("a.ppm", "a.mp4", "b.mp4"))
        write_stream(stream, int(frames))
        predict = (convoy, "predict", model, "--device", device, "--quiet")
        times = {
            "piped_s": seconds_of("sh", "-c", 'cat "$0" | "$@" - | cat', stream, *predict),
            "network_s": seconds_of("sh", "-c", '"$@" - < "$0"', stream, *predict),
        }
        if shutil.which("ffmpeg"):
            ffmpeg = ("ffmpeg", "-v", "error", "-y")
            seconds_of(*ffmpeg, "-f", "ppm_pipe", "-i", stream, "-pix_fmt", "yuv420p", video)
            times["video_s"] = seconds_of(*predict, video, "-o", result)
            plain = ("-vf", "scale=2*iw:2*ih", "-preset", "veryfast", "-crf", 16, "-bf", 0)
            times["ffmpeg_s"] = seconds_of(*ffmpeg, "-i", video, *plain, result)
        print(json.dumps({"frames": int(frames)} | times))


if __name__ == "__main__":
    main(*sys.argv[1:])
