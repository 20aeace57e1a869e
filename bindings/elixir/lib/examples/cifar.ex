defmodule CIFAR do
  @moduledoc "Small photographs, from `cifar-10-batches-bin/`. Try `CIFAR.adam(100, 3)`."

  alias Deeppipe.Example

  use Example,
    classes: 10,
    runs: [
      adam: {:gentle, :adam},
      rms: {:gentle, :rms},
      adagrad: {:brisk, :adagrad},
      momentum: {:brisk, :momentum},
      sgd: {:brisk, :sgd}
    ]

  @picture_bytes 3 * 32 * 32

  def gentle(_x), do: at_rate(0.001)
  def brisk(_x), do: at_rate(0.01)

  defnetwork at_rate(rate) do
    rate
    |> f(3, 3, 3, 32, {1, 1}, 1, {:he, 27}, rate)
    |> relu
    |> pooling(2, 2)
    |> f(3, 3, 32, 64, {1, 1}, 1, {:he, 288}, rate)
    |> relu
    |> pooling(2, 2)
    |> full
    |> w(4096, 10, {:xavier, 4096}, rate)
    |> b(10, 0.0, rate)
    |> softmax
  end

  @doc "The first `count` pictures, from -1 to 1, as `[3][32][32]` lists."
  @spec train_image(pos_integer) :: list
  def train_image(count),
    do: :train |> records() |> Enum.take(count) |> pictures() |> Cumatrix.to_list()

  @spec test_image(pos_integer) :: list
  def test_image(count),
    do: :test |> records() |> Enum.take(count) |> pictures() |> Cumatrix.to_list()

  @spec train_label(pos_integer) :: [0..9]
  def train_label(count), do: :train |> records() |> Enum.take(count) |> labels()
  @spec test_label(pos_integer) :: [0..9]
  def test_label(count), do: :test |> records() |> Enum.take(count) |> labels()

  @spec train_label_onehot(pos_integer) :: [[float]]
  def train_label_onehot(count), do: onehots(train_label(count))
  @spec test_label_onehot(pos_integer) :: [[float]]
  def test_label_onehot(count), do: onehots(test_label(count))

  @impl true
  def samples(part, _network) do
    records = records(part)
    {pictures(records), labels(records)}
  end

  defp labels(records), do: Enum.map(records, &elem(&1, 0))

  defp pictures(records),
    do: records |> Enum.map_join(&elem(&1, 1)) |> Example.pictures([3, 32, 32], -128, 128)

  defp records(:test), do: read("test_batch.bin")

  defp records(:train) do
    later =
      for path <- Path.wildcard("cifar-10-batches-bin/data_batch_[2345].bin"),
          do: Path.basename(path)

    Enum.flat_map(["data_batch_1.bin" | later], &read/1)
  end

  defp read(file) do
    bytes = Example.read!("cifar-10-batches-bin/" <> file, :cifar10)
    if rem(byte_size(bytes), 1 + @picture_bytes) != 0, do: raise("#{file} is cut short")
    for <<label, picture::binary-size(@picture_bytes) <- bytes>>, do: {label, picture}
  end
end
