"""Damages a trace in seeded ways, and opens and replays each result.

Usage: python tests/mutation.py FOLDER ROUNDS SEED. It changes the files in place. A crash or a
hang ends the process, whose last line of output names the round.
"""

import faulthandler
import random
import sys
from pathlib import Path

import foretrace
from foretrace.replay import _native

SUFFIXES = {".otf2", ".def", ".evt", ".bin", ".txt", ".meta"}
HANG_S = 30


def mutate(data, draw):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 1, 2, 8])):
        at = draw.randrange(len(data))
        length = min(draw.choice([1, 1, 1, 2, 4, 8, 64]), len(data) - at)
        other = draw.randrange(len(data) - length + 1)
        replacements = [
            bytes([data[at] ^ 1 << draw.randrange(8)]) + data[at + 1 : at + length],
            bytes([(data[at] + draw.choice([1, -1])) % 256]) + data[at + 1 : at + length],
            draw.randbytes(length),
            bytes([draw.choice([0, 0x7F, 0xFF, ord("9")])]) * length,
            data[other : other + length],
            data[at : at + length] * draw.choice([0, 2] if length < len(data) else [2]),
        ]
        data[at : at + length] = draw.choice(replacements)
    return data


def main(folder, rounds, seed):
    files = sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES)
    machine = foretrace.load_machine("tinis", ["node.ranks=2"])
    print(_native.__file__)
    replayed = 0
    for number in range(rounds):
        draw = random.Random(f"{seed} {number}")
        path = draw.choice(files)
        whole = path.read_bytes()
        print(number, path.name, flush=True)
        faulthandler.dump_traceback_later(HANG_S, exit=True)
        path.write_bytes(mutate(whole, draw))
        try:
            trace = foretrace.open_trace(folder, window=draw.choice([None, None, (1e-6, None)]))
            foretrace.predict(trace, machine)
            replayed += 1
        except foretrace.ForetraceError:
            pass
        path.write_bytes(whole)
    print("replayed", replayed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
