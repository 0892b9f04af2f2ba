"""Runs `ranks` under mpiexec. A job must give every rank the results, or else end with an error."""

import os
import subprocess
import sys

COMPLAINTS = {
    "returns": "rank 1 has left the cluster",
    "throws": "rank 1 gives up",
    "differs": "not running the same program",
    "has_another_constant": "ranks 0 and 1 hold different constants",
    "has_another_input": "but hold different values in it",
    "overreaches": "uses device 3, but there are only 3 processes",
    "exits": "rank 1 has left the cluster",
    "dies": "",
    "stalls": "has waited 2 s for rank",
}


def job(ranks, *arguments):
    mpiexec, program = sys.argv[1:]
    command = [mpiexec, "-n", str(ranks), program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def main():
    for ranks, *arguments in ([1], [2, "lingers"], [3]):
        ended = job(ranks, *arguments)
        assert ended.returncode == 0 and ended.stdout.count("is right") == ranks, ended
    for mishap, complaint in COMPLAINTS.items():
        ended = job(3, mishap)
        assert ended.returncode != 0 and complaint in ended.stderr and "is right" not in ended.stdout, ended
    for variable, complaint in (
        ("OMPI_COMM_WORLD_SIZE", "Open MPI's launcher"),
        ("PMI_SIZE", "started 2 processes"),
    ):
        environment = {**os.environ, variable: "2"}
        ended = subprocess.run(sys.argv[2], env=environment, capture_output=True, text=True, check=False)
        assert ended.returncode == 1 and complaint in ended.stderr, ended


if __name__ == "__main__":
    main()
