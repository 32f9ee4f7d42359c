// Starts a process again under Valgrind, if its memory accesses are wanted and the pass has not
// instrumented it. Every process of the command loads the recorder, so this works in a job script
// and on any node. Launchers, shells and the system's utilities run as they are.
//
// FORETRACE_EMULATOR is the folder with the tool and the collector. FORETRACE_NAMED lists the
// programs that the command names. FORETRACE_SERIAL names a program without MPI for a timing run.
#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <sstream>
#include <vector>

#include "tracer/preload/loaded_object.h"
#include "tracer/runtime/emulator.h"
#include "tracer/runtime/process.h"

namespace foretrace::runtime {
namespace {

namespace files = std::filesystem;
using Strings = std::vector<std::string>;

// These programs only start others.
constexpr auto kStarters = std::to_array<const char*>(
    {"mpirun*", "mpiexec*", "orte*",   "prte*",   "prun",    "hydra_*",  "srun",
     "slurm*",  "sbatch",   "salloc",  "jsrun",   "aprun",   "pals*",    "flux*",
     "ssh",     "sh",       "bash",    "dash",    "zsh",     "ksh*",     "*csh",
     "fish",    "env",      "time",    "timeout", "taskset", "numactl",  "nice",
     "nohup",   "stdbuf",   "setarch", "xargs",   "make",    "likwid-*", "hwloc-bind"});

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Strings folders_or_files(const std::string& list) {
  Strings items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ':');) items.push_back(item);
  return items;
}

bool is_same_file(const files::path& one, const files::path& other) {
  std::error_code ignored;
  return files::equivalent(one, other, ignored);
}

// The libraries' constructors have run, but the executable's have not.
bool is_instrumented() {
  const auto holds_symbol = [](dl_phdr_info* program, size_t /*size*/, void* /*data*/) {
    const std::string_view symbol = hooks::kRegisterSymbol;
    for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* start = reinterpret_cast<const char*>(program->dlpi_addr + segment.p_vaddr);
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
          memmem(start, segment.p_filesz, symbol.data(), symbol.size()) != nullptr) {
        return 1;
      }
    }
    return -1;
  };
  return Process::started() != nullptr || dl_iterate_phdr(holds_symbol, nullptr) > 0;
}

