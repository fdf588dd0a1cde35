"""The package as pip installs it, away from the checkout."""
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
USE = """
import nnc, sys
print(nnc.open(sys.argv[1]).run("predict", x=[[0.0] * 32])["output"].shape)
try:
    nnc.Trainer
except nnc.Error as error:
    print(error)
"""


def run(*command, folder, **environment):
    return subprocess.run(command, cwd=folder, env=OUTSIDE | environment, text=True, capture_output=True)


def test_a_wheel_from_git_runs_without_torch(tmp_path):
    """pip clones the repository, so this is the last commit."""
    for command in ([sys.executable, "-m", "venv", "venv"],
                    ["venv/bin/pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}"]):
        done = run(*command, folder=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
    run("venv/bin/pip", "install", *tmp_path.glob("nnc-*.whl"), folder=tmp_path).check_returncode()
    script = ROOT / "tests/bench/workloads/tiny.lua"
    assert run("venv/bin/python", "-c", USE, script, folder=tmp_path).stdout == (
        "(1, 8)\nnnc.Trainer needs PyTorch: pip install torch\n")
    run("venv/bin/nnc", "compile", script, "-o", "out", "--entries", "predict", folder=tmp_path).check_returncode()


def test_missing_system_packages_give_the_line_that_installs_them(tmp_path):
    done = run("cmake", "-P", ROOT / "frontend/python/requirements.cmake", folder=tmp_path, PKG_CONFIG_LIBDIR="absent")
    assert done.returncode and "sudo apt-get install liblua5.4-dev libjansson-dev" in done.stderr
