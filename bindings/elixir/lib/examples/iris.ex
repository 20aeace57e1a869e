defmodule Iris do
  @moduledoc """
  Fisher's flowers, from `iris/iris.data`. Try `Iris.sgd(10, 30)`.

  The set is so small that it is scored on what it trains on.
  """

  use Deeppipe.Example, classes: 3, runs: [sgd: {:dense, :sgd}]

  @species ["Iris-setosa", "Iris-versicolor", "Iris-virginica"]

  defnetwork dense(_x) do
    _x |> w(4, 32, 0.1, 0.02) |> b(32) |> tanh |> w(32, 3, 0.1, 0.05) |> b(3) |> softmax
  end

  @doc "The four measurements of each flower."
  @spec train_image() :: [[float]]
  def train_image, do: elem(flowers(), 0)

  @spec train_label() :: [0..2]
  def train_label, do: elem(flowers(), 1)

  @spec train_label_onehot() :: [[float]]
  def train_label_onehot, do: onehots(train_label())

  @impl true
  def samples(_part, _network), do: flowers()

  defp flowers do
    "iris/iris.data"
    |> Deeppipe.Example.read!(:iris)
    |> String.split(["\r", "\n"], trim: true)
    |> Enum.map(&flower/1)
    |> Enum.unzip()
  end

  defp flower(line) do
    {cells, species} = line |> String.split(",") |> Enum.split(4)
    sizes = for cell <- cells, {size, ""} <- [Float.parse(cell)], do: size
    label = Enum.find_index(@species, &([&1] == species))

    if length(sizes) == 4 and label,
      do: {sizes, label},
      else: raise("iris.data has the line #{inspect(line)}")
  end
end
