#include "graph/ranks.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>

#include "base/errors.hpp"
#include "base/plugins.hpp"
#include "graph/transport.hpp"

namespace convoy::detail {
namespace {

/// The first line of `text` that `other` lacks, quoted.
std::string line_only_in(const std::string& text, const std::string& other) {
  const std::string framed = '\n' + other + '\n';
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (framed.find('\n' + line + '\n') == std::string::npos) return fmt::format("'{}'", line);
  }
  return "no such thing";
}

}  // namespace

Share Share::of(int64_t total, const Communicator& ranks) {
  const int64_t rank = ranks.rank();
  const int64_t least = total / ranks.size();
  const int64_t left_over = total % ranks.size();
  return {rank * least + std::min(rank, left_over), least + (rank < left_over ? 1 : 0)};
}

std::vector<int64_t> Share::indices() const {
  std::vector<int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

std::vector<int> neighbours_of(const Communicator& ranks) {
  return group_of(ranks) ? group_of(ranks)->transport->neighbours() : std::vector{0};
}

std::vector<std::string> gather(const Communicator& ranks, std::string_view topic,
                                std::string_view bytes) {
  if (!group_of(ranks)) return {std::string(bytes)};
  const std::string heading = fmt::format("{}\n", topic);
  std::vector<std::string> gathered =
      group_of(ranks)->transport->gather(heading + std::string(bytes));
  for (int rank = 0; std::string & message : gathered) {
    if (!message.starts_with(heading)) {
      fail("ranks {} and {} were started with different data or settings",
           std::min(rank, ranks.rank()), std::max(rank, ranks.rank()));
    }
    message.erase(0, heading.size());
    ++rank;
  }
  return gathered;
}

void require_same(const Communicator& ranks, std::string_view topic, const std::string& text) {
  const std::vector<std::string> texts = gather(ranks, topic, text);
  for (size_t rank = 1; rank < texts.size(); ++rank) {
    if (texts[rank] == texts[0]) continue;
    fail("the ranks were started with different {}: rank 0 has {}, and rank {} has {}", topic,
         line_only_in(texts[0], texts[rank]), rank, line_only_in(texts[rank], texts[0]));
  }
}

void pool_values(const Communicator& ranks, std::span<double> values) {
  if (!group_of(ranks)) return;
  Summer& summer = summer_of(ranks, Device::cpu());
  summer.start(values.data(), std::ssize(values), DType::f64, false, nullptr);
  summer.finish(values.data(), nullptr);
}

void fail_together(const Communicator& ranks, const std::function<void()>& work) {
  if (!group_of(ranks)) return work();
  std::string own;
  try {
    work();
  } catch (const Error& error) {
    own = error.what();
  }
  for (const std::string& message : gather(ranks, "failures", own)) {
    if (!message.empty()) throw Error(message);
  }
}

Summer& summer_of(const Communicator& ranks, Device device) {
  Group& group = *group_of(ranks);
  if (device == Device::cpu()) return group.transport->host_summer();
  std::unique_ptr<Summer>& summer = group.gpu_summers[device.index];
  if (!summer) {
    auto* make = reinterpret_cast<SummerEntryPoint*>(load_plugin("NCCL", summer_entry_point));
    summer.reset(make(*group.transport, device.index));
  }
  return *summer;
}

}  // namespace convoy::detail
