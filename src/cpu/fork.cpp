#include "cpu/machine.hpp"

#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <string>

namespace convoy::detail::cpu {
namespace {

constinit pid_t loaded_in = 0;

// At loading, and not at first use: the threads may be those of another user of the same libgomp.
[[gnu::constructor]] void prepare_for_forks() {
  loaded_in = getpid();
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

/// By the flag PF_FORKNOEXEC, in the seventh field after the command's name.
bool was_forked(pid_t process) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string flags = "0";
  for (int field = 0; field < 7; ++field) fields >> flags;
  return (std::strtoul(flags.c_str(), nullptr, 10) & 0x40) != 0;
}

bool is_openmp_older_than_convoy() {
  const auto library_with = [](auto* function) {
    Dl_info info{};
    void* library = nullptr;
    dladdr1(reinterpret_cast<void*>(function), &info, &library, RTLD_DL_LINKMAP);
    return static_cast<const link_map*>(library);
  };
  const link_map* openmp = library_with(&omp_get_max_threads);
  const link_map* earlier = library_with(&prepare_for_forks);
  while (earlier && earlier != openmp) earlier = earlier->l_prev;
  return earlier != nullptr;
}

}  // namespace

bool may_have_lost_threads() {
  // libgomp keeps a team for each thread that asks, and only the forking thread lives on.
  static const bool is_late = is_openmp_older_than_convoy() && was_forked(loaded_in);
  return is_late && gettid() == getpid();
}

}  // namespace convoy::detail::cpu
