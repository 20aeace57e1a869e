// What ranks tell each other between steps. Every rank calls each of these, in the same order, and
// each works for a process that is alone too.
#pragma once

#include <array>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include "convoy/communicator.hpp"
#include "convoy/error.hpp"

namespace convoy::detail {

class Summer;

/// The run of some things that falls to one rank.
struct Share {
  int64_t first = 0;
  int64_t count = 0;

  /// Shares are in the ranks' order, and differ by at most one. The last may be empty.
  static Share of(int64_t total, const Communicator& ranks);
  [[nodiscard]] std::vector<int64_t> indices() const;
};

/// The ranks on this machine, in order, with this one among them. It exchanges nothing.
std::vector<int> neighbours_of(const Communicator& ranks);

/// The bytes of each rank. Throws if any has come with another topic.
std::vector<std::string> gather(const Communicator& ranks, std::string_view topic,
                                std::string_view bytes = {});

template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
std::vector<Plain> gather_values(const Communicator& ranks, std::string_view topic,
                                 const Plain& own) {
  std::vector<Plain> values;
  for (const std::string& bytes :
       gather(ranks, topic, {reinterpret_cast<const char*>(&own), sizeof(own)})) {
    std::memcpy(static_cast<void*>(&values.emplace_back()), bytes.data(), sizeof(own));
  }
  return values;
}

/// Throws, with a line that differs, unless all ranks have the same text. `topic` is what the text
/// describes, such as "settings".
void require_same(const Communicator& ranks, std::string_view topic, const std::string& text);

/// Replaces each value with its sum over the ranks.
void pool_values(const Communicator& ranks, std::span<double> values);

template <class... Numbers>
void pool_numbers(const Communicator& ranks, Numbers&... numbers) {
  std::array values{static_cast<double>(numbers)...};
  pool_values(ranks, values);
  const double* next = values.data();
  ((numbers = static_cast<Numbers>(*next++)), ...);
}

/// For work in which ranks exchange nothing: an Error on any of them is thrown on all.
void fail_together(const Communicator& ranks, const std::function<void()>& work);

/// Ends the whole job if `work` throws, since the other ranks may be waiting for this one.
template <class Work>
auto abort_on_failure(const Communicator& ranks, const Work& work) {
  if (ranks.size() == 1) return work();
  try {
    return work();
  } catch (const UsageError& error) {
    ranks.abort(error.what(), 2);
  } catch (const std::exception& error) {
    ranks.abort(error.what());
  }
}

/// Only for several ranks. A GPU's is made when it is first asked for.
Summer& summer_of(const Communicator& ranks, Device device);

// What `mpirun` or `srun` has set up: how many ranks there are, and which cores each may use.

/// Nothing if no launcher started this process.
std::optional<int> launched_ranks();

/// Has ranks that may use the same cores divide them, unless the user has chosen a thread count.
void share_cores(const Communicator& ranks);

/// Something if the launcher has bound this rank to one core and left others idle. All ranks ask.
std::optional<std::string> warn_of_binding(const Communicator& ranks);

}  // namespace convoy::detail
