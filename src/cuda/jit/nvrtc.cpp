#include "cuda/jit/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/cache.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {
namespace {

struct Header {
  const char* name;
  const char* text;
};

/// The files that kernels include, as they were when this was built.
constexpr auto embedded = std::to_array<Header>({
#include "embedded_headers.inc"
});
constexpr std::array stood_in_for{"algorithm",   "bit",          "cmath",
                                  "cstdint",     "cstring",      "string_view",
                                  "type_traits", "graph/op.hpp", "graph/tensor_type.hpp"};

/// Null without the library. It is never unloaded.
void* nvrtc() {
  static void* const library =
      dlopen(fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000).c_str(), RTLD_LAZY);
  return library;
}

/// Says whether it succeeded. The arguments must have the parameters' very types.
template <class... Arguments>
bool call_nvrtc(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(nvrtc(), name));
  return function && function(arguments...) == 0;
}

/// NVRTC opens this library by its name alone, and so would not find it in a wheel's folders.
bool has_builtins() {
  int major = 0, minor = 0;
  return call_nvrtc("nvrtcVersion", &major, &minor) &&
         dlopen(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor).c_str(), RTLD_LAZY) !=
             nullptr;
}

std::string ask_nvrtc(void* program, const char* for_size, const char* for_bytes) {
  size_t size = 0;
  call_nvrtc(for_size, program, &size);
  std::string bytes(size, '\0');
  call_nvrtc(for_bytes, program, bytes.data());
  return bytes;
}

std::string run_nvrtc(const std::string& text, const std::vector<const char*>& options) {
  std::vector<const char*> names, texts;
  for (const Header& header : embedded) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  names.insert(names.end(), stood_in_for.begin(), stood_in_for.end());
  texts.resize(names.size(), R"(#include "cuda/jit/stand_ins.cuh")");
  void* program = nullptr;
  if (!call_nvrtc("nvrtcCreateProgram", &program, text.c_str(), "kernel.cu",
                  static_cast<int>(names.size()), texts.data(), names.data()))
    fail("NVRTC does not start");
  const bool is_compiled =
      call_nvrtc("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
  std::string result = is_compiled
                           ? ask_nvrtc(program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN")
                           : ask_nvrtc(program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
  call_nvrtc("nvrtcDestroyProgram", &program);
  if (!is_compiled) fail("NVRTC failed: {}", result.c_str());
  return result;
}

std::string hash_of(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(bytes));
}

/// A file holds its code's hash and then the code, so that a damaged one is compiled again.
std::optional<std::string> recall_code(const Path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string code = bytes.str().substr(std::min(hash_of("").size(), bytes.view().size()));
  return bytes.view().starts_with(hash_of(code)) ? std::optional(code) : std::nullopt;
}

void remember_code(const Path& file, const std::string& code) {
  std::error_code ignored;  // without a cache, the next run compiles too
  std::filesystem::create_directories(file.parent_path(), ignored);
  std::ofstream(file, std::ios::binary) << hash_of(code) << code;
}

}  // namespace

bool can_compile_for(int capability) {
  int count = 0;
  if (!nvrtc() || !has_builtins() || !call_nvrtc("nvrtcGetNumSupportedArchs", &count)) return false;
  std::vector<int> known(count);
  call_nvrtc("nvrtcGetSupportedArchs", known.data());
  return std::ranges::count(known, capability) > 0;
}

std::string compile(const KernelSource& source, int capability) {
  // Hopper's own matrix instructions need the suffix.
  const std::string target =
      fmt::format("--gpu-architecture=sm_{}{}", capability, capability == hopper ? "a" : "");
  std::vector options{target.c_str(), "--std=c++20", "--device-as-default-execution-space"};
  // Not --use_fast_math, whose powers of negative numbers are NaN.
  if (source.is_coarse)
    options.insert(options.end(),
                   {"--prec-div=false", "--prec-sqrt=false", "--ftz=true", "-DCONVOY_COARSE"});
  std::string key = fmt::format("{} {}\n{}", CUDART_VERSION, fmt::join(options, " "), source.text);
  for (const Header& header : embedded) key += header.text;
  const std::optional<Path> cache = cache_folder();
  const Path file = cache.value_or("") / "kernels" / hash_of(key);
  if (std::optional<std::string> code = cache ? recall_code(file) : std::nullopt) return *code;
  std::string code = run_nvrtc(source.text, options);
  if (cache) remember_code(file, code);
  return code;
}

}  // namespace convoy::detail::cuda
