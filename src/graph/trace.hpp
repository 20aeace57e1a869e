#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graph/ranks.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {

/// How a traced function's batch is spread over processes.
struct Sharing {
  Communicator ranks = {};
  bool local_batch_norm = false;
};

/// While a Trace lives, operators called on its thread add nodes to its graph instead of running.
/// A tensor with memory that they use is captured: it becomes one more input of the graph.
class Trace {
 public:
  enum class Purpose : uint8_t {
    run,
    /// Operators that stand for others stay whole, so that the graph suits any mode.
    store,
  };

  struct Capture {
    Tensor tensor;
    /// What its memory holds at this point of the graph.
    ValueId stored;
    /// What reading it gives. This differs from `stored` while a write waits to be committed.
    ValueId current;
    /// What reading it gave before.
    ValueIds earlier = {};

    void move_on(ValueId next) { earlier.push_back(std::exchange(current, next)); }
  };

  explicit Trace(Purpose purpose = Purpose::run, Sharing sharing = {});
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// This thread's innermost trace, or null.
  static Trace* current();

  /// Arguments come before anything is captured, so they are the graph's first inputs.
  Tensor add_argument(const TensorType& type, Device device);
  Tensors add(const Op& op, const Tensors& operands);

  ValueId value_of(const Tensor& tensor);
  /// What a tensor was before this trace wrote to it; nothing for a result.
  ValueIds earlier_values_of(const Tensor& tensor);
  [[nodiscard]] Tensor tensor_of(ValueId value) const;

  /// Later reads of `target` give `value`, but its memory stays as it is until a commit.
  void defer_write(const Tensor& target, const Tensor& value);
  /// Each deferred write's target and value in turn, which the caller must now commit.
  Tensors take_deferred_writes();

  /// The seed and step for random operators; by default a new one, seeded by the host's generator.
  Tensor clock(Device device);
  void set_clock(const Tensor& clock) { clock_ = clock; }
  [[nodiscard]] const Tensor& used_clock() const { return clock_; }
  int64_t next_stream() { return streams_++; }

  [[nodiscard]] const Communicator& ranks() const { return sharing_.ranks; }
  [[nodiscard]] bool has_local_batch_norm() const { return sharing_.local_batch_norm; }
  /// A split value is this rank's own part of a batch, and any other is the same on all ranks.
  /// Arguments with an axis are split, and so is what is computed from them. With one rank, none
  /// is.
  [[nodiscard]] bool is_split(ValueId value) const { return split_.contains(value); }
  bool is_split(const Tensor& tensor) { return is_split(value_of(tensor)); }
  void set_split(const Tensor& tensor, bool split);
  /// Whether operators on split values answer for the whole batch. Gradients turn that off, since
  /// their terms are summed later, and all at once.
  [[nodiscard]] bool pools() const { return pools_; }
  void set_pooling(bool pools) { pools_ = pools; }

  /// Says which of the batch's samples are this rank's.
  void set_share(Share share) { share_ = share; }
  [[nodiscard]] const std::optional<Share>& share() const { return share_; }
  /// Where this rank's `count` random draws begin, among those that one process would make for the
  /// whole batch. If the share is unknown, that is only somewhere that no other rank draws from.
  [[nodiscard]] int64_t first_draw(int64_t count) const;

  [[nodiscard]] Purpose purpose() const { return purpose_; }
  [[nodiscard]] Device device() const { return device_.value_or(Device::cpu()); }
  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] const std::vector<Capture>& captures() const { return captures_; }

 private:
  Capture& capture(const Tensor& tensor);
  void use_device(const TensorType& type, Device device);

  Purpose purpose_;
  Sharing sharing_;
  uint64_t id_;
  Trace* outer_;
  Graph graph_;
  std::optional<Device> device_;
  std::vector<Capture> captures_;
  std::unordered_map<const TensorData*, size_t> capture_index_;
  Tensor clock_;
  int64_t streams_ = 0;
  std::unordered_set<ValueId> split_;
  bool pools_ = true;
  std::optional<Share> share_;
};

/// Names the layer that operators belong to, while it lives.
class LayerScope {
 public:
  explicit LayerScope(std::string name);
  ~LayerScope();
  LayerScope(const LayerScope&) = delete;
  LayerScope& operator=(const LayerScope&) = delete;

  static const std::string& current();
  /// The full name of something inside the current layer.
  static std::string inside(const std::string& name);

 private:
  std::string outer_;
};

/// Adds the operator to the current trace or, when there is none, runs it.
/// `training` matters only to operators that stand for others.
CONVOY_EXPORT Tensors apply_all(const Op& op, const Tensors& operands, bool training = false);

/// The first result of `apply_all`.
template <class... Operands>
Tensor apply_op(const Op& op, const Operands&... operands) {
  return apply_all(op, {operands...}).front();
}

/// Runs `body` on this thread's trace or, when there is none, as a plan of its own.
/// The planner supplies this and `run_at_once`.
Tensors run_traced(const std::function<Tensors()>& body);
Tensors run_at_once(const Op& op, const Tensors& operands);

}  // namespace convoy::detail
