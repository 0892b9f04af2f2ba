"""File tests: each `RUN:` line is a command, and FileCheck holds its output to the `CHECK:` lines."""

import os

import lit.formats

config = globals()["config"]  # lit defines it
build = os.environ["TENET_BUILD"]
config.name = "files"
config.test_format = lit.formats.ShTest()
config.suffixes = [".tenet", ".rules"]
config.test_exec_root = os.path.join(build, "tests", "files")
tools = [os.path.join(build, "bin"), os.environ["LLVM_UTILITIES"], config.environment["PATH"]]
config.environment["PATH"] = os.pathsep.join(tools)

exactly = "%s --math exact --threads 2 --no-cache"
config.substitutions += [
    ("%kernels", f"tenet compile {exactly} --emit kernel-graph | FileCheck %s '--implicit-check-not=call('"),
    ("%compile", f"tenet compile {exactly}"),
    ("%agrees", f"tenet run {exactly} --random-inputs --check --validate"),
]
