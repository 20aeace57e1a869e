defmodule Deeppipe.Native do
  @moduledoc false
  # The NIF. c_src/matrices.cpp and c_src/training.cpp list what can be called.

  @on_load :load

  defp load do
    path = Path.join(:code.priv_dir(:deeppipe2), "convoy_nif")
    :erlang.load_nif(String.to_charlist(path), 0)
  end

  @spec call(atom, list) :: term
  def call(name, arguments), do: unwrap(run(name, arguments))

  @doc "The numbers of a nested list, as a binary of floats."
  @spec pack(list) :: binary
  def pack(list), do: unwrap(flatten_numbers(list))

  def run(_name, _arguments), do: :erlang.nif_error(:not_loaded)
  def flatten_numbers(_list), do: :erlang.nif_error(:not_loaded)

  defp unwrap({:ok, result}), do: result
  defp unwrap({:error, :argument, message}), do: raise(ArgumentError, message)
  defp unwrap({:error, :runtime, message}), do: raise(RuntimeError, message)
end
