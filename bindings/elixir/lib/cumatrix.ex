defmodule Cumatrix do
  @moduledoc """
  Matrices and tensors of 32-bit floats, as plain tuples.

  A matrix is `{rows, columns, binary}` in column-major order. A tensor is `{c, h, w, binary}` or
  `{n, c, h, w, binary}` in row-major order. Elements count from 1, and labels from 0.
  """

  import Deeppipe.Native, only: [call: 2]
  alias Deeppipe.{HeatMap, Native}

  @type size :: pos_integer
  @type matrix :: {size, size, binary}
  @type tensor :: {size, size, size, binary} | {size, size, size, size, binary}
  @type t :: matrix | tensor

  @doc "From a list nested 2 to 4 deep, whose first elements give the sizes."
  @spec new(list) :: t
  def new(list) when is_list(list) do
    case sizes_of(list) do
      # Row-major numbers are those of the transposed matrix.
      [rows, columns] -> transpose({columns, rows, Native.pack(list)})
      sizes when length(sizes) in 3..4 -> checked(List.to_tuple(sizes ++ [Native.pack(list)]))
      sizes -> raise ArgumentError, "a list must be nested 2 to 4 deep, not #{length(sizes)}"
    end
  end

  @doc "From 2 to 4 sizes, filled with zeros or with a last argument that is a float."
  @spec new(size, size) :: matrix
  def new(rows, columns), do: filled([rows, columns], 0.0)

  @spec new(size, size, size | float) :: t
  def new(rows, columns, value) when is_float(value), do: filled([rows, columns], value)
  def new(c, h, w), do: filled([c, h, w], 0.0)

  @spec new(size, size, size, size | float) :: tensor
  def new(c, h, w, value) when is_float(value), do: filled([c, h, w], value)
  def new(n, c, h, w), do: filled([n, c, h, w], 0.0)

  @spec new(size, size, size, size, number) :: tensor
  def new(n, c, h, w, value), do: filled([n, c, h, w], value)

  @doc "Independent standard normal values."
  @spec rand(size, size) :: matrix
  def rand(rows, columns), do: call(:rand, [positive([rows, columns])])
  @spec rand(size, size, size) :: tensor
  def rand(c, h, w), do: call(:rand, [positive([c, h, w])])
  @spec rand(size, size, size, size) :: tensor
  def rand(n, c, h, w), do: call(:rand, [positive([n, c, h, w])])

  @doc "Makes every later random draw repeatable, those of training included."
  @spec seed(integer) :: :ok
  def seed(value), do: call(:seed, [value])

  @spec ident(size) :: matrix
  def ident(size), do: call(:ident, positive([size]))

  @spec copy(t) :: t
  def copy(x), do: checked(x)

  @spec size(t) :: tuple
  def size(x), do: x |> checked() |> Tuple.delete_at(tuple_size(x) - 1)

  @spec is_matrix(term) :: boolean
  def is_matrix(x), do: is_whole(x) and tuple_size(x) == 3

  @doc "Whether it has four sizes."
  @spec is_tensor(term) :: boolean
  def is_tensor(x), do: is_whole(x) and tuple_size(x) == 5

  @spec to_list(t) :: list
  def to_list({rows, columns, _} = x), do: reshape(floats_of(transpose(x)), [rows, columns])
  def to_list(x), do: reshape(floats_of(checked(x)), Tuple.to_list(size(x)))

  @spec print(t) :: :ok
  def print(x), do: IO.puts(inspect(to_list(x), limit: :infinity, pretty: true))

  @doc "The matrix product or, with a number on either side, a multiple."
  @spec mult(t | number, t | number) :: t
  def mult(factor, x) when is_number(factor), do: call(:scale, [x, factor])
  def mult(x, factor) when is_number(factor), do: call(:scale, [x, factor])
  def mult(a, b), do: call(:matmul, [a, b])

  @doc "A matrix of one row, on either side, is repeated down the other's rows."
  @spec add(t, t) :: t
  def add(a, b), do: call(:add, [a, b])

  @spec sub(t, t) :: t
  def sub(a, b), do: call(:sub, [a, b])

  @doc "The product of each pair of elements."
  @spec emult(t, t) :: t
  def emult(a, b), do: call(:emult, [a, b])

  @spec transpose(matrix) :: matrix
  def transpose(x), do: call(:transpose, [x])

  @doc "The mean of each column, as one row."
  @spec average(matrix) :: matrix
  def average(x), do: call(:mean_rows, [x])

  @doc "The mean of each pair of elements."
  @spec average(t, t) :: t
  def average(a, b), do: sub(mult(a, 0.5), mult(b, -0.5))

  @spec sum(t) :: float
  def sum(x), do: call(:sum, [x])

  @spec trace(matrix) :: float
  def trace({size, size, _} = x), do: call(:trace, [x])
  def trace(x), do: raise(ArgumentError, "#{inspect(size(x))} is not square")

  @spec elt(matrix, size, size) :: float
  def elt(x, row, column), do: call(:get, [x, place_in(x, [row, column])])

  @doc "A copy with one element replaced."
  @spec set(matrix, size, size, number) :: matrix
  def set(x, row, column, value), do: call(:set, [x, place_in(x, [row, column]), value])

  @doc "A copy with a number added to one element."
  @spec add_diff(matrix, size, size, number) :: matrix
  def add_diff(x, row, column, value), do: call(:add_at, [x, place_in(x, [row, column]), value])
  @spec add_diff(tensor, size, size, size, size, number) :: tensor
  def add_diff(x, n, c, h, w, value), do: call(:add_at, [x, place_in(x, [n, c, h, w]), value])

  @doc "The mean over the rows of half the squared error, or of the cross-entropy."
  @spec loss(matrix, matrix, :square | :cross) :: float
  def loss(y, targets, kind), do: call(:loss, [y, targets, kind])

  @spec activate(t, :sigmoid | :tanh | :relu | :softmax) :: t
  def activate(x, function), do: call(:activate, [x, function])

  @doc "The gradient of an activation's input `x`, given `g` of its result."
  @spec diff(t, t, :sigmoid | :tanh | :relu) :: t
  def diff(g, x, function), do: call(:diff, [g, x, function])

  @spec convolute(tensor, tensor, size, size, non_neg_integer) :: tensor
  def convolute(x, filters, stride_h, stride_w, padding),
    do: call(:convolute, [x, filters, {stride_h, stride_w}, padding])

  @doc "The gradient of a convolution's input."
  @spec deconvolute(tensor, tensor, size, size, non_neg_integer) :: tensor
  def deconvolute(g, filters, stride_h, stride_w, padding),
    do: call(:deconvolute, [g, filters, {stride_h, stride_w}, padding])

  @doc "The gradient of a convolution's filters, as a mean over the batch."
  @spec gradfilter(tensor, tensor, tensor, size, size, non_neg_integer) :: tensor
  def gradfilter(x, filters, g, stride_h, stride_w, padding),
    do: call(:gradfilter, [x, filters, g, {stride_h, stride_w}, padding])

  @doc "Each tile's maximum, and its place as row * 1000 + column, both from 0."
  @spec pooling(tensor, size, size) :: {tensor, tensor}
  def pooling(x, height, width), do: call(:pooling, [x, height, width])

  @spec unpooling(tensor, tensor, size, size) :: tensor
  def unpooling(places, g, height, width),
    do: call(:unpooling, [places, g | positive([height, width])])

  @doc "Each sample as a row."
  @spec full(tensor) :: matrix
  def full({n, _, _, _, _} = x), do: call(:reshape, [x, [n, -1]])

  @spec unfull(matrix, size, size, size) :: tensor
  def unfull({n, _, _} = x, c, h, w), do: call(:reshape, [x, positive([n, c, h, w])])

  @spec sgd(t, t, number) :: t
  def sgd(w, g, rate), do: elem(call(:update, [:sgd, w, [], g, rate]), 0)

  @doc "Gives `{v, w}`."
  @spec momentum(t, t, t, number) :: {t, t}
  def momentum(w, v, g, rate), do: call(:update, [:momentum, w, [v], g, rate])

  @doc "Gives `{h, w}`."
  @spec adagrad(t, t, t, number) :: {t, t}
  def adagrad(w, h, g, rate), do: call(:update, [:adagrad, w, [h], g, rate])

  @doc "Gives `{h, w}`."
  @spec rms(t, t, t, number) :: {t, t}
  def rms(w, h, g, rate), do: call(:update, [:rms, w, [h], g, rate])

  @doc "Gives `{m, v, w}`, corrected as for a first step."
  @spec adam(t, t, t, t, number) :: {t, t, t}
  def adam(w, m, v, g, rate), do: call(:update, [:adam, w, [m, v], g, rate])

  @doc "A mask shaped like `x`: 0 with that probability, and otherwise 1 / (1 - probability)."
  @spec dropout(t, number) :: t
  def dropout(x, probability), do: call(:dropout, [x, probability])

  @doc "How many rows have their first maximum at their label."
  @spec correct(matrix, [non_neg_integer]) :: float
  def correct(y, labels), do: call(:correct, [y, labels]) / 1

  @spec accuracy(matrix, [non_neg_integer]) :: float
  def accuracy(y, labels), do: correct(y, labels) / length(labels)

  @doc "The same rows of both, drawn with replacement."
  @spec random_select(t, matrix, size) :: {t, matrix}
  def random_select(x, targets, count), do: call(:random_select, [x, targets | positive([count])])

  @doc "Subtracts each sample's mean from a tensor with four sizes, and leaves any other alone."
  @spec standardize(t) :: t
  def standardize(x), do: call(:standardize, [x])

  @spec is_equal(t, t) :: boolean
  def is_equal(a, b), do: call(:equal, [a, b])

  @doc "Whether each element of `a` is within 15% of that of `b`."
  @spec is_near(t, t) :: boolean
  def is_near(a, b), do: size(a) == size(b) and call(:near, [a, b, 0.15])

  @doc "Prints the id, the maximum, the minimum and the mean. Raises for NaN or infinity."
  @spec analizer(t, term) :: :ok
  def analizer(x, id) do
    case call(:summary, [x]) do
      {max, min, mean} -> IO.puts("id=#{inspect(id)} max=#{max} min=#{min} average=#{mean}")
      :not_finite -> raise "analizer #{inspect(id)} has found NaN or infinity"
    end
  end

  @doc "Draws channel `c` of sample `n` in the terminal."
  @spec visualizer(tensor, size, size) :: :ok
  def visualizer({_, channels, h, w, data} = x, n, c) do
    [sample, channel, _, _] = place_in(x, [n, c, 1, 1])
    bytes = 4 * h * w
    plane = {1, h, w, binary_part(data, (sample * channels + channel) * bytes, bytes)}
    plane |> to_list() |> hd() |> HeatMap.draw() |> IO.write()
  end

  @doc "Row `row`, from 0, of every sample."
  @spec pickup(tensor, non_neg_integer) :: matrix
  def pickup({n, _, columns, _} = x, row) do
    place_in(x, [1, row + 1, 1])
    call(:reshape, [call(:slice, [x, row, row + 1]), [n, columns]])
  end

  @doc "The columns in four equal parts."
  @spec slice(matrix) :: {matrix, matrix, matrix, matrix}
  def slice({_, columns, _} = x) when rem(columns, 4) == 0 do
    width = div(columns, 4)
    List.to_tuple(for part <- 0..3, do: call(:slice, [x, part * width, (part + 1) * width]))
  end

  def slice(x), do: raise(ArgumentError, "the columns of #{inspect(size(x))} are not four parts")

  @spec unslice(matrix, matrix, matrix, matrix) :: matrix
  def unslice(a, b, c, d), do: call(:join, [a, b, c, d])

  @doc "Nests a list's elements in these sizes."
  @spec reshape(list, [size]) :: list
  def reshape(list, [_ | inner] = sizes) do
    flat = List.flatten(list)

    if length(flat) != Enum.product(positive(sizes)) do
      raise ArgumentError,
            "#{length(flat)} elements do not fill #{inspect(sizes, charlists: :as_lists)}"
    end

    List.foldr(inner, flat, &chunks_of/2)
  end

  @doc "An element of a list, from 1."
  @spec nth(list, size) :: term
  def nth(list, place) when place >= 1, do: Enum.fetch!(list, place - 1)

  defp chunks_of(_size, []), do: []

  defp chunks_of(size, list) do
    {chunk, rest} = :lists.split(size, list)
    [chunk | chunks_of(size, rest)]
  end

  defp sizes_of([first | _] = list), do: [length(list) | sizes_of(first)]
  defp sizes_of([]), do: raise(ArgumentError, "a list must not be empty")
  defp sizes_of(_element), do: []

  defp filled(sizes, value), do: call(:fill, [positive(sizes), value])

  defp positive(sizes) do
    if Enum.all?(sizes, &is_size/1),
      do: sizes,
      else: raise(ArgumentError, "sizes must be positive integers, not #{inspect(sizes)}")
  end

  defp is_size(size), do: is_integer(size) and size > 0

  defp is_whole(x) when tuple_size(x) in 3..5 do
    {data, sizes} = List.pop_at(Tuple.to_list(x), -1)

    is_binary(data) and Enum.all?(sizes, &is_size/1) and
      byte_size(data) == 4 * Enum.product(sizes)
  end

  defp is_whole(_other), do: false

  defp checked(x) do
    if is_whole(x),
      do: x,
      else:
        raise(
          ArgumentError,
          "expected sizes and a binary of as many floats, not #{inspect(x, limit: 8)}"
        )
  end

  # A pattern would stop, without a word, at the first NaN or infinity.
  defp floats_of(x) do
    data = elem(x, tuple_size(x) - 1)
    floats = for <<value::float-32-native <- data>>, do: value

    if 4 * length(floats) == byte_size(data),
      do: floats,
      else:
        raise(ArithmeticError, "Elixir's floats cannot be NaN or infinite, as some of these are")
  end

  defp place_in(x, place) do
    sizes = Tuple.to_list(size(x))
    inside? = fn {at, size} -> is_integer(at) and at in 1..size end

    unless length(place) == length(sizes) and Enum.all?(Enum.zip(place, sizes), inside?) do
      raise ArgumentError, "#{inspect(List.to_tuple(place))} is outside #{inspect(size(x))}"
    end

    Enum.map(place, &(&1 - 1))
  end
end
