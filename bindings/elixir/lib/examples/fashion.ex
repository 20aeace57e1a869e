defmodule Fashion do
  @moduledoc "Clothes, from the IDX files in `fashion/`. Try `Fashion.adam(100, 3)`."

  use Deeppipe.Example,
    classes: 10,
    runs: [
      adagrad: {:convolutional, :adagrad},
      momentum: {:convolutional, :momentum},
      adam: {:gentler, :adam},
      rms: {:gentler, :rms},
      sgd: {:dense, :sgd}
    ]

  use Deeppipe.IdxExample, folder: :fashion

  defdelegate dense(x), to: MNIST
  defdelegate gentler(x), to: MNIST, as: :convolutional

  defnetwork convolutional(_x) do
    _x
    |> f(5, 5, 1, 16, {1, 1}, 0, {:he, 25}, 0.02)
    |> relu
    |> pooling(2, 2)
    |> f(3, 3, 16, 32, {1, 1}, 0, {:he, 144}, 0.02)
    |> relu
    |> pooling(2, 2)
    |> full
    |> w(800, 10, {:xavier, 800}, 0.02)
    |> b(10, 0.0, 0.02)
    |> softmax
  end
end
