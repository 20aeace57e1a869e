// Erlang's terms as plain values, which any thread may read.
#pragma once

#include <erl_nif.h>

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "convoy/convoy.hpp"

namespace convoy::elixir {

class Trainer;

/// Every accessor throws a UsageError for a term of another kind.
class Term {
 public:
  struct Atom {
    std::string name;
  };
  struct Tuple : std::vector<Term> {
    using vector::vector;
  };
  using List = std::vector<Term>;
  /// An argument's binary lasts as long as its call. A result's floats become one.
  using Value = std::variant<Atom, int64_t, double, std::string_view, std::vector<float>, Tuple,
                             List, std::shared_ptr<Trainer>>;

  template <std::convertible_to<Value> Kind>
  Term(Kind value) : value_(std::move(value)) {}
  /// {rows, columns, binary} in column-major order, or three or four sizes and a row-major binary.
  Term(const Tensor& tensor);
  static Term truth(bool holds) { return Atom{holds ? "true" : "false"}; }

  [[nodiscard]] const Value& value() const { return value_; }
  [[nodiscard]] const std::string& atom() const;
  [[nodiscard]] int64_t integer() const;
  /// An integer or a float.
  [[nodiscard]] double number() const;
  /// Of a tuple or a list.
  [[nodiscard]] const List& items() const;
  [[nodiscard]] const Term& operator[](size_t place) const;
  [[nodiscard]] std::vector<int64_t> integers() const;
  /// A copy, on the CPU.
  [[nodiscard]] Tensor tensor() const;
  [[nodiscard]] Trainer& trainer() const;

 private:
  Value value_;
};

/// Only on the thread that owns the environment.
Term decode(ErlNifEnv* env, ERL_NIF_TERM term);
ERL_NIF_TERM encode(ErlNifEnv* env, const Term& term);
/// False if the VM refuses.
bool open_trainer_type(ErlNifEnv* env);

std::string shape_text(const Shape& shape);

}  // namespace convoy::elixir
