"""Runs `ranks` under mpiexec. A job must give every rank the results, or else end with an error."""

import subprocess
import sys

COMPLAINTS = {
    "returns": "rank 1 has left the cluster",
    "throws": "rank 1 gives up",
    "differs": "not running the same program",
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


if __name__ == "__main__":
    main()
