"""The networks that the benchmarks time, and how a program is asked for its timings."""
import argparse
import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
FIELD = sorted(HERE.glob("field/*.lua"))
WORKLOADS = sorted(HERE.glob("workloads/*.lua"))

Command = Sequence[str | Path]


class Failed(SystemExit):
    """A program did not give its timings. Unless it is caught, it ends the benchmark with the reason."""


def network(word: str) -> Path:
    """A script, by its path or by its name in field/ or workloads/."""
    named = {script.stem: script for script in FIELD + WORKLOADS}
    if word not in named and not Path(word).is_file():
        raise argparse.ArgumentTypeError(f"'{word}' is neither a file nor one of {', '.join(named)}")
    return named.get(word, Path(word))


def measure(command: Command) -> Any:
    """The JSON on the last line that the command prints."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")} | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    if done.returncode:
        raise Failed(f"{' '.join(map(str, command))} failed: {done.stderr.strip()[-300:]}")
    return json.loads(done.stdout.splitlines()[-1])
