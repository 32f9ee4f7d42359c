"""A processor is named from /proc/cpuinfo, in the form that each architecture's kernel writes."""

from tests import shell

NAMER = r"""
#include <cstdio>
#include <sstream>
#include "tracer/format/cpu_info.h"
int main(int count, char** texts) {
  for (int nth = 1; nth < count; ++nth)
    puts(foretrace::host::CpuInfo(std::istringstream(texts[nth])).processor().c_str());
}
"""
ARM = """processor\t: 0
BogoMIPS\t: 2000.00
Features\t: fp asimd evtstrm aes sve
CPU implementer\t: {}
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: {}
CPU revision\t: 0

"""
NAMES = {
    ARM.format("0x41", "0xd4f") + ARM.format("0x41", "0xd0c"): "Arm Neoverse V2",
    ARM.format("0x46", "0x001"): "Fujitsu A64FX",
    # The same part number as A64FX's.
    ARM.format("0x53", "0x001"): "Arm implementer 0x53, part 0x001",
    "model name\t: ARMv8 Processor rev 1 (v8l)\n" + ARM.format("0x41", "0xd0c"): "Arm Neoverse N1",
    "cpu family\t: 25\nmodel\t\t: 17\nmodel name\t: AMD EPYC 9654\n": "AMD EPYC 9654",
    "processor\t: 0\ncpu\t\t: POWER9, altivec supported\n": "POWER9, altivec supported",
    "": "",
}


def test_processors_are_named(tmp_path):
    (tmp_path / "namer.cpp").write_text(NAMER)
    shell.run("c++", "-std=c++20", f"-I{shell.ROOT}", "namer.cpp", "-o", "namer", cwd=tmp_path)
    assert shell.run(tmp_path / "namer", *NAMES).stdout.splitlines() == [*NAMES.values()]
