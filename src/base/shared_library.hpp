// A system library that is loaded when first needed, and never unloaded.
#pragma once

#include <dlfcn.h>

#include "base/errors.hpp"

namespace convoy::detail {

class SharedLibrary {
 public:
  /// `need` begins the message, if the file or one of its functions is missing.
  SharedLibrary(const char* file, std::string_view need)
      : need_(need), handle_(found(dlopen(file, RTLD_LAZY))) {}

  template <class Function>
  void find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(found(dlsym(handle_, name)));
  }

 private:
  void* found(void* address) const {
    if (!address) fail("{} ({})", need_, dlerror());
    return address;
  }

  std::string_view need_;
  void* handle_;
};

}  // namespace convoy::detail
