"""Times `foretrace --help` beside `python -c "import click"`, each as a whole process."""

import argparse
import sys

from benchmarks.kernels import FORETRACE, SAMPLES
from benchmarks.turns import take_turns

PEER = 'python -c "import click"'
MOTIF = ["--motif", "PingPong", "--ranks", "2", "-m", str(SAMPLES / "machines/ring.toml")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    rounds = parser.parse_args().rounds
    commands = {
        PEER: [sys.executable, "-c", "import click"],
        "foretrace --help": [FORETRACE, "--help"],
        "foretrace replay --motif PingPong": [FORETRACE, "replay", *MOTIF, "--json"],
    }
    runs = take_turns(commands, list(commands) * rounds)
    print("| command | ms | times the first | peak MB |\n| --- | ---: | ---: | ---: |")
    for name, own in runs.items():
        ratio = own.seconds / runs[PEER].seconds
        print(f"| `{name}` | {own.seconds * 1e3:.0f} | {ratio:.2f} | {own.peak_bytes / 1e6:.0f} |")


if __name__ == "__main__":
    main()
