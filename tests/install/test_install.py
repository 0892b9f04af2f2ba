"""Each way of installing Tenet, tried outside the checkout: it must prove a rule file and run a model.

`./run test-install` makes dist/ first. The builds from git take HEAD.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMIT = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"], text=True).strip()
GIT_URL = f"git+file://{ROOT}@{COMMIT}"

# A user's machine: another compiler, and none of Tenet's dependencies.
MACHINE = """
[workspace]
channels = ["conda-forge"]
platforms = ["linux-64"]
[dependencies]
python = "3.11.*"
numpy = "*"
pip = "*"
cmake = "*"
make = "*"
gxx = "13.*"
"""
SCRIPT = """
import numpy, tenet
print(tenet.prove("mine.rules"))
print(tenet.run("model.onnx", {"x": numpy.float32([-1, 2])})["y"])
"""
SHOWN = ("proved: mine.back", "[0.0, 2.0]")


def output_of(*command, check=True, **options):
    ended = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert (ended.returncode == 0) == check, ended.stdout
    return ended.stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.rules").write_text("table mine for u8\nback: x + y - y => x\n")
    header = '<ir_version: 10, opset_import: ["": 18]>'
    onnx.save(
        onnx.parser.parse_model(header + "g (float[2] x) => (float[2] y) { y = Relu(x) }"), "model.onnx"
    )
    np.save("x.npy", np.float32([-1, 2]))
    shutil.copytree(Path(__file__).with_name("consumer"), "consumer")
    return tmp_path


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    place = tmp_path_factory.mktemp("machine")
    (place / "pixi.toml").write_text(MACHINE)
    output_of(os.environ["PIXI"], "install", "--manifest-path", place / "pixi.toml")
    return place / ".pixi/envs/default"


@pytest.fixture
def away(folder, machine):
    """Runs a command on the user's machine, in a mount namespace where the checkout is an empty folder."""
    hide = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none "$0" && exec "$@"',
        ROOT,
    ]
    environment = {"HOME": str(folder), "PATH": f"{machine}/bin:/usr/bin:/bin"}
    assert output_of(*hide, "ls", ROOT, env=environment) == ""
    return lambda *command: output_of(*hide, *command, env=environment)


def try_command(run, tenet):
    assert SHOWN[0] in run(tenet, "prove", "mine.rules")
    assert SHOWN[1] in run(tenet, "run", "model.onnx", "--input", "x=x.npy")
    assert SHOWN[1] in run(tenet, "run", "model.onnx", "--input", "x=x.npy", "--backend", "ptx", "--simulate")
    viewed = run(tenet, "view", "model.onnx")
    assert "trace.html: 1 kernel" in viewed and "shown as text" not in viewed, viewed


def try_consumer(run, *definitions):
    run("cmake", "-S", "consumer", "-B", "built", *definitions)
    run("cmake", "--build", "built", "--target", "consumer", "--parallel", str(os.cpu_count()))
    printed = run("built/consumer", "mine.rules", "model.onnx")
    assert all(text in printed for text in SHOWN), printed


def try_package(run):
    printed = run("venv/bin/python", "-c", SCRIPT)
    assert all(text in printed for text in SHOWN), printed
    try_command(run, "venv/bin/tenet")


def test_archive(away):
    (path,) = ROOT.glob("dist/tenet-*-linux-x86_64.tar.gz")
    with tarfile.open(path) as archive:
        archive.extractall(filter="data")
    prefix = Path(path.name.removesuffix(".tar.gz")).rename("moved here").resolve()
    try_command(away, prefix / "bin/tenet")
    try_consumer(away, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_wheel(away):
    (path,) = ROOT.glob("dist/tenet-*.whl")
    away("python", "-m", "venv", "--system-site-packages", "venv")
    away("venv/bin/python", "-m", "pip", "install", "--no-index", shutil.copy(path, "."))
    try_package(away)


def test_pip_names_all_that_a_build_lacks(folder, machine):
    environment = {name: value for name, value in os.environ.items() if str(ROOT) not in value}
    environment["PATH"] = f"{machine}/bin:/usr/bin:/bin"
    pip = ["python", "-m", "pip", "wheel", "--no-deps", GIT_URL]
    complaint = output_of(*pip, check=False, env=environment)
    assert "libz3" in complaint and "llvmdev" in complaint and "CMAKE_PREFIX_PATH" in complaint, complaint


def test_git_fetch_content(folder):
    # pip's build is optimised, so this one is not.
    unoptimised = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0"]
    try_consumer(output_of, f"-DTENET_GIT_URL=file://{ROOT}", f"-DTENET_GIT_TAG={COMMIT}", *unoptimised)


def test_git_pip(folder):
    output_of(sys.executable, "-m", "venv", "--system-site-packages", "venv")
    output_of("venv/bin/python", "-m", "pip", "install", GIT_URL)
    try_package(output_of)
