defmodule Network.Layers do
  @moduledoc """
  The layers of `Network.defnetwork/2`.

  Weights start as normal values times `init`, which is a number, `{:he, inputs}` or
  `{:xavier, inputs}`. `rate` is the layer's learning rate, and `drop` the probability with which
  training masks each of its weights.
  """

  @type init :: number | {:he | :xavier, number}
  @type size :: pos_integer

  @init 0.1
  @rate 0.1

  @doc "Multiplies each row by a matrix."
  @spec w(size, size, init, number, number) :: tuple
  def w(inputs, outputs, init \\ @init, rate \\ @rate, drop \\ 0.0) do
    weights = scaled(Cumatrix.rand(inputs, outputs), init)
    {:weight, weights, init, rate, drop, zeros_like(weights)}
  end

  @doc "Adds a bias to each row. Without an `init`, it starts at zero."
  @spec b(size) :: tuple
  def b(size), do: {:bias, Cumatrix.new(1, size), @init, @rate, 0.0, Cumatrix.new(1, size)}

  @spec b(size, init, number, number) :: tuple
  def b(size, init, rate \\ @rate, drop \\ 0.0),
    do: {:bias, scaled(Cumatrix.rand(1, size), init), init, rate, drop, Cumatrix.new(1, size)}

  @doc "A convolution."
  @spec f(size, size, size, size, {size, size}, non_neg_integer, init, number, number) :: tuple
  def f(
        height,
        width,
        inputs \\ 1,
        outputs \\ 1,
        {_, _} = stride \\ {1, 1},
        padding \\ 0,
        init \\ @init,
        rate \\ @rate,
        drop \\ 0.0
      ) do
    filters = scaled(Cumatrix.rand(outputs, inputs, height, width), init)
    {:filter, filters, stride, padding, init, rate, drop, zeros_like(filters)}
  end

  @doc "Weights with the given values."
  @spec cw(list) :: tuple
  def cw(values), do: given(:weight, Cumatrix.new(values))

  @doc "A bias with the given values."
  @spec cb(list) :: tuple
  def cb([first | _] = row) when is_number(first), do: cb([row])
  def cb(values), do: given(:bias, Cumatrix.new(values))

  @doc "Filters with the given values. A list that is nested less than 4 deep is one filter."
  @spec cf(list) :: tuple
  def cf(values) do
    case Cumatrix.new(values) do
      {_, _, _, _, _} = filters ->
        {:filter, filters, {1, 1}, 0, @init, @rate, 0.0, zeros_like(filters)}

      _fewer_sizes ->
        cf([values])
    end
  end

  for name <- [:sigmoid, :tanh, :relu, :softmax] do
    @spec unquote(name)() :: tuple
    def unquote(name)(), do: {:function, unquote(name)}
  end

  @doc "The maximum of each tile."
  @spec pooling(size, size) :: tuple
  def pooling(height, width), do: {:pooling, height, width}

  @doc "Each sample as a row."
  @spec full() :: tuple
  def full, do: {:full}

  @doc "Passes its data on, and shows it with `Cumatrix.analizer/2`."
  @spec analizer(term) :: tuple
  def analizer(id), do: {:analizer, id}

  @doc "Passes its data on, and shows it with `Cumatrix.visualizer/3`."
  @spec visualizer(size, size) :: tuple
  def visualizer(n, c), do: {:visualizer, n, c}

  defp given(kind, values), do: {kind, values, @init, @rate, 0.0, zeros_like(values)}

  defp scaled(values, {:he, inputs}), do: Cumatrix.mult(values, :math.sqrt(2 / inputs))
  defp scaled(values, {:xavier, inputs}), do: Cumatrix.mult(values, :math.sqrt(1 / inputs))
  defp scaled(values, factor) when is_number(factor), do: Cumatrix.mult(values, factor)

  defp zeros_like(values), do: apply(Cumatrix, :new, Tuple.to_list(Cumatrix.size(values)))
end
