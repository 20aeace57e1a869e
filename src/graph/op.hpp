// An operator is defined by a plain struct, and travels through graphs as an Op. The struct has:
//
//   name           a static string_view, which model files store
//   infer          the shape rule: from one TensorType for each operand (or a TypeSpan of all)
//                  to a TensorType (or Types)
//
// and whichever of these apply:
//
//   attributes     its fields (see attributes.hpp)
//   gradient       (Backward&, each operand, dy), or just (Backward&)
//   precision      what the bfloat16 pass does with it; Precision::follows by default
//   data_operands  how many leading operands share one type; all by default. Floats after them
//                  are parameters or statistics, and are never narrowed.
//   is_elementwise present if the result may be written over an operand of its own type
//   overwrites     (operand count) to the operand whose memory each result takes over
//   expand         (training, operands) to results, for an operator that stands for others
//   across_ranks   (operands) to the result for a batch that ranks share, where an operator looks
//                  along the batch's axis; undefined where it does not
#pragma once

#include <limits>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/attributes.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail {

enum class Precision : uint8_t {
  follows,        ///< Runs in bfloat16 when all its data already is.
  follows_first,  ///< Runs in bfloat16 when its first operand is, as gradients follow their x.
  lowers,         ///< Gains enough from bfloat16 to have its data narrowed.
  full,           ///< Loses too much in bfloat16, and has its data widened.
  any,            ///< Takes each operand as it comes.
};

/// One node's view of the backward pass.
class Backward {
 public:
  virtual ~Backward() = default;
  [[nodiscard]] virtual const Tensors& inputs() const = 0;
  [[nodiscard]] virtual Tensor output(int index) const = 0;
  /// The gradient that has reached the node's first result; only that one is differentiable.
  [[nodiscard]] virtual Tensor dy() const = 0;
  /// Whether ranks may have different values of it.
  [[nodiscard]] virtual bool dy_differs_by_rank() const = 0;
  [[nodiscard]] virtual bool wants(const Tensor& input) const = 0;
  virtual void add(const Tensor& input, const Tensor& gradient) = 0;
};

template <class... Definitions>
struct OpList {};

template <class... A, class... B>
OpList<A..., B...> operator+(OpList<A...>, OpList<B...>);
template <class... Lists>
using Join = decltype((Lists{} + ...));

/// "relu_grad" from "relu".
template <class Named>
struct GradName {
  static constexpr std::string_view stem = Named::name;
  static constexpr std::string_view suffix = "_grad";
  static constexpr auto letters = [] {
    std::array<char, stem.size() + suffix.size()> joined{};
    for (size_t i = 0; i < joined.size(); ++i) {
      joined[i] = i < stem.size() ? stem[i] : suffix[i - stem.size()];
    }
    return joined;
  }();
  static constexpr std::string_view value{letters.data(), letters.size()};
};

CONVOY_EXPORT void require_operand_count(size_t given, size_t taken);
[[noreturn]] CONVOY_EXPORT CONVOY_EXPORT void no_gradient(std::string_view name);

/// An immutable operator of any kind, cheap to copy.
class Op {
 public:
  template <class Definition, class = decltype(Definition::name)>
  Op(Definition definition) : self_(std::make_shared<Holder<Definition>>(std::move(definition))) {}

  [[nodiscard]] std::string_view name() const { return self_->traits.name; }
  [[nodiscard]] Precision precision() const { return self_->traits.precision; }
  [[nodiscard]] size_t data_operands() const { return self_->traits.data_operands; }
  [[nodiscard]] bool expands() const { return self_->traits.expands; }
  [[nodiscard]] Attributes attributes() const { return self_->attributes(); }
  [[nodiscard]] Types infer(TypeSpan operands) const { return self_->infer(operands); }
  void gradient(Backward& back) const { self_->gradient(back); }
  [[nodiscard]] std::vector<int> overwrites(size_t operands) const {
    return self_->overwrites(static_cast<int>(operands));
  }
  [[nodiscard]] Tensors expand(bool training, const Tensors& operands) const {
    return self_->expand(training, operands);
  }
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const {
    return self_->across_ranks(operands);
  }

