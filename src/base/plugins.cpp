#include "base/plugins.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace convoy::detail {
namespace {

std::filesystem::path plugin_path(std::string_view feature) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&plugin_path), &library);
  return std::filesystem::path(library.dli_fname)
      .replace_filename(fmt::format("libconvoy_{}.so", lower_case(feature)));
}

}  // namespace

void require_plugin(std::string_view feature) {
  if (!std::filesystem::exists(plugin_path(feature)))
    fail("this build of Convoy has no {} support", feature);
}

void* load_plugin(std::string_view feature, const char* entry_point, Symbols symbols) {
  require_plugin(feature);
  const std::filesystem::path path = plugin_path(feature);
  void* plugin = dlopen(path.c_str(), RTLD_LAZY | (symbols == Symbols::shared ? RTLD_GLOBAL : 0));
  if (!plugin) fail("{}", dlerror());
  void* address = dlsym(plugin, entry_point);
  if (!address) fail("{} belongs to another version of Convoy", path.string());
  return address;
}

}  // namespace convoy::detail
