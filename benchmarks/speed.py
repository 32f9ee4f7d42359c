"""Runs all benchmarks of speed, one after another. Each module also runs alone, with options."""

import argparse
import subprocess
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loggopsim", metavar="FOLDER", help="with LogGOPSim and txt2bin")
    parser.add_argument("--booksim", metavar="PROGRAM")
    options = parser.parse_args()
    modules = {
        "replay_peers": [f"--loggopsim={options.loggopsim}"] if options.loggopsim else [],
        "packet_speed": [f"--booksim={options.booksim}"] if options.booksim else [],
        **{
            name: [] for name in ("events", "reuse", "start", "presets", "shards", "scale", "astra")
        },
    }
    for name, arguments in modules.items():
        print(f"\n# {name}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
