// Convolutions by oneDNN, 2.6 or 3.x. Activations stay channels-last. Weights are
// reordered on each run, into the workspace, when a primitive wants them blocked.
#include <oneapi/dnnl/dnnl.hpp>

#include "cpu/products/methods.hpp"
#include "cpu/threads.hpp"

namespace convoy::detail::cpu {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Pass = ConvProblem::Pass;
constexpr auto f32 = dnnl::memory::data_type::f32;

/// Version 2 describes an operation first, and makes the primitive's descriptor from that.
template <class Primitive, class... Arguments>
typename Primitive::primitive_desc describe(const dnnl::engine& engine, const auto& hint,
                                            const Arguments&... arguments) {
  // A primitive that owns its scratchpad cannot be shared between threads.
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return std::apply(
      [&](const auto&... forward) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
        return {engine, arguments..., forward..., attributes};
#else
        return {typename Primitive::desc(arguments...), attributes, engine, forward...};
#endif
      },
      hint);
}

int64_t aligned_size(const Desc& desc) {
  return ceil_div(static_cast<int64_t>(desc.get_size()), 256) * 256;
}

/// A primitive of two operands and a result, one of which may be weights in a layout of its own.
class Runner {
 public:
  struct Argument {
    int role;
    Desc desc;
  };

  Runner(dnnl::engine engine, dnnl::primitive primitive, const dnnl::primitive_desc_base& described,
         const std::array<Argument, 3>& arguments)
      : engine_(std::move(engine)),
        primitive_(std::move(primitive)),
        name_(std::string("oneDNN ") + described.impl_info_str()),
        scratchpad_(described.scratchpad_desc()),
        arguments_(arguments) {}

  /// Says that argument `index` is really stored as `stored`.
  void reorder(size_t index, const Desc& stored) {
    const Desc& wanted = arguments_.at(index).desc;
    if (wanted == stored) return;
    reordered_ = index;
    stored_ = stored;
    reorder_ = index == result ? dnnl::reorder({engine_, wanted, engine_, stored})
                               : dnnl::reorder({engine_, stored, engine_, wanted});
  }

  [[nodiscard]] Kernel kernel() const {
    const int64_t weights = reordered_ ? aligned_size(arguments_.at(*reordered_).desc) : 0;
    return {.name = name_,
            .workspace_bytes = aligned_size(scratchpad_) + weights,
            .run = *this,
            .starts_threads = true};
  }

  void operator()(const Launch& launch) const {
    apply_thread_count();
    dnnl::stream stream(engine_);
    const std::array addresses{launch.inputs[0], launch.inputs[1], launch.outputs[0]};
    void* blocked = static_cast<std::byte*>(launch.workspace) + aligned_size(scratchpad_);
    std::unordered_map<int, dnnl::memory> memories{
        {DNNL_ARG_SCRATCHPAD, {scratchpad_, engine_, launch.workspace}}};
    for (size_t i = 0; i < arguments_.size(); ++i) {
      memories[arguments_[i].role] = {arguments_[i].desc, engine_,
                                      i == reordered_ ? blocked : addresses[i]};
    }
    if (!reordered_) return primitive_.execute(stream, memories);

    dnnl::memory stored(stored_, engine_, addresses.at(*reordered_));
    dnnl::memory& wanted = memories[arguments_.at(*reordered_).role];
    if (reordered_ != result) reorder_.execute(stream, stored, wanted);
    primitive_.execute(stream, memories);
    if (reordered_ == result) reorder_.execute(stream, wanted, stored);
  }

 private:
  static constexpr size_t result = 2;
  dnnl::engine engine_;
  dnnl::primitive primitive_;
  std::string name_;
  Desc scratchpad_;
  std::array<Argument, 3> arguments_;
  std::optional<size_t> reordered_;
  Desc stored_;
  dnnl::reorder reorder_;
};

Desc stored_weights(const ConvProblem& problem, Shape& dims) {
  dims = problem.w.shape;
  if (problem.groups == 1) return {dims, f32, Tag::ohwi};
  dims[0] /= problem.groups;
  dims.insert(dims.begin(), problem.groups);
  return {dims, f32, Tag::gohwi};
}

Kernel make_convolution(const dnnl::engine& engine, const KernelRequest& request) {
  const ConvProblem problem = ConvProblem::of(request.op, request.inputs, request.outputs[0]);
  const Desc x(problem.x.shape, f32, Tag::nhwc);
  const Desc y(problem.y.shape, f32, Tag::nhwc);
  Shape weight_dims;
  const Desc stored = stored_weights(problem, weight_dims);
  const Desc w(weight_dims, f32, Tag::any);
  const Window& window = problem.window;
  const Shape stride{window.stride[0], window.stride[1]};
  const Shape gaps{window.dilation[0] - 1, window.dilation[1] - 1};
  const Shape pad{window.padding[0], window.padding[1]};
  constexpr auto direct = dnnl::algorithm::convolution_direct;

  const auto forward =
      describe<dnnl::convolution_forward>(engine, std::tuple{}, dnnl::prop_kind::forward_training,
                                          direct, x, w, y, stride, gaps, pad, pad);
  const auto finish = [&](Runner runner, size_t weights) {
    runner.reorder(weights, stored);
    return runner.kernel();
  };
  if (problem.pass == Pass::forward) {
    return finish(
        {engine,
         dnnl::convolution_forward(forward),
         forward,
         {{{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, forward.weights_desc()}, {DNNL_ARG_DST, y}}}},
        1);
  }
  if (problem.pass == Pass::input_grad) {
    const auto grad = describe<dnnl::convolution_backward_data>(engine, std::tuple{forward}, direct,
                                                                x, w, y, stride, gaps, pad, pad);
    return finish({engine,
                   dnnl::convolution_backward_data(grad),
                   grad,
                   {{{DNNL_ARG_DIFF_DST, y},
                     {DNNL_ARG_WEIGHTS, grad.weights_desc()},
                     {DNNL_ARG_DIFF_SRC, x}}}},
                  1);
  }
  const auto grad = describe<dnnl::convolution_backward_weights>(
      engine, std::tuple{forward}, direct, x, w, y, stride, gaps, pad, pad);
  return finish({engine,
                 dnnl::convolution_backward_weights(grad),
                 grad,
                 {{{DNNL_ARG_DIFF_DST, y},
                   {DNNL_ARG_SRC, x},
                   {DNNL_ARG_DIFF_WEIGHTS, grad.diff_weights_desc()}}}},
                2);
}

}  // namespace

std::optional<Kernel> onednn_convolution(const KernelRequest& request) try {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  apply_thread_count();
  return make_convolution(engine, request);
} catch (const dnnl::error& error) {
  if (error.status == dnnl_out_of_memory) throw Error("oneDNN ran out of memory");
  return std::nullopt;
}

}  // namespace convoy::detail::cpu
