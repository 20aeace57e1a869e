defmodule Deeppipe.Layer do
  @moduledoc false
  # The tuples of a network: where their parts are, and how the NIF takes them.

  defguard has_weights(layer)
           when (tuple_size(layer) == 6 and elem(layer, 0) in [:weight, :bias]) or
                  (tuple_size(layer) == 8 and elem(layer, 0) == :filter)

  defguard only_shows(layer)
           when (tuple_size(layer) == 2 and elem(layer, 0) == :analizer) or
                  (tuple_size(layer) == 3 and elem(layer, 0) == :visualizer)

  @spec encode([tuple]) :: [tuple]
  def encode(network), do: Enum.flat_map(network, &encode_one/1)

  @doc "Changes a layer's weights and each tensor of its state."
  @spec map_tensors(tuple, (term -> term)) :: tuple
  def map_tensors(layer, change) when has_weights(layer) do
    moments = layer |> state() |> moments_of() |> Enum.map(change)
    layer |> put_elem(1, change.(elem(layer, 1))) |> put_moments(moments)
  end

  def map_tensors(layer, _change), do: layer

  @doc "Gives each layer that has weights the next of these."
  @spec put_weights([tuple], [Cumatrix.t()]) :: [tuple]
  def put_weights(network, weights), do: update_weighted(network, weights, &put_elem(&1, 1, &2))

  @doc "Likewise for the NIF's `{weights, moments}`. Plain descent has no state, and keeps any."
  @spec put_learnt([tuple], [tuple], atom) :: [tuple]
  def put_learnt(network, learnt, :sgd), do: put_weights(network, Enum.map(learnt, &elem(&1, 0)))

  def put_learnt(network, learnt, _method) do
    update_weighted(network, learnt, fn layer, {weights, moments} ->
      layer |> put_elem(1, weights) |> put_moments(moments)
    end)
  end

  defp update_weighted(network, values, update) do
    {updated, []} =
      Enum.map_reduce(network, values, fn
        layer, [value | rest] when has_weights(layer) -> {update.(layer, value), rest}
        layer, rest -> {layer, rest}
      end)

    updated
  end

  defp encode_one({:filter, filters, stride, padding, _init, rate, drop, state}),
    do: [{:filter, filters, moments_of(state), rate, drop, stride, padding}]

  defp encode_one({kind, weights, _init, rate, drop, state}) when kind in [:weight, :bias],
    do: [{kind, weights, moments_of(state), rate, drop}]

  defp encode_one({:function, name} = layer) when is_atom(name), do: [layer]
  defp encode_one({:pooling, _height, _width} = layer), do: [layer]
  defp encode_one({:full} = layer), do: [layer]
  defp encode_one(layer) when only_shows(layer), do: []
  defp encode_one(other), do: raise(ArgumentError, "#{inspect(other, limit: 8)} is no layer")

  defp state(layer), do: elem(layer, tuple_size(layer) - 1)

  defp moments_of({m, v}), do: [m, v]
  defp moments_of(state), do: [state]

  defp put_moments(layer, [m, v]), do: put_elem(layer, tuple_size(layer) - 1, {m, v})
  defp put_moments(layer, [state]), do: put_elem(layer, tuple_size(layer) - 1, state)
end
