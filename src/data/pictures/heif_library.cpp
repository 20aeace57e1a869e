#include "data/pictures/heif_library.hpp"

#include "base/shared_library.hpp"

namespace convoy::detail {
namespace {

HeifLibrary load_libheif() {
  const SharedLibrary library(
      "libheif.so.1",
      "HEIC and AVIF need libheif 1.15 or later, which Debian and Ubuntu have as libheif1");
  HeifLibrary heif;
#define CONVOY_HEIF_FIND(name) library.find(heif.name, "heif_" #name);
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
