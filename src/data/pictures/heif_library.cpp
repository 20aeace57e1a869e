#include "data/pictures/heif_library.hpp"

#include <dlfcn.h>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

[[noreturn]] void refuse_without_libheif() {
  fail("HEIC and AVIF need libheif 1.15 or later, which Debian and Ubuntu have as libheif1 ({})",
       dlerror());
}

HeifLibrary load_libheif() {
  void* file = dlopen("libheif.so.1", RTLD_LAZY);
  if (!file) refuse_without_libheif();
  HeifLibrary heif;
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(file, name));
    if (!function) refuse_without_libheif();
  };
#define CONVOY_HEIF_FIND(name) find(heif.name, "heif_" #name);
  CONVOY_HEIF_FUNCTIONS(CONVOY_HEIF_FIND)
#undef CONVOY_HEIF_FIND
  // This loads the plug-ins. One that fails matters only if a file needs it, and is reported then.
  heif.init(nullptr);
  return heif;
}

}  // namespace

const HeifLibrary& HeifLibrary::get() {
  static const HeifLibrary heif = load_libheif();
  return heif;
}

}  // namespace convoy::detail
