"""Damages an input in seeded ways, and opens and replays each result.

Usage: python -m tests.mutation KIND FOLDER ROUNDS SEED. It changes the files in place. A crash or a
hang ends the process, whose last line of output names the round. Its file stays damaged.
"""

import faulthandler
import math
import random
import re
import sys
from pathlib import Path

import foretrace
from foretrace.replay import Geometry, _native, count_misses
from tests.memory_files import packed, unpacked

HANG_S = 30
WORDS = [
    *("0", "-1", "1", "2", "7", "0.5", "1,5", "nan", "inf", "1e308", "1e-320", "²", "٣", "\0"),
    *(str(2**24), str(2**30), str(2**32), "256TiB", "10000s", "µs", "[", "]", "=", "-", "#", '"'),
    *("[MOTIF]", "[RANKS]", "[NID_LIST]", "[TRACE]", "[JOB_ID]", "-x", "-n", "shuffled=1"),
]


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


def mutate_words(data, draw):
    if draw.random() < 0.2:
        return mutate(data, draw)
    words = re.split(r"([\s=,]+)", data.decode())
    numbers = [at for at, word in enumerate(words) if re.search(r"^\W*\d", word)]
    for _ in range(draw.choice([1, 1, 2, 4])):
        at = draw.choice(draw.choice([numbers, numbers, range(len(words))]))
        words[at] = draw.choice(draw.choice([WORDS, WORDS, words]))
    return "".join(words).encode()


def mutate_section(data, draw):
    """zstd's checksum would refuse nearly all damage to the file as it is stored."""
    if draw.random() < 0.1:
        return mutate(data, draw)
    sections = unpacked(data)
    nth = draw.randrange(len(sections))
    sections[nth] = sections[nth][:1] + mutate(sections[nth][1:], draw)
    return packed(sections)


def check(result):
    assert 0 <= result.summary["predicted_s"] < math.inf


def use_trace(folder, draw):
    trace = foretrace.open_trace(folder, window=draw.choice([None, None, (1e-6, None)]))
    check(foretrace.predict(trace, foretrace.load_machine("tinis", ["node.ranks=2"])))


def use_memory(folder, draw):
    trace = foretrace.open_trace(folder)
    for name in trace.table_names:
        trace.table(name)
    count_misses(trace, Geometry.parse("32K:8:64"), draw.choice(["sdcm", "simulate"]))
    model, machine = draw.choice(["amm", "overlap"]), foretrace.load_machine("genoa")
    check(foretrace.predict(trace, machine, compute=model, with_range=False))


def use_workload(folder, draw):
    machine = foretrace.load_machine("tinis", ["node.ranks=2", "storage.nodes=[-1]"])
    workload = foretrace.open_workload(folder / "workload.txt").on(machine, 0)
    lines = [line for job in workload.entries for line in job.lines]
    counts = ("iterations", "nz", "angleblocks")
    # A billion steps are no fault, and no hang.
    if all(line.values.get(key, 0) <= 5000 for line in lines for key in counts):
        network = draw.choice(["analytic", "flow"])
        check(foretrace.predict(workload, machine, network=network, with_range=False))


# The files' endings, how they are damaged, and what is then done with them.
KINDS = {
    "trace": ({".otf2", ".def", ".evt", ".bin", ".txt", ".meta"}, mutate, use_trace),
    "memory": ({".ftm"}, mutate_section, use_memory),
    "workload": ({".txt"}, mutate_words, use_workload),
}


def main(kind, folder, rounds, seed):
    suffixes, damage, use = KINDS[kind]
    files = sorted(path for path in folder.rglob("*") if path.suffix in suffixes)
    print(_native.__file__)
    replayed = 0
    for number in range(rounds):
        draw = random.Random(f"{seed} {number}")
        path = draw.choice(files)
        whole = path.read_bytes()
        print(number, path.name, flush=True)
        faulthandler.dump_traceback_later(HANG_S, exit=True)
        path.write_bytes(damage(whole, draw))
        try:
            use(folder, draw)
            replayed += 1
        except foretrace.ForetraceError:
            pass
        path.write_bytes(whole)
    print("replayed", replayed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
