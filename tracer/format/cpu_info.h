// Parses the first CPU's entry in /proc/cpuinfo.
#pragma once

#include <array>
#include <istream>
#include <map>
#include <string>
#include <string_view>

namespace foretrace::host {

class CpuInfo {
 public:
  explicit CpuInfo(std::istream&& text) {
    // An empty line ends the first CPU's entry. Reading the entries of all CPUs is slow on a large
    // node.
    for (std::string line; std::getline(text, line) && !line.empty();) {
      const size_t colon = line.find(": ");
      if (colon == std::string::npos) continue;
      const std::string key = line.substr(0, colon);
      values_.emplace(key.substr(0, key.find_last_not_of(" \t") + 1), line.substr(colon + 2));
    }
  }

  // Returns the value of a key, or an empty string if the key is absent.
  std::string operator[](const std::string& key) const {
    const auto found = values_.find(key);
    return found != values_.end() ? found->second : "";
  }

  // Returns the processor's name. A calibration's fingerprint hashes this name, so the name for a
  // given processor must never change.
  [[nodiscard]] std::string processor() const {
    // On Arm, "model name" is absent or names only the architecture.
    if (values_.contains("CPU part")) return arm_core();
    if (values_.contains("model name")) return (*this)["model name"];
    return (*this)["cpu"];  // POWER
  }

  // Returns the value of node.cpu.model that is nearest to this processor, or "" if there is none.
  [[nodiscard]] std::string core() const {
    if (values_.contains("CPU part")) return "aarch64";
    const bool is_amd = (*this)["vendor_id"] == "AuthenticAMD";
    if (!is_amd && (*this)["vendor_id"] != "GenuineIntel") return "";
    for (const Generation& each : kGenerations) {
      if (each.is_amd == is_amd && has(each.flag)) return std::string(each.core);
    }
    return "";
  }

  // Returns the bytes of the widest vectors of an x86 processor, or else 0.
  [[nodiscard]] int vector_bytes() const {
    if (has("avx512f")) return 64;
    return has("avx") ? 32 : has("sse2") ? 16 : 0;
  }

 private:
  [[nodiscard]] bool has(std::string_view flag) const {
    return (' ' + (*this)["flags"] + ' ').find(' ' + std::string(flag) + ' ') != std::string::npos;
  }

  // Each core is the first of its maker's to have the flag. A newer core counts as the latest here.
  struct Generation {
    bool is_amd;
    std::string_view flag, core;
  };
  static constexpr auto kGenerations = std::to_array<Generation>({
      {true, "avx512f", "znver4"},
      {true, "vaes", "znver3"},
      {true, "clwb", "znver2"},
      {true, "clzero", "znver1"},
      {false, "avx512_fp16", "sapphirerapids"},
      {false, "avx_vnni", "alderlake"},
      {false, "avx512_vbmi2", "icelake-server"},
      {false, "avx512f", "skylake-avx512"},
      {false, "clflushopt", "skylake"},
      {false, "adx", "broadwell"},
      {false, "avx2", "haswell"},
      {false, "avx", "sandybridge"},
  });

  struct ArmCore {
    std::string_view implementer, part, name;
  };
  // The Arm cores found in servers, with their codes as in LLVM's lib/TargetParser/Host.cpp.
  static constexpr auto kArmCores = std::to_array<ArmCore>({
      {"0x41", "0xd08", "Arm Cortex-A72"},
      {"0x41", "0xd0c", "Arm Neoverse N1"},
      {"0x41", "0xd40", "Arm Neoverse V1"},
      {"0x41", "0xd49", "Arm Neoverse N2"},
      {"0x41", "0xd4f", "Arm Neoverse V2"},
      {"0x41", "0xd84", "Arm Neoverse V3"},
      {"0x41", "0xd8e", "Arm Neoverse N3"},
      {"0x43", "0x0af", "Cavium ThunderX2"},
      {"0x46", "0x001", "Fujitsu A64FX"},
      {"0x48", "0xd01", "HiSilicon TSV110"},
      {"0xc0", "0xac3", "AmpereOne"},
  });

  [[nodiscard]] std::string arm_core() const {
    const std::string implementer = (*this)["CPU implementer"];
    const std::string part = (*this)["CPU part"];
    for (const ArmCore& core : kArmCores) {
      if (core.implementer == implementer && core.part == part) return std::string(core.name);
    }
    return "Arm implementer " + implementer + ", part " + part;
  }

  std::map<std::string, std::string> values_;
};

}  // namespace foretrace::host
