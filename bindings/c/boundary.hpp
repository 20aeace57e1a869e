// What every function of the C API does at its edge.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>

#include "base/errors.hpp"
#include "convoy/convoy.h"

namespace convoy::detail::c {

/// Turns whatever `call` throws into a status, and into this thread's last message.
convoy_status guarded(const std::function<void()>& call) noexcept;

class Cancelled : public Error {
 public:
  using Error::Error;
};

template <class T>
T* required(T* pointer, std::string_view name) {
  if (!pointer) fail<UsageError>("{} is NULL", name);
  return pointer;
}

/// Throws unless a struct has at least the bytes that it had in the first release.
template <class Struct>
void require_size(const Struct& given, size_t first_size, std::string_view name) {
  constexpr size_t far_too_large = 4096;
  if (given.size < first_size || given.size > far_too_large)
    fail<UsageError>("the size of {} is {}; set it to sizeof({})", name, given.size, name);
}

/// A caller's struct, with zeros for the fields that its header did not have yet. Throws if it uses
/// fields that this library does not have.
template <class Struct>
Struct read_sized(const Struct* given, size_t first_size, std::string_view name) {
  require_size(*required(given, name), first_size, name);
  const std::span bytes(reinterpret_cast<const char*>(given), given->size);
  const size_t known = std::min(bytes.size(), sizeof(Struct));
  if (std::ranges::any_of(bytes.subspan(known), [](char byte) { return byte != 0; }))
    fail<UsageError>("{} uses fields that Convoy {} does not have", name, convoy_version());
  Struct own{};
  std::memcpy(&own, given, known);
  return own;
}

inline std::string or_empty(const char* text) { return text ? text : ""; }

}  // namespace convoy::detail::c