bool may_be_the_program(const files::path& binary) {
  const std::string name = binary.filename();
  const auto matches = [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; };
  const bool links_mpi = dlsym(RTLD_NEXT, "PMPI_Init") != nullptr;
  dlerror();
  if (links_mpi) return true;
  if (std::ranges::any_of(kStarters, matches)) return false;
  const auto is_own_folder = [&](const char* folder) { return binary.parent_path() == folder; };
  const bool is_utility =
      std::ranges::any_of(std::array{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, is_own_folder);
  return !is_utility || matches("python*") ||
         std::ranges::any_of(folders_or_files(setting("FORETRACE_NAMED")),
                             [&](const std::string& named) { return is_same_file(named, binary); });
}

// Valgrind gives the program the name by which it finds it. Python finds its environment by that.
std::string name_to_run(const std::string& called, const files::path& binary) {
  Strings folders =
      called.find('/') == std::string::npos ? folders_or_files(setting("PATH")) : Strings{""};
  const auto found = std::ranges::find_if(folders, [&](const files::path& folder) {
    return access((folder / called).c_str(), X_OK) == 0;
  });
  const bool fits = found != folders.end() && is_same_file(files::path(*found) / called, binary);
  return fits ? called : binary.string();
}

std::vector<char*> c_strings(Strings& words) {
  std::vector<char*> made(words.size() + 1);
  std::ranges::transform(words, made.begin(), [](std::string& word) { return word.data(); });
  return made;
}

// The collector is a grandchild, so the program cannot wait for it. It gets no variables, so that
// the recorder is not loaded into it.
void start_collector(const std::string& folder, int socket, int ring) {
  Strings words{folder + "/collector", std::to_string(socket), std::to_string(ring),
                setting("FORETRACE_SAMPLED") == "1" ? "sampled" : "exact"};
  Strings variables{"LD_LIBRARY_PATH=" + setting("LD_LIBRARY_PATH")};
  const std::vector<char*> arguments = c_strings(words);
  const std::vector<char*> environment = c_strings(variables);
  const pid_t child = fork();
  if (child != 0) return static_cast<void>(waitpid(child, nullptr, 0));
  if (fork() == 0) {
    fcntl(socket, F_SETFD, 0);
    execve(arguments[0], arguments.data(), environment.data());
  }
  _exit(0);
}

uint64_t stack_bytes() {
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  return std::min<uint64_t>(stack.rlim_cur, uint64_t{4} << 30);
}

// Threads must sleep while they wait, or their spinning would be traced as work. The C library must
// copy with vector instructions, because Valgrind runs `rep movsb` byte by byte.
void keep_trace_clean() {
  setenv("OMP_WAIT_POLICY", "passive", 1);
  setenv("GOMP_SPINCOUNT", "0", 1);
  setenv("KMP_BLOCKTIME", "0", 1);
  setenv("OPENBLAS_THREAD_TIMEOUT", "4", 1);
  // This part of hwloc prints a complaint under Valgrind, and then switches itself off.
  setenv("HWLOC_COMPONENTS", "-x86", 0);
  const std::string own = setting("GLIBC_TUNABLES");
  const std::string ours =
      "glibc.cpu.x86_rep_movsb_threshold=0xffffffffffff:"
      "glibc.cpu.x86_rep_stosb_threshold=0xffffffffffff";
  setenv("GLIBC_TUNABLES", (own.empty() ? ours : own + ":" + ours).c_str(), 1);
}

void emulate(const std::string& folder, const files::path& binary, std::span<char*> arguments) {
  std::array<int, 2> ends{};
  const int ring = memfd_create("foretrace", 0);
  if (ring < 0 || ftruncate(ring, off_t{kRingChunks} * kChunkSpacing) != 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return;
  }
  start_collector(folder, ends[1], ring);
  fcntl(ends[0], F_SETFD, 0);
  const auto recorder = preload::LoadedObject::holding(&is_emulated);
  std::error_code ignored;
  files::create_directories(setting("FORETRACE_PARTS"), ignored);
  // In the name of its log, Valgrind gives % a meaning.
  std::string log;
  for (const char letter : setting("FORETRACE_PARTS")) log.append(letter == '%' ? 2 : 1, letter);
  Strings words{folder + "/tool",
                "--tool=foretrace",
                "--command-line-only=yes",
                "--quiet",
                "--sigill-diagnostics=yes",
                "--child-silent-after-fork=yes",
                "--vgdb=no",
                "--run-libc-freeres=no",
                "--run-cxx-freeres=no",
                "--fair-sched=try",
                concat("--log-file=", log, "/valgrind-%p.log"),
                concat("--main-stacksize=", stack_bytes()),
                concat("--socket=", ends[0]),
                concat("--ring=", ring),
                "--recorder=" + files::path(recorder ? recorder->path : "").filename().string(),
                "--",
                name_to_run(arguments[0], binary)};
  words.insert(words.end(), arguments.begin() + 1, arguments.end());
  keep_trace_clean();
  setenv("VALGRIND_LAUNCHER", words[0].c_str(), 1);
  setenv("VALGRIND_LIB", folder.c_str(), 1);
  execv(words[0].c_str(), c_strings(words).data());
  report_failure(concat("cannot start ", words[0]).c_str());
  for (const int descriptor : {ring, ends[0], ends[1]}) close(descriptor);
}

void start_or_emulate(std::span<char*> arguments) {
  std::error_code ignored;
  const files::path binary = files::read_symlink("/proc/self/exe", ignored);
  const std::string folder = setting("FORETRACE_EMULATOR");
  if (folder.empty()) {
    if (is_same_file(setting("FORETRACE_SERIAL"), binary)) Process::start();
  } else if (is_emulated) {
    if (Process* process = Process::start()) process->note_emulation(binary);
  } else if (may_be_the_program(binary) && (must_emulate() || !is_instrumented())) {
    emulate(folder, binary, arguments);
  }
}

// glibc passes the arguments of main to constructors.
[[gnu::constructor]] void start_uninstrumented(int count, char** arguments) {
  if (std::getenv("FORETRACE_EMULATOR") == nullptr && std::getenv("FORETRACE_SERIAL") == nullptr) {
    return;
  }
  const int program_errno = errno;
  is_emulated = ask_emulator(kAskPresence);
  if (count > 0) start_or_emulate({arguments, static_cast<size_t>(count)});
  errno = program_errno;
}

}  // namespace
}  // namespace foretrace::runtime