  /// The definition, or null if this is another operator. Names decide, since type identity is
  /// unreliable between a library and its plug-ins.
  template <class Definition>
  [[nodiscard]] const Definition* as() const {
    if (name() != Definition::name) return nullptr;
    return static_cast<const Definition*>(self_->address());
  }

 private:
  struct Traits {
    std::string_view name;
    Precision precision = Precision::follows;
    size_t data_operands = std::numeric_limits<size_t>::max();
    bool expands = false;
  };

  struct Interface {
    explicit Interface(const Traits& traits) : traits(traits) {}
    virtual ~Interface() = default;
    [[nodiscard]] virtual const void* address() const = 0;
    [[nodiscard]] virtual Attributes attributes() const = 0;
    [[nodiscard]] virtual Types infer(TypeSpan operands) const = 0;
    virtual void gradient(Backward& back) const = 0;
    [[nodiscard]] virtual std::vector<int> overwrites(int operands) const = 0;
    [[nodiscard]] virtual Tensors expand(bool training, const Tensors& operands) const = 0;
    [[nodiscard]] virtual Tensor across_ranks(const Tensors& operands) const = 0;
    Traits traits;
  };

  template <class Result, class Class, class... Parameters>
  static auto indices_of(Result (Class::*)(Parameters...) const)
      -> std::index_sequence_for<Parameters...>;

  template <class D>
  struct Holder final : Interface {
    explicit Holder(D definition) : Interface(traits_of()), definition(std::move(definition)) {}

    static constexpr Traits traits_of() {
      Traits traits{D::name};
      if constexpr (requires { D::precision; }) traits.precision = D::precision;
      if constexpr (requires { D::data_operands; }) traits.data_operands = D::data_operands;
      traits.expands = requires { &D::expand; };
      return traits;
    }

    [[nodiscard]] const void* address() const override { return &definition; }
    [[nodiscard]] Attributes attributes() const override { return write_attributes(definition); }

    [[nodiscard]] Types infer(TypeSpan operands) const override {
      if constexpr (requires { definition.infer(operands); }) {
        return {definition.infer(operands)};
      } else {
        return infer_each(operands, decltype(indices_of(&D::infer)){});
      }
    }
    template <size_t... I>
    [[nodiscard]] Types infer_each(TypeSpan operands, std::index_sequence<I...>) const {
      require_operand_count(operands.size(), sizeof...(I));
      return {definition.infer(operands[I]...)};
    }

    void gradient(Backward& back) const override {
      if constexpr (requires { definition.gradient(back); }) {
        definition.gradient(back);
      } else if constexpr (requires { &D::gradient; }) {
        gradient_each(back, decltype(indices_of(&D::infer)){});
      } else {
        no_gradient(D::name);
      }
    }
    template <size_t... I>
    void gradient_each(Backward& back, std::index_sequence<I...>) const {
      definition.gradient(back, back.inputs()[I]..., back.dy());
    }

    [[nodiscard]] std::vector<int> overwrites([[maybe_unused]] int operands) const override {
      if constexpr (requires { &D::overwrites; }) {
        return definition.overwrites(operands);
      } else {
        return {};
      }
    }

    [[nodiscard]] Tensors expand([[maybe_unused]] bool training,
                                 [[maybe_unused]] const Tensors& operands) const override {
      if constexpr (requires { &D::expand; }) {
        return {definition.expand(training, operands)};
      } else {
        return {};
      }
    }

    [[nodiscard]] Tensor across_ranks([[maybe_unused]] const Tensors& operands) const override {
      if constexpr (requires { &D::across_ranks; }) {
        return definition.across_ranks(operands);
      } else {
        return {};
      }
    }

    D definition;
  };

  std::shared_ptr<const Interface> self_;
};

/// The name with the attributes. Operators that print alike are alike.
CONVOY_EXPORT std::string to_string(const Op& op);

}  // namespace convoy::detail
