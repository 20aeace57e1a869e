#include "binding.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>

namespace convoy::python {
namespace {

constinit std::atomic<int> calls_under_way = 0;
constinit std::atomic<bool> was_forked_midway = false;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    if (calls_under_way > 0) was_forked_midway = true;
  });
}

/// Before 3.14, Python ends a daemon thread that asks for the GIL during its shutdown by unwinding
/// it, which would abort the process from inside a destructor.
[[noreturn]] void wait_for_exit() {
  for (;;) pause();
}

}  // namespace

Unlocked::Unlocked() {
  if (was_forked_midway) {
    fail(
        "this process was forked while Convoy was at work, and so cannot use it; fork earlier, or "
        "start processes with 'spawn'");
  }
  ++calls_under_way;
  thread_ = PyEval_SaveThread();
}

Unlocked::~Unlocked() {
  --calls_under_way;
  try {
    PyEval_RestoreThread(thread_);
  } catch (const abi::__forced_unwind&) {
    wait_for_exit();
  }
}

Pair pair_of(const OneOrTwo& sizes) {
  if (const auto* both = std::get_if<int64_t>(&sizes)) return *both;
  const auto [height, width] = std::get<1>(sizes);
  return {height, width};
}

Padding padding_of(const OneTwoOrFour& sizes) {
  if (const auto* all = std::get_if<int64_t>(&sizes)) return *all;
  if (const auto* axes = std::get_if<1>(&sizes)) return {axes->front(), axes->back()};
  const auto [top, bottom, left, right] = std::get<2>(sizes);
  return {top, bottom, left, right};
}

bool ProgressRelay::operator()(const Progress& progress) try {
  const nb::gil_scoped_acquire locked;
  if (!locked) return false;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  return !*callback_ || (**callback_)(progress).value_or(true);
} catch (const abi::__forced_unwind&) {
  wait_for_exit();
} catch (...) {
  failure_ = std::current_exception();
  return false;
}

void ProgressRelay::finish() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace convoy::python
