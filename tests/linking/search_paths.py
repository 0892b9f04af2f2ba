"""No built program or library may look for its libraries in the current folder."""

import re
import subprocess
import sys
from pathlib import Path


def main():
    readelf, build = sys.argv[1:]
    files = [file for glob in ("bin/*", "lib/*.so*", "python/tenet/*.so") for file in Path(build).glob(glob)]
    assert any(file.name == "tenet" for file in files)
    for file in files:
        dynamic = subprocess.run(
            [readelf, "--dynamic", file], capture_output=True, text=True, check=True
        ).stdout
        for paths in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic):
            assert all(path.startswith(("/", "$ORIGIN")) for path in paths.split(":")), f"{file}: {paths}"


if __name__ == "__main__":
    main()
