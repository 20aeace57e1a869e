#pragma once

#include <exception>

#include "convoy/error.hpp"

namespace convoy::detail {

/// Carries the first failure in a callback around a C library, which no exception may cross.
class CallbackFailure {
 public:
  /// Whether `action` succeeded.
  template <class Action>
  bool attempt(const Action& action) noexcept {
    try {
      action();
      return true;
    } catch (...) {
      if (!first_) first_ = std::current_exception();
      return false;
    }
  }
  void record(const char* message) noexcept {
    attempt([&] { throw Error(message); });
  }

  explicit operator bool() const { return first_ != nullptr; }
  [[noreturn]] void rethrow() const { std::rethrow_exception(first_); }

 private:
  std::exception_ptr first_;
};

}  // namespace convoy::detail
