"""Windows' own Python under Wine, in build/windows, with this checkout installed in it.

python test/support/wine.py --install
python test/support/wine.py unspool check examples/scorer.onnxtxt
python test/support/wine.py python -m pytest test/compiler/api
"""

import os
import platform
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / "build" / "windows"
PYTHON = HOME / "python"
INSTALLED = HOME / "installed"
FAILURE = HOME / "failure"
WHEELS = HOME / "wheels"
VERSION = "3.11"
# pip reads a wheel's conditions as those of Linux, so it would miss pytest's need of colorama.
TEST_TOOLS = ["colorama", "filecheck", "lit", "onnxruntime", "pytest", "setuptools"]
# Later wheels need bcryptprimitives.dll, which Windows has and Wine 8 lacks.
FOR_WINE = ["safetensors<0.4.3"]


def obstacle():
    """Why that Python cannot be installed here, if it cannot."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return "the tests under Wine are for x86-64 Linux"
    missing = [program for program in ("wine", "micromamba") if not shutil.which(program)]
    return f"{missing[0]} is not installed" if missing else None


def reason_to_skip():
    if INSTALLED.exists():
        return None
    if FAILURE.exists():
        return FAILURE.read_text()
    return obstacle() or "Windows' Python is not installed: run `make build/windows/installed`"


def windows_path(path):
    """Wine's drive Z is the root."""
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def environment(**more):
    # What is set for Linux's Python would mislead the other.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
    return inherited | {
        "WINEPREFIX": str(HOME / "prefix"),
        "WINEDEBUG": "-all",
        # Wine's own C library lacks functions that NumPy calls. Nothing here needs .NET or a browser.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",
        "WINEPATH": ";".join(windows_path(PYTHON / folder) for folder in ("", "Scripts", "Library/bin")),
        "PYTHONPYCACHEPREFIX": windows_path(HOME / "bytecode"),
        "LC_ALL": "C.UTF-8",  # Wine reads the names of files in this encoding. Its pipes stay in code page 1252.
        **more,
    }


def start(*command, variables=None, **options):
    """Its streams are pipes. Under Wine 8, Python does not start if one of them is a file of Linux's."""
    settings = environment(**variables or {})
    # The first program starts Wine's services, which would inherit its pipes and hold them open.
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run(["wine", "cmd", "/c", "exit"], env=settings, **quiet)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(["wine", *map(str, command)], env=settings, **pipes | options)


def output(*command, given=b"", **options):
    """What a program prints. It must succeed."""
    with start(*command, **options) as process:
        printed, complaints = process.communicate(given)
    said = (printed + complaints).decode(errors="replace")
    assert process.returncode == 0, f"{command[0]} ended with {process.returncode}:\n{said}"
    return printed


def relay(*command):
    with start(*command, stderr=subprocess.STDOUT) as process:
        process.stdin.close()
        while printed := process.stdout.read1():
            os.write(1, printed)
    return process.returncode


def download():
    create = ["micromamba", "create", "-qy", "-p", PYTHON, "--platform", "win-64", "-c", "conda-forge"]
    subprocess.run([*create, f"python={VERSION}"], check=True)
    shutil.rmtree(PYTHON / "lib")  # It has only pip, in Linux's place for it, and Windows would take it for `Lib`.

    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for_windows = ["--platform", "win_amd64", "--python-version", VERSION, "--only-binary", ":all:"]
    pip = [sys.executable, "-m", "pip", "download", "-q", "-d", WHEELS, *for_windows]
    subprocess.run([*pip, *needed, *TEST_TOOLS, *FOR_WINE, "pip"], check=True)


def install():
    """What cannot be had here is a reason to skip. A checkout that does not install there is an error."""
    shutil.rmtree(HOME, ignore_errors=True)
    HOME.mkdir(parents=True)
    try:
        download()
    except subprocess.CalledProcessError:
        FAILURE.write_text("Windows' Python, or one of its wheels, could not be downloaded")
        return
    output("winecfg", "-v", "win10")
    # Windows' own pip makes the .exe files of the commands.
    pip = ["python", windows_path(next(WHEELS.glob("pip-*.whl")) / "pip"), "install", "-q", "--no-compile"]
    pip += ["--no-index", "--find-links", windows_path(WHEELS)]
    output(*pip, *TEST_TOOLS, "-e", windows_path(ROOT))
    shutil.rmtree(WHEELS)
    INSTALLED.touch()


if __name__ == "__main__":
    if sys.argv[1:] != ["--install"]:
        sys.exit(reason_to_skip() or relay(*sys.argv[1:]))
    if not obstacle():
        install()
    if reason := reason_to_skip():
        print(f"The tests on Windows will be skipped: {reason}.")
