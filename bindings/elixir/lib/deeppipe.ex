defmodule Deeppipe do
  @moduledoc """
  Trains and runs the networks of `Network.defnetwork/2`.

  Data is nested lists, or the values of `Cumatrix`. Training and `accuracy/4` subtract each
  picture's mean first, and use a GPU where there is one; `config :deeppipe2, device: :cpu` keeps
  them from that.
  """

  import Deeppipe.Layer, only: [has_weights: 1, only_shows: 1]
  import Deeppipe.Native, only: [call: 2]
  alias Deeppipe.{Download, Layer, NetworkFile, Training}

  @type network :: [tuple]
  @type data :: list | Cumatrix.t()
  @type labels :: [non_neg_integer]
  @type loss :: :cross | :square
  @type method :: :sgd | :momentum | :adagrad | :rms | :adam
  @type count :: pos_integer

  @doc """
  Trains on batches drawn with replacement, reports after each epoch, and saves to `temp.ex`.
  """
  @spec train(network, data, data, data, labels, loss, method, count, count) :: :ok
  def train(network, inputs, onehots, tests, labels, loss, method, batch, epochs) do
    Training.run(
      training(network, inputs, onehots, tests, labels, loss, method, batch),
      {:epochs, epochs}
    )
  end

  @doc "`train/9` for a saved network."
  @spec retrain(Path.t(), data, data, data, labels, loss, method, count, count) :: :ok
  def retrain(file, inputs, onehots, tests, labels, loss, method, batch, epochs),
    do: train(load(file), inputs, onehots, tests, labels, loss, method, batch, epochs)

  @doc "`train/9` for a number of batches."
  @spec try(network, data, data, data, labels, loss, method, count, count) :: :ok
  def try(network, inputs, onehots, tests, labels, loss, method, batch, batches) do
    Training.run(
      training(network, inputs, onehots, tests, labels, loss, method, batch),
      {:batches, batches}
    )
  end

  @doc "`try/9` for a saved network."
  @spec retry(Path.t(), data, data, data, labels, loss, method, count, count) :: :ok
  def retry(file, inputs, onehots, tests, labels, loss, method, batch, batches),
    do: __MODULE__.try(load(file), inputs, onehots, tests, labels, loss, method, batch, batches)

  @doc "Each layer's result, the last first, in front of `earlier`. No weight is masked."
  @spec forward(Cumatrix.t(), network, list) :: list
  def forward(x, network, earlier) do
    results = call(:forward, [Layer.encode(network), x])
    show(network, [x | results])
    Enum.reverse(results, earlier)
  end

  @doc """
  The network with the gradients of the batch's mean loss in place of its weights. That loss is the
  cross-entropy after a final softmax, and otherwise half the squared error.
  """
  @spec gradient(Cumatrix.t(), network, Cumatrix.t()) :: network
  def gradient(x, network, targets) do
    if Enum.any?(network, &only_shows(&1)), do: forward(x, network, [])
    Layer.put_weights(network, call(:gradient, [Layer.encode(network), x, targets]))
  end

  @doc "The same by central differences in 64 bits, with no weight masked."
  @spec numerical_gradient(Cumatrix.t(), network, Cumatrix.t()) :: network
  def numerical_gradient(x, network, targets),
    do: Layer.put_weights(network, call(:numerical_gradient, [Layer.encode(network), x, targets]))

  @doc "One update. A network holds no count of steps, so Adam corrects as for its first."
  @spec learning(network, network, method) :: network
  def learning(network, gradients, method \\ :sgd) do
    learnt = call(:learn, [Layer.encode(network), Layer.encode(gradients), method])
    Layer.put_learnt(network, learnt, method)
  end

  @doc "The fraction of the samples whose largest output is at their label."
  @spec accuracy(data, network, labels, count) :: float
  def accuracy(inputs, network, labels, batch) do
    samples = Training.as_tensor(inputs)
    call(:accuracy, [Layer.encode(network), samples, labels, batch, Training.device()])
  end

  @doc "Writes the network, with its optimizer's state, as the text of a term."
  @spec save(Path.t(), network) :: :ok
  defdelegate save(file, network), to: NetworkFile

  @doc "Reads such a file. It evaluates nothing."
  @spec load(Path.t()) :: network
  defdelegate load(file), to: NetworkFile

  @doc "Fetches a data set into the working directory, for the example of its name."
  @spec download(:mnist | :fashion | :cifar10 | :iris) :: :ok
  defdelegate download(name), to: Download, as: :run

  @doc "`count` samples with their targets, drawn with replacement from the first `range`."
  @spec random_select(list, list, count, count) :: {Cumatrix.t(), Cumatrix.t()}
  def random_select(inputs, targets, count, range) do
    pairs = inputs |> Enum.take(range) |> Enum.zip(targets) |> List.to_tuple()
    places = Cumatrix.new(for place <- 0..(tuple_size(pairs) - 1)//1, do: [place])
    {drawn, _} = Cumatrix.random_select(places, places, count)
    {xs, ts} = Enum.unzip(for [place] <- Cumatrix.to_list(drawn), do: elem(pairs, round(place)))
    {Cumatrix.new(xs), Cumatrix.new(ts)}
  end

  @doc "`largest + 1` floats, of which that at `label`, from 0, is 1."
  @spec to_onehot(non_neg_integer, non_neg_integer) :: [float]
  def to_onehot(label, largest) when label in 0..largest//1,
    do: for(place <- 0..largest, do: if(place == label, do: 1.0, else: 0.0))

  def to_onehot(label, largest),
    do: raise(ArgumentError, "the label #{inspect(label)} is not from 0 to #{inspect(largest)}")

  @doc "`(x + bias) / divisor` for each element."
  @spec normalize([number], number, number) :: [float]
  def normalize(list, bias, divisor), do: for(x <- list, do: (x + bias) / divisor)

  @doc "Prints a network, a matrix, a tensor or any other term."
  @spec print(term) :: :ok
  def print(list) when is_list(list), do: Enum.each(list, &print/1)

  def print(layer) when has_weights(layer) do
    IO.puts(elem(layer, 0))
    Cumatrix.print(elem(layer, 1))
  end

  def print(x) when tuple_size(x) in 3..5 and is_binary(elem(x, tuple_size(x) - 1)),
    do: Cumatrix.print(x)

  def print(other), do: IO.puts(inspect(other))

  @spec newline() :: :ok
  def newline, do: IO.puts("")

  @doc "Draws a bar for a fraction, over the line's earlier one."
  @spec progress(number) :: :ok
  def progress(fraction) do
    bar = "#" |> String.duplicate(round(50 * fraction)) |> String.pad_trailing(50)
    IO.write("\r[#{bar}](#{round(100 * fraction)}%)")
  end

  @doc "Collects this process's garbage."
  @spec gbc() :: true
  def gbc, do: :erlang.garbage_collect()

  @doc "Raises, to stop a program that is being debugged."
  @spec stop() :: no_return
  def stop, do: raise("stop")

  defp training(network, inputs, targets, tests, labels, loss, method, batch) do
    %Training{
      network: network,
      inputs: inputs,
      targets: targets,
      tests: tests,
      labels: labels,
      loss: loss,
      method: method,
      batch: batch
    }
  end

  # `values` are the first layer's input, and then the results of the layers that compute.
  defp show([], _values), do: :ok

  defp show([layer | layers], [x | later] = values) do
    case layer do
      {:analizer, id} -> Cumatrix.analizer(x, id)
      {:visualizer, n, c} -> Cumatrix.visualizer(x, n, c)
      _computes -> :ok
    end

    show(layers, if(only_shows(layer), do: values, else: later))
  end
end
