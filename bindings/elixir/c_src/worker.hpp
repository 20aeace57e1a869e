// The one thread that calls Convoy. A dirty scheduler's stack is a few hundred kilobytes, which is
// too little for the kernels and for NVIDIA's libraries, and each calling thread would also keep an
// OpenMP team of its own.
#pragma once

#include <functional>
#include <future>

namespace convoy::elixir {

/// Jobs run in turn. The future has whatever this one throws.
std::future<void> post_to_worker(std::function<void()> job);

}  // namespace convoy::elixir
