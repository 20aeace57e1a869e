// Response normalization, on as many partitions at a time as stay in the first cache. They are laid
// out with gaps of zeros between them, so that one flat loop sums every window.
#include "ops/response_norm.hpp"

#include "cpu/kernels.hpp"
#include "cpu/threads.hpp"
#include "cpu/vector_math.hpp"

namespace convoy::detail::cpu {
namespace {

constexpr int64_t room = 2048;
using Buffer = std::array<float, room>;

class SpacedPartitions {
 public:
  SpacedPartitions(const ResponseWindow& op, const TensorType& x)
      : op_(op), width_(x.dim(1) / op.partitions), gap_(std::min(op.size / 2, width_)) {}

  [[nodiscard]] int64_t fitting() const { return (room - 2 * gap_) / (width_ + gap_); }

  /// Calls `body(batch, first element)` for each batch of partitions.
  void for_batches(const TensorType& x, const auto& body) const {
    vectorized_for(x.size() / width_, 8 * width_, [&](int64_t begin, int64_t end) {
      SpacedPartitions batch = *this;
      for (int64_t first = begin; first < end; first += fitting()) {
        batch.count_ = std::min(fitting(), end - first);
        body(batch, first * width_);
      }
    });
  }

  /// Calls `body(index, place)` with each element's offset in the tensor and in a buffer.
  void for_each(const auto& body) const {
    for (int64_t k = 0; k < count_; ++k) {
      CONVOY_SIMD()
      for (int64_t c = 0; c < width_; ++c) body(k * width_ + c, k * (width_ + gap_) + c);
    }
  }

  void sum_windows(const auto& term, Buffer& sums) const {
    Buffer terms;
    std::fill_n(terms.begin(), places() + 2 * gap_, 0.0F);
    for_each([&](int64_t i, int64_t place) { terms[gap_ + place] = term(i, place); });
    std::copy_n(terms.begin(), places(), sums.begin());
    for (int64_t shift = 1; shift < 2 * gap_; shift += 2) {
      CONVOY_SIMD()
      for (int64_t k = 0; k < places(); ++k) sums[k] += terms[k + shift] + terms[k + shift + 1];
    }
  }

  /// D, and its power -beta.
  void scale(const float* x, Buffer& denominators, Buffer& factors) const {
    sum_windows([&](int64_t i, int64_t) { return x[i] * x[i]; }, denominators);
    const auto alpha = static_cast<float>(op_.alpha);
    const auto kappa = static_cast<float>(op_.kappa);
    const auto raise = [&](const auto& power) {
      CONVOY_SIMD()
      for (int64_t k = 0; k < places(); ++k) {
        denominators[k] = kappa + alpha * denominators[k];
        factors[k] = power(denominators[k]);
      }
    };
    // Nearly every network has this exponent, and roots are much faster than pow.
    if (op_.beta == 0.75)
      return raise([](float d) { return 1 / (std::sqrt(d) * std::sqrt(std::sqrt(d))); });
    raise([exponent = static_cast<float>(-op_.beta)](float d) { return std::pow(d, exponent); });
  }

 private:
  [[nodiscard]] int64_t places() const { return count_ * (width_ + gap_); }

  ResponseWindow op_;
  int64_t width_, gap_;
  int64_t count_ = 0;
};

void normalize(const ResponseNorm& op, const Call& call) {
  const TensorType& type = call.input_types[0];
  SpacedPartitions(op, type).for_batches(type, [&](const SpacedPartitions& batch, int64_t first) {
    const float* x = call.input<float>(0) + first;
    float* y = call.output<float>() + first;
    Buffer denominators;
    Buffer factors;
    batch.scale(x, denominators, factors);
    batch.for_each([&](int64_t i, int64_t place) { y[i] = x[i] * factors[place]; });
  });
}

/// kernels/response_norm.hpp has the formula.
void differentiate_norm(const ResponseNormGrad& op, const Call& call) {
  const TensorType& type = call.input_types[0];
  const auto pull = static_cast<float>(2 * op.alpha * op.beta);
  SpacedPartitions(op, type).for_batches(type, [&](const SpacedPartitions& batch, int64_t first) {
    const float* x = call.input<float>(0) + first;
    const float* dy = call.input<float>(1) + first;
    float* dx = call.output<float>() + first;
    Buffer denominators;
    Buffer factors;
    Buffer shared;
    batch.scale(x, denominators, factors);
    batch.sum_windows(
        [&](int64_t i, int64_t place) {
          return dy[i] * x[i] * factors[place] / denominators[place];
        },
        shared);
    batch.for_each([&](int64_t i, int64_t place) {
      dx[i] = dy[i] * factors[place] - pull * x[i] * shared[place];
    });
  });
}

bool has_short_rows_of_channels(const ResponseWindow& op, const KernelRequest& request) {
  const TensorType& x = request.inputs[0];
  return x.strides()[1] == 1 && SpacedPartitions(op, x).fitting() > 0;
}

}  // namespace

void add_response_norm_kernels(KernelTable& table) {
  add_vectorized<ResponseNorm>(table, normalize, has_short_rows_of_channels);
  add_vectorized<ResponseNormGrad>(table, differentiate_norm, has_short_rows_of_channels);
}

}  // namespace convoy::detail::cpu
