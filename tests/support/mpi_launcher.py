"""Runs `convoy train` under mpirun."""

import json
import os
import subprocess

# Open MPI would refuse root, and more ranks than cores. It also leaks.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "ASAN_OPTIONS": "detect_leaks=0",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
}


class Launcher:
    """Starts a rank for each list of arguments."""

    def __init__(self, program):
        self.program = program

    def start(self, *of_ranks, options=()):
        command = ["mpirun", *options]
        for rank, arguments in enumerate(of_ranks):
            # NCCL lets ranks share a GPU only if it takes them for separate machines.
            command += ["-np", "1", "env", f"NCCL_HOSTID={rank}", self.program, "train"]
            command += [*map(str, arguments), ":"]
        return subprocess.Popen(
            command[:-1],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | MPI_ENVIRONMENT,
        )

    def run(self, *of_ranks, options=()):
        with self.start(*of_ranks, options=options) as job:
            try:
                printed, said = job.communicate(timeout=300)
            finally:
                job.terminate()
        return job.returncode, printed, said

    def result(self, ranks, *arguments):
        status, printed, said = self.run(*[(*arguments, "--json")] * ranks)
        assert status == 0, said
        (line,) = printed.splitlines()
        return json.loads(line)

    def refusal(self, *of_ranks):
        status, printed, said = self.run(*of_ranks)
        assert (status != 0, printed) == (True, "")
        return next(line for line in said.splitlines() if line.startswith("convoy: "))
