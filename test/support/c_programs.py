"""Compiling models ahead of time, and running them from C."""

import shutil
import subprocess

import onnx
import pytest

from unspool.tools.main import main

HOST = {"flags": [], "cc": ["cc"], "runner": []}
ARM = {
    "flags": ["--target", "aarch64-linux-gnu"],
    "cc": ["aarch64-linux-gnu-gcc", "-static"],
    "runner": ["qemu-aarch64"],
}


def needs(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"{missing[0]} is not installed")


def emit(source, output, *flags):
    if isinstance(source, onnx.ModelProto):
        onnx.save(source, output.with_suffix(".onnx"))
        source = output.with_suffix(".onnx")
    assert main(["compile", str(source), "-o", str(output), *flags]) == 0
    return output


def run_c(toolchain, folder, *files):
    needs(toolchain["cc"][0], *toolchain["runner"][:1])
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{folder}"]
    subprocess.run([*toolchain["cc"], *strict, *files, "-lm", "-lpthread", "-o", folder / "program"], check=True)
    return subprocess.check_output([*toolchain["runner"], folder / "program"], timeout=60)
