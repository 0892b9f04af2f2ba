"""The archive and the wheel must carry the licence texts of all that they bundle or compile in."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = ROOT / ".pixi/envs/default"
PRODUCT = ["support", "ir", "rules", "passes", "backends", "verify", "front", "fuzz", "api"]


@pytest.fixture(scope="module")
def owners():
    """The package of each file in the build's environment."""
    records = [json.loads(path.read_text()) for path in ENVIRONMENT.glob("conda-meta/*.json")]
    return {file: record["name"] for record in records for file in record["files"]}


@pytest.fixture(
    scope="module", params=[("tenet-*.tar.gz", "gztar"), ("tenet-*.whl", "zip")], ids=["archive", "wheel"]
)
def prefix(request, tmp_path_factory):
    pattern, kind = request.param
    (path,) = (path for path in (ROOT / "dist").glob(pattern) if "linux" in path.name)
    folder = tmp_path_factory.mktemp("unpacked")
    shutil.unpack_archive(path, folder, kind)
    (licences,) = folder.glob("*/licenses")
    return licences.parent


def texts_of(prefix, package):
    files = (prefix / "licenses" / package).rglob("*")
    return "".join(file.read_text(errors="replace") for file in files if file.is_file())


def unlicensed(prefix, packages):
    return {package for package in packages if not re.search("copyright", texts_of(prefix, package), re.I)}


def test_each_bundled_library_has_its_texts(prefix, owners):
    names = [path.name.replace("-tenet.so", ".so") for path in prefix.glob("lib/*.so*")]
    by_name = {Path(file).name: package for file, package in owners.items()}
    # A link may belong to another package than the library that it names.
    files = [(ENVIRONMENT / "lib" / name).resolve() for name in names if not name.startswith("libtenet")]
    packages = {by_name[file.name] for file in files}
    assert {"libllvm22", "libz3", "libzip"} <= packages
    assert not unlicensed(prefix, packages)


def test_each_included_header_has_its_texts(prefix, owners):
    found = subprocess.check_output(["git", "-C", ROOT, "grep", "-h", "^#include <", *PRODUCT], text=True)
    packages = {owners.get(f"include/{header}") for header in re.findall("<(.+?)>", found)} - {None}
    assert {"cli11", "nlohmann_json"} <= packages
    if any(prefix.glob("_native*.so")):
        packages.add("nanobind")
    assert not unlicensed(prefix, packages)


def test_the_gpl_comes_with_its_exception(prefix):
    texts = texts_of(prefix, "libstdcxx")
    assert "GCC RUNTIME LIBRARY EXCEPTION" in texts and "Version 3, 29 June 2007" in texts
