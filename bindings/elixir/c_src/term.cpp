#include "term.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "worker.hpp"

namespace convoy::elixir {
namespace {

using TrainerHandle = std::shared_ptr<Trainer>;

constinit ErlNifResourceType* trainer_type = nullptr;

template <class Kind>
const Kind& as(const Term::Value& value, const std::string& expected) {
  const auto* found = std::get_if<Kind>(&value);
  if (!found) throw UsageError("expected " + expected);
  return *found;
}

Term decode_within(ErlNifEnv* env, ERL_NIF_TERM term, int depth) {
  if (depth == 0) throw UsageError("an argument is nested too deeply");
  if (ErlNifSInt64 whole = 0; enif_get_int64(env, term, &whole)) return int64_t{whole};
  if (double number = 0; enif_get_double(env, term, &number)) return number;
  if (std::array<char, 256> name{};
      enif_get_atom(env, term, name.data(), name.size(), ERL_NIF_LATIN1))
    return Term::Atom{name.data()};
  if (ErlNifBinary binary; enif_inspect_binary(env, term, &binary))
    return std::string_view(reinterpret_cast<const char*>(binary.data), binary.size);
  if (void* handle = nullptr; enif_get_resource(env, term, trainer_type, &handle))
    return *static_cast<TrainerHandle*>(handle);
  const ERL_NIF_TERM* members = nullptr;
  if (int count = 0; enif_get_tuple(env, term, &count, &members)) {
    Term::Tuple tuple;
    for (int i = 0; i < count; ++i) tuple.push_back(decode_within(env, members[i], depth - 1));
    return tuple;
  }
  Term::List list;
  for (ERL_NIF_TERM head = 0; enif_get_list_cell(env, term, &head, &term);)
    list.push_back(decode_within(env, head, depth - 1));
  if (!enif_is_empty_list(env, term)) throw UsageError("an argument is of a kind that has no use");
  return list;
}

struct Encoder {
  ErlNifEnv* env;

  ERL_NIF_TERM operator()(const Term::Atom& atom) const {
    return enif_make_atom(env, atom.name.c_str());
  }
  ERL_NIF_TERM operator()(int64_t whole) const { return enif_make_int64(env, whole); }
  ERL_NIF_TERM operator()(double number) const {
    if (!std::isfinite(number)) throw Error("the result is not finite, as Elixir's floats must be");
    return enif_make_double(env, number);
  }
  ERL_NIF_TERM operator()(std::string_view bytes) const {
    // Unlike enif_make_new_binary, this does not end the VM when memory runs out.
    ErlNifBinary binary;
    if (!enif_alloc_binary(bytes.size(), &binary)) throw std::bad_alloc();
    std::ranges::copy(bytes, binary.data);
    return enif_make_binary(env, &binary);
  }
  ERL_NIF_TERM operator()(const std::vector<float>& values) const {
    return (*this)(std::string_view(reinterpret_cast<const char*>(values.data()),
                                    values.size() * sizeof(float)));
  }
  ERL_NIF_TERM operator()(const Term::Tuple& tuple) const {
    return enif_make_tuple_from_array(env, each_of(tuple).data(), tuple.size());
  }
  ERL_NIF_TERM operator()(const Term::List& list) const {
    return enif_make_list_from_array(env, each_of(list).data(), list.size());
  }
  ERL_NIF_TERM operator()(const TrainerHandle& trainer) const {
    void* handle = new (enif_alloc_resource(trainer_type, sizeof(trainer))) TrainerHandle(trainer);
    const ERL_NIF_TERM term = enif_make_resource(env, handle);
    enif_release_resource(handle);
    return term;
  }

  [[nodiscard]] std::vector<ERL_NIF_TERM> each_of(const Term::List& items) const {
    std::vector<ERL_NIF_TERM> terms(items.size());
    std::ranges::transform(items, terms.begin(),
                           [&](const Term& item) { return encode(env, item); });
    return terms;
  }
};

}  // namespace

Term::Term(const Tensor& tensor) : value_(Tuple(tensor.shape().begin(), tensor.shape().end())) {
  const Tensor on_host = tensor.to(Device::cpu());
  std::get<Tuple>(value_).emplace_back(
      (on_host.rank() == 2 ? transpose(on_host) : on_host).to_values());
}

const std::string& Term::atom() const { return as<Atom>(value_, "an atom").name; }

int64_t Term::integer() const { return as<int64_t>(value_, "an integer"); }

double Term::number() const {
  const auto* whole = std::get_if<int64_t>(&value_);
  return whole ? static_cast<double>(*whole) : as<double>(value_, "a number");
}

const Term::List& Term::items() const {
  const auto* tuple = std::get_if<Tuple>(&value_);
  return tuple ? *tuple : as<List>(value_, "a tuple or a list");
}

const Term& Term::operator[](size_t place) const {
  if (place >= items().size()) throw UsageError("a tuple or a list has too few elements");
  return items()[place];
}

std::vector<int64_t> Term::integers() const {
  std::vector<int64_t> wholes(items().size());
  std::ranges::transform(items(), wholes.begin(), &Term::integer);
  return wholes;
}

Tensor Term::tensor() const {
  const std::string expected = "a matrix {rows, columns, binary}, or a tensor with 3 or 4 sizes";
  const Tuple& parts = as<Tuple>(value_, expected);
  if (parts.size() < 3 || parts.size() > 5) throw UsageError("expected " + expected);
  const std::string_view bytes = as<std::string_view>(parts.back().value(), expected);
  Shape shape;
  double needed = sizeof(float);  // in floating point, where no sizes can make it overflow
  for (size_t axis = 0; axis + 1 < parts.size(); ++axis)
    needed *= static_cast<double>(shape.emplace_back(as<int64_t>(parts[axis].value(), expected)));
  if (std::ranges::min(shape) < 1 || needed != static_cast<double>(bytes.size())) {
    throw ShapeError("the sizes " + shape_text(shape) + " do not fit a binary of " +
                     std::to_string(bytes.size()) + " bytes");
  }
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());  // a binary need not be aligned
  if (shape.size() > 2) return Tensor::from_values(shape, values);
  return transpose(Tensor::from_values({shape[1], shape[0]}, values));
}

Trainer& Term::trainer() const { return *as<TrainerHandle>(value_, "a trainer"); }

Term decode(ErlNifEnv* env, ERL_NIF_TERM term) {
  constexpr int deepest = 8;
  return decode_within(env, term, deepest);
}

ERL_NIF_TERM encode(ErlNifEnv* env, const Term& term) {
  return std::visit(Encoder{env}, term.value());
}

bool open_trainer_type(ErlNifEnv* env) {
  const auto release = [](ErlNifEnv*, void* memory) {
    auto* handle = static_cast<TrainerHandle*>(memory);
    // This is a scheduler's thread, which must not wait for a GPU.
    post_to_worker([last = std::move(*handle)]() mutable { last.reset(); });
    std::destroy_at(handle);
  };
  trainer_type = enif_open_resource_type(
      env, nullptr, "trainer", release,
      static_cast<ErlNifResourceFlags>(ERL_NIF_RT_CREATE | ERL_NIF_RT_TAKEOVER), nullptr);
  return trainer_type != nullptr;
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "{" + text + "}";
}

}  // namespace convoy::elixir
