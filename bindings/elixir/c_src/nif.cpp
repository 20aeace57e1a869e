// The functions of Deeppipe.Native. Each gives {:ok, result} or {:error, kind, message}.
#include "calls.hpp"
#include "worker.hpp"

namespace convoy::elixir {
namespace {

ERL_NIF_TERM answer(ErlNifEnv* env, const std::function<Term()>& work) {
  const auto failure = [&](const char* kind, std::string_view message) {
    return encode(env, Term::Tuple{Term::Atom{"error"}, Term::Atom{kind}, message});
  };
  try {
    return enif_make_tuple2(env, enif_make_atom(env, "ok"), encode(env, work()));
  } catch (const UsageError& error) {
    return failure("argument", error.what());
  } catch (const ShapeError& error) {
    return failure("argument", error.what());
  } catch (const std::bad_alloc&) {
    return failure("runtime", "there is not enough memory");
  } catch (const std::exception& error) {
    return failure("runtime", error.what());
  }
}

const Calls& every_call() {
  static const Calls& calls = *[] {
    auto* all = new Calls(matrix_calls());
    all->merge(network_calls());
    return all;
  }();
  return calls;
}

ERL_NIF_TERM run(ErlNifEnv* env, int, const ERL_NIF_TERM* argv) {
  return answer(env, [&] {
    const auto call = every_call().at(decode(env, argv[0]).atom());
    const Term arguments = decode(env, argv[1]);
    std::optional<Term> result;
    post_to_worker([&] { result = call(arguments); }).get();
    return *std::move(result);
  });
}

void gather_numbers(ErlNifEnv* env, ERL_NIF_TERM term, int depth, std::vector<float>& numbers) {
  if (double number = 0; enif_get_double(env, term, &number))
    return numbers.push_back(static_cast<float>(number));
  if (ErlNifSInt64 whole = 0; enif_get_int64(env, term, &whole))
    return numbers.push_back(static_cast<float>(whole));
  if (depth == 0) throw UsageError("the list is nested too deeply");
  for (ERL_NIF_TERM head = 0; enif_get_list_cell(env, term, &head, &term);)
    gather_numbers(env, head, depth - 1, numbers);
  if (!enif_is_empty_list(env, term)) throw UsageError("the list holds something besides numbers");
}

/// The numbers of a nested list as a binary of floats. A data set has tens of millions.
ERL_NIF_TERM flatten_numbers(ErlNifEnv* env, int, const ERL_NIF_TERM* argv) {
  return answer(env, [&] {
    constexpr int deepest = 8;
    std::vector<float> numbers;
    gather_numbers(env, argv[0], deepest, numbers);
    return Term(std::move(numbers));
  });
}

int load(ErlNifEnv* env, void**, ERL_NIF_TERM) { return open_trainer_type(env) ? 0 : 1; }

int upgrade(ErlNifEnv* env, void**, void**, ERL_NIF_TERM info) { return load(env, nullptr, info); }

// `run` only waits, so it leaves the schedulers for computing free.
ErlNifFunc functions[] = {{"run", 2, run, ERL_NIF_DIRTY_JOB_IO_BOUND},
                          {"flatten_numbers", 1, flatten_numbers, ERL_NIF_DIRTY_JOB_CPU_BOUND}};

}  // namespace
}  // namespace convoy::elixir

#pragma GCC visibility push(default)
ERL_NIF_INIT(Elixir.Deeppipe.Native, convoy::elixir::functions, convoy::elixir::load, nullptr,
             convoy::elixir::upgrade, nullptr)
#pragma GCC visibility pop
