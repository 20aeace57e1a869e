defmodule Deeppipe.NetworkFile do
  @moduledoc false

  alias Deeppipe.{Layer, Literals}

  @spec save(Path.t(), [tuple]) :: :ok
  def save(file, network) do
    require_replaceable(file)

    lines =
      for layer <- network, do: Literals.format(Layer.map_tensors(layer, &Cumatrix.to_list/1))

    # So that a failure leaves an earlier file as it was.
    partial = "#{file}.#{System.pid()}-#{System.unique_integer([:positive])}.tmp"

    try do
      File.write!(partial, [?[, Enum.intersperse(lines, ",\n "), "]\n"], [:sync])
      File.rename!(partial, file)
    after
      File.rm(partial)
    end
  end

  @doc "Raises if the file holds anything but a saved network."
  @spec require_replaceable(Path.t()) :: :ok
  def require_replaceable(file) do
    with {:ok, text} when text != "" <- File.read(file),
         false <- text =~ ~r/\A\[\s*(\{\s*:|\])/ do
      raise ArgumentError, "#{file} exists, and is no saved network; remove it first"
    else
      _replaceable -> :ok
    end
  end

  @spec load(Path.t()) :: [tuple]
  def load(file) do
    # It has the atoms that a network holds.
    Code.ensure_loaded!(Network.Layers)

    case Literals.parse(File.read!(file)) do
      {:ok, layers} when is_list(layers) ->
        network = Enum.map(layers, &Layer.map_tensors(&1, fn values -> Cumatrix.new(values) end))
        Layer.encode(network)
        network

      {:ok, _other} ->
        raise ArgumentError, "#{file} holds no list of layers"

      {:error, offset} ->
        raise ArgumentError, "#{file} is no saved network: byte #{offset} is no part of a literal"
    end
  end
end
