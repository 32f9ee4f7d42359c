// Describes the host that this process runs on, from Linux's /sys and /proc. A recording stores
// the description, and the `local` preset is made from it, so the two always agree.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/error.h"
#include "tracer/format/cpu_info.h"
#include "tracer/format/json_text.h"
#include "tracer/format/system_file.h"

namespace foretrace::host {

inline std::string cpu_file(const std::string& name) {
  std::string line;
  std::getline(system_file("/sys/devices/system/cpu/cpu0/" + name), line);
  return line;
}

// Reads a number such as "8", "32K" or "2M" from a sysfs file of CPU 0. Returns 0 if the file is
// absent.
inline uint64_t cpu_number(const std::string& name) {
  const std::string text = cpu_file(name);
  char* suffix = nullptr;
  const uint64_t value = std::strtoull(text.c_str(), &suffix, 10);
  if (*suffix == 'K') return value << 10;
  return *suffix == 'M' ? value << 20 : value;
}

// Returns the number of CPUs in a sysfs file's hexadecimal mask, or 1 if it has none.
inline int64_t cpus_in_mask(const std::string& name) {
  int64_t cpus = 0;
  for (const char digit : cpu_file(name)) {
    const size_t value = std::string_view("0123456789abcdef").find(digit);
    if (value != std::string_view::npos) cpus += std::popcount(value);
  }
  return std::max<int64_t>(cpus, 1);
}

inline CpuInfo cpuinfo() { return CpuInfo(system_file("/proc/cpuinfo")); }

// Returns the CPU's clock frequency, or 0 if it is unknown. The nominal frequency is preferred,
// because the current frequency varies.
inline uint64_t clock_hz() {
  for (const char* name : {"cpufreq/base_frequency", "cpufreq/cpuinfo_max_freq"}) {
    if (const uint64_t khz = cpu_number(name)) return khz * 1000;
  }
  return std::strtoull(cpuinfo()["cpu MHz"].c_str(), nullptr, 10) * 1'000'000;
}

// Returns this process's peak resident memory, or 0 if it is unknown.
inline uint64_t peak_resident_bytes() {
  constexpr std::string_view kKey = "VmHWM:";
  std::istringstream file = system_file("/proc/self/status");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kKey)) return std::strtoull(&line[kKey.size()], nullptr, 10) << 10;
  }
  return 0;
}

inline std::string name() {
  std::array<char, 256> text{};
  gethostname(text.data(), text.size() - 1);
  return text.data();
}

// Returns the host's description as a JSON object: name, processor, cores, clock_hz, the data
// caches from L1 outwards, core and vector_bytes.
inline std::string describe() {
  const int64_t threads_per_core = cpus_in_mask("topology/thread_siblings");
  const auto cores_of = [&](int64_t cpus) {
    return std::to_string(std::max<int64_t>(cpus / threads_per_core, 1));
  };
  const CpuInfo info = cpuinfo();
  std::string caches;
  for (int index = 0;; ++index) {
    const std::string folder = "cache/index" + std::to_string(index) + "/";
    const std::string type = cpu_file(folder + "type");
    if (type.empty()) break;
    if (type == "Instruction" || cpu_number(folder + "size") == 0) continue;
    const auto field = [&](const char* file) { return std::to_string(cpu_number(folder + file)); };
    json_append(caches,
                concat(R"({"level":)", field("level"), R"(,"size":)", field("size"), R"(,"ways":)",
                       field("ways_of_associativity"), R"(,"line":)", field("coherency_line_size"),
                       R"(,"shared_by":)", cores_of(cpus_in_mask(folder + "shared_cpu_map")), "}"));
  }
  return concat(R"({"name":)", json_string(name()), R"(,"processor":)",
                json_string(info.processor()), R"(,"cores":)",
                cores_of(sysconf(_SC_NPROCESSORS_ONLN)), R"(,"clock_hz":)",
                std::to_string(clock_hz()), R"(,"caches":[)", caches, R"(],"core":)",
                json_string(info.core()), R"(,"vector_bytes":)", info.vector_bytes(), "}");
}

}  // namespace foretrace::host
