"""Makes an archive and a wheel from a build.

Each carries the libraries that it needs, apart from glibc's, and the licence texts of those and of the code
that is compiled in. The texts come from the installed packages.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

# By component, the packages whose headers or sources are compiled in. `ldd` finds the others.
COMPILED_IN = {
    "runtime": {"cli11", "llvmdev", "mpich", "nlohmann_json", "zlib"},
    "python": {"nanobind", "python"},
    "development": set(),
}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def binaries_in(root: Path) -> list[Path]:
    found = [*root.glob("bin/*"), *root.glob("lib/*.so*"), *root.glob("*.so")]
    return [path for path in found if not path.is_symlink()]


def install(build: Path, root: Path, components: list[str], environment: Path) -> None:
    """With every library that it takes from the build's environment."""
    for component in components:
        output_of("cmake", "--install", build, "--prefix", root, "--component", component)
    listed = output_of("ldd", *binaries_in(root))
    if missing := re.findall(r"(\S+) => not found", listed):
        sys.exit(f"error: the installed files cannot find {', '.join(sorted(set(missing)))}")
    needed = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/\S+)", listed)}
    carried = {name: path for name, path in needed.items() if path.is_relative_to(environment)}
    for name, path in carried.items():
        shutil.copy(path, root / "lib" / name)
    output_of("strip", "--strip-unneeded", *binaries_in(root))
    for path in binaries_in(root):
        # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH.
        folder = "$ORIGIN/lib" if path.parent == root else "$ORIGIN/../lib"
        output_of("patchelf", "--force-rpath", "--set-rpath", folder, path)
    compiled_in = {name for component in components for name in COMPILED_IN[component]}
    add_licences(root, set(carried.values()), compiled_in, environment)


def add_licences(root: Path, libraries: set[Path], compiled_in: set[str], environment: Path) -> None:
    """Writes licenses/PACKAGE/ for each package that gave a library or is compiled in, and lists them."""
    records = (json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json")))
    packages = {record["name"]: record for record in records}
    lines = ["Tenet carries or compiles in conda-forge's builds of these packages. See licenses/.\n"]
    for name, package in packages.items():
        if name not in compiled_in and not any(environment / file in libraries for file in package["files"]):
            continue
        lines.append(f"{name} {package['version']}: {package['license']}")
        folder = root / "licenses" / name
        unpacked = Path(package["extracted_package_dir"])
        for texts in (unpacked / "info/licenses", unpacked / "share/licenses"):
            if texts.is_dir():
                shutil.copytree(texts, folder, dirs_exist_ok=True)
        if not folder.exists():
            sys.exit(
                f"error: {unpacked} has no licence text. If pixi's cache was cleaned, run `pixi reinstall`"
            )
        if "GCC-exception" in package["license"]:
            # GCC's packages hold the exception, but not the GPL that it amends.
            linker = Path(packages["ld_impl_linux-64"]["extracted_package_dir"])
            shutil.copy(linker / "info/licenses/COPYING3", folder)
    (root / "lib/CARRIED.txt").write_text("\n".join(lines) + "\n")


def rename_libraries(root: Path) -> None:
    """A Python process may hold other versions under the same names, and the loader would take those."""
    names = {
        path.name: path.name.replace(".so", "-tenet.so", 1)
        for path in root.glob("lib/*.so*")
        if not path.name.startswith("libtenet")
    }
    for path in binaries_in(root):
        needed = set(output_of("patchelf", "--print-needed", path).split())
        edits = [word for name in needed & names.keys() for word in ("--replace-needed", name, names[name])]
        if path.name in names:
            edits += ["--set-soname", names[path.name]]
        if edits:
            output_of("patchelf", *edits, path)
        path.rename(path.with_name(names.get(path.name, path.name)))


def keep_symbols_private(path: Path) -> None:
    """The loader merges GNU's unique symbols across a process, whatever their libraries are called.

    Two copies of libstdc++ would then mix up their locale facets, so each such symbol becomes a weak one.
    """
    entry_bytes, info_byte, unique, weak = 24, 4, 10, 2
    sections = output_of("readelf", "--wide", "--section-headers", path)
    ((start, size),) = re.findall(r"DYNSYM +\w+ (\w+) (\w+)", sections)
    data = bytearray(path.read_bytes())
    for at in range(int(start, 16) + info_byte, int(start, 16) + int(size, 16), entry_bytes):
        if data[at] >> 4 == unique:
            data[at] = weak << 4 | data[at] & 0xF
    path.write_bytes(data)


def platform_of(root: Path) -> str:
    """By the newest version of glibc that any symbol needs."""
    versions = re.findall(r"GLIBC_2\.(\d+)", output_of("objdump", "--private-headers", *binaries_in(root)))
    return f"manylinux_2_{max(map(int, versions))}_x86_64"


def make_wheel(build: Path, environment: Path, scratch: Path, dist: Path) -> str:
    """Gives the version."""
    root = scratch / "wheel"
    root.mkdir()
    install(build, root / "tenet", ["runtime", "python"], environment)
    rename_libraries(root / "tenet")
    for path in binaries_in(root / "tenet"):
        keep_symbols_private(path)
    metadata: Path = root / prepare_metadata_for_build_wheel(str(root))
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    tag = f"{python}-{python}-{platform_of(root / 'tenet')}"
    (metadata / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: tenet\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    output_of(sys.executable, "-m", "wheel", "pack", root, "--dest-dir", dist)
    return metadata.stem.partition("-")[2]


def make_archive(build: Path, environment: Path, scratch: Path, archive: Path) -> None:
    root = scratch / archive.name.removesuffix(".tar.gz")
    install(build, root, ["runtime", "development"], environment)
    with tarfile.open(archive, "w:gz", compresslevel=6) as file:
        file.add(root, root.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("environment", type=Path, help="the prefix that holds the build's dependencies")
    parser.add_argument("dist", type=Path)
    arguments = parser.parse_args()
    build, environment, dist = arguments.build, arguments.environment.resolve(), arguments.dist
    dist.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        version = make_wheel(build, environment, Path(scratch), dist)
        make_archive(build, environment, Path(scratch), dist / f"tenet-{version}-linux-x86_64.tar.gz")
    for path in sorted(dist.glob(f"tenet-{version}-*")):
        print(f"{path}: {path.stat().st_size / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
