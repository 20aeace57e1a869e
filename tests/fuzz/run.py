"""Fuzzes each parser: run.py FUZZ_BUILD SECONDS [TARGET...].

Inputs that reach new code stay in FUZZ_BUILD/corpus, and findings go to FUZZ_BUILD/findings.
"""

import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import SEEDS

LIMITS = ["-timeout=10", "-rss_limit_mb=3000", "-malloc_limit_mb=1200", "-max_len=30000"]


def fuzz(build, seconds, target):
    corpus, findings = build / "corpus" / target, build / "findings" / target
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS[target]():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    flags = [f"-max_total_time={seconds}", f"-artifact_prefix={findings}/", *LIMITS]
    done = subprocess.run(
        [build / "bin/convoy_fuzzer", corpus, *flags],
        env=os.environ | {"CONVOY_FUZZ_TARGET": target, "OMP_NUM_THREADS": "1"},
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        check=False,
    )
    report = [line for line in done.stderr.splitlines() if not re.match(r"#\d|INFO|\tNEW", line)]
    print(f"{target}:", *report[-1 if done.returncode == 0 else 0 :], sep="\n  ", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    build, seconds, targets = Path(sys.argv[1]), sys.argv[2], sys.argv[3:] or SEEDS
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(not all(list(pool.map(lambda name: fuzz(build, seconds, name), targets))))
