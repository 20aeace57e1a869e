defmodule MNIST do
  @moduledoc "Handwritten digits, from the IDX files in `mnist/`. Try `MNIST.sgd(100, 2)`."

  use Deeppipe.Example,
    classes: 10,
    runs: [
      sgd: {:dense, :sgd},
      momentum: {:gentle, :momentum},
      adagrad: {:gentle, :adagrad},
      rms: {:gentlest, :rms},
      adam: {:gentlest, :adam},
      cnn: {:convolutional, :adam},
      st: {:strided, :sgd},
      pad: {:padded, :sgd},
      drop: {:dropping, :sgd},
      long: {:deep, :sgd}
    ]

  use Deeppipe.IdxExample, folder: :mnist

  defnetwork dense(_x) do
    _x |> w(784, 256, {:he, 784}) |> b(256) |> relu |> w(256, 10) |> b(10) |> softmax
  end

  defnetwork gentle(_x) do
    _x
    |> w(784, 256, {:he, 784}, 0.02)
    |> b(256, 0.0, 0.02)
    |> relu
    |> w(256, 10, 0.05, 0.02)
    |> softmax
  end

  defnetwork gentlest(_x) do
    _x
    |> w(784, 256, {:he, 784}, 0.001)
    |> b(256, 0.0, 0.001)
    |> relu
    |> w(256, 10, 0.05, 0.001)
    |> softmax
  end

  defnetwork convolutional(_x) do
    _x
    |> f(3, 3, 1, 16, {1, 1}, 1, {:he, 9}, 0.002)
    |> relu
    |> pooling(2, 2)
    |> f(3, 3, 16, 32, {1, 1}, 1, {:he, 144}, 0.002)
    |> relu
    |> pooling(2, 2)
    |> full
    |> w(1568, 10, {:xavier, 1568}, 0.002)
    |> b(10, 0.0, 0.002)
    |> softmax
  end

  defnetwork strided(_x) do
    _x |> f(4, 4, 1, 8, {2, 2}, 0, {:he, 16}) |> relu |> full |> w(1352, 10, 0.02) |> softmax
  end

  defnetwork padded(_x) do
    _x |> f(5, 5, 1, 4, {1, 1}, 2, {:he, 25}) |> relu |> full |> w(3136, 10, 0.02) |> softmax
  end

  defnetwork dropping(_x) do
    _x |> w(784, 256, {:he, 784}, 0.1, 0.2) |> b(256) |> relu |> w(256, 10) |> b(10) |> softmax
  end

  defnetwork deep(_x) do
    _x
    |> w(784, 256, {:he, 784})
    |> relu
    |> w(256, 256, {:he, 256})
    |> relu
    |> w(256, 128, {:he, 256})
    |> relu
    |> w(128, 64, {:he, 128})
    |> relu
    |> w(64, 10)
    |> b(10)
    |> softmax
  end
end
