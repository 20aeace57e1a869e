defmodule CumatrixTest do
  use Deeppipe.Case

  defp floats(values), do: for(value <- values, into: <<>>, do: <<value::float-32-native>>)
  defp wide, do: CM.new([[1, 2, 3], [4, 5, 6]])
  defp picture, do: CM.new([[[[1, 2, 3], [4, 5, 6], [7, 8, 9]]]])

  test "matrices are column-major and tensors row-major" do
    assert wide() == {2, 3, floats([1, 4, 2, 5, 3, 6])}
    nested = [[[[1.0, 2.0]], [[3.0, 4.0]]], [[[5.0, 6.0]], [[7.0, 8.0]]]]
    assert CM.new(nested) == {2, 2, 1, 2, floats(1..8)}
    assert CM.new(hd(nested)) == {2, 1, 2, floats(1..4)}
    assert CM.to_list(CM.new(nested)) == nested
    assert CM.to_list(wide()) == [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]
    assert CM.new([[1, 2, 3], [4, [5, 6]]]) == wide()
  end

  test "a last float fills, and a last integer is a size" do
    assert CM.new(1, 2) == {1, 2, floats([0, 0])}
    assert CM.new(1, 2, 3.0) == {1, 2, floats([3, 3])}
    assert CM.size(CM.new(1, 2, 3)) == {1, 2, 3}
    assert CM.new(1, 1, 2, 0.5) == {1, 1, 2, floats([0.5, 0.5])}
    assert CM.size(CM.new(1, 2, 3, 4)) == {1, 2, 3, 4}
    assert CM.new(1, 1, 1, 1, 2.0) == {1, 1, 1, 1, floats([2])}
    assert CM.ident(2) == CM.copy(CM.new([[1, 0], [0, 1]]))
    assert Enum.map([wide(), picture(), {1, 1, 1}], &CM.is_matrix/1) == [true, false, false]

    assert Enum.map([picture(), CM.rand(1, 2, 3), :other], &CM.is_tensor/1) == [
             true,
             false,
             false
           ]
  end

  test "random values are normal, differ from call to call, and follow the seed" do
    x = CM.rand(100, 200)
    assert_in_delta CM.sum(CM.emult(x, x)) / 20_000, 1, 0.05
    assert x != CM.rand(100, 200)
    CM.seed(1)
    assert x == CM.rand(100, 200)
  end

  test "arithmetic" do
    assert CM.mult(wide(), CM.transpose(wide())) == CM.new([[14, 32], [32, 77]])
    assert CM.mult(2.0, picture()) == CM.add(picture(), picture())
    assert CM.sub(CM.mult(wide(), 3.0), wide()) == CM.emult(wide(), CM.new(2, 3, 2.0))
    row = CM.new([[10, 20, 30]])
    assert CM.add(row, wide()) == CM.new([[11, 22, 33], [14, 25, 36]])
    assert CM.add(wide(), row) == CM.add(row, wide())
    assert CM.average(wide()) == CM.new([[2.5, 3.5, 4.5]])
    assert CM.average(wide(), CM.new(2, 3)) == CM.mult(wide(), 0.5)
    assert {CM.sum(wide()), CM.trace(CM.ident(3))} === {21.0, 3.0}
  end

  test "elements count from 1" do
    assert CM.elt(wide(), 2, 1) === 4.0
    assert CM.set(wide(), 1, 3, 9.0) == CM.new([[1, 2, 9], [4, 5, 6]])
    assert CM.add_diff(wide(), 2, 2, 0.5) == CM.new([[1, 2, 3], [4, 5.5, 6]])
    assert CM.add_diff(CM.new(1, 2, 1, 2), 1, 2, 1, 1, 7.0) == CM.new([[[[0, 0]], [[7, 0]]]])
    assert CM.nth([:a, :b], 1) == :a
  end

  test "activations, their gradients, and losses" do
    x = CM.new([[-1, 0, 2]])
    assert CM.activate(x, :relu) == CM.new([[0, 0, 2]])
    assert CM.diff(CM.new(1, 3, 5.0), x, :relu) == CM.new([[0, 0, 5]])
    assert_close(CM.activate(x, :sigmoid), [[0.268941, 0.5, 0.880797]])
    assert_close(CM.diff(x, x, :tanh), [[-0.419974, 0, 0.141302]])
    assert_close(CM.activate(x, :softmax), [[0.042010, 0.114195, 0.843795]])
    assert CM.loss(wide(), CM.new(2, 3), :square) === 91 / 4

    assert_in_delta CM.loss(CM.new([[0.25, 0.75]]), CM.new([[1, 0]]), :cross),
                    :math.log(4),
                    1.0e-5
  end

  test "a convolution and its two gradients" do
    filter = CM.new([[[[1, 0], [0, -2]]]])
    assert_close(CM.convolute(picture(), filter, 1, 1, 0), [[[[-9, -10], [-12, -13]]]])
    assert_close(CM.convolute(picture(), filter, 3, 2, 1), [[[[-2, -6], [0, 8]]]])
    g = CM.new([[[[1, 2]]]])
    assert_close(CM.deconvolute(g, filter, 1, 2, 0), [[[[1, 0, 2, 0], [0, -2, 0, -4]]]])
    twice = CM.new(CM.to_list(picture()) ++ CM.to_list(picture()))

    assert_close(CM.gradfilter(twice, filter, CM.new(2, 1, 2, 2, 1.0), 1, 1, 0), [
      [[[12, 16], [24, 28]]]
    ])
  end

  test "pooling gives places that unpooling takes" do
    x = CM.new([[[[1, 5, 2, 2], [3, 4, 2, 7]]]])
    {y, places} = CM.pooling(x, 2, 2)
    assert {y, places} == {CM.new([[[[5, 7]]]]), CM.new([[[[1, 1003]]]])}
    assert CM.unpooling(places, y, 2, 2) == CM.new([[[[0, 5, 0, 0], [0, 0, 0, 7]]]])
  end

  test "shapes change in row-major order" do
    x = CM.new(CM.reshape(Enum.to_list(1..8), [2, 2, 1, 2]))
    rows = CM.new([[1, 2, 3, 4], [5, 6, 7, 8]])
    assert CM.full(x) == rows
    assert CM.unfull(rows, 2, 1, 2) == x
    assert CM.pickup(CM.new([[[1, 2], [3, 4]], [[5, 6], [7, 8]]]), 1) == CM.new([[3, 4], [7, 8]])
    {a, b, c, d} = CM.slice(rows)
    assert {b, CM.unslice(a, b, c, d)} == {CM.new([[2], [6]]), rows}
    assert_close(CM.full(CM.standardize(x)), [[-1.5, -0.5, 0.5, 1.5], [-1.5, -0.5, 0.5, 1.5]])
    assert CM.standardize(rows) == rows
  end

  test "each optimizer's step" do
    [w, g, state] = for value <- [1.0, 3.0, 16.0], do: CM.new(1, 1, value)

    numbers = fn results ->
      for x <- Tuple.to_list(results), do: Float.round(CM.elt(x, 1, 1), 4)
    end

    assert numbers.({CM.sgd(w, g, 0.1)}) == [0.7]
    assert numbers.(CM.momentum(w, state, g, 0.1)) == [14.1, 15.1]
    assert numbers.(CM.adagrad(w, state, g, 0.1)) == [25.0, 0.94]
    assert numbers.(CM.rms(w, state, g, 0.1)) == [15.93, 0.9248]
    assert numbers.(CM.adam(w, CM.new(1, 1), CM.new(1, 1), g, 0.1)) == [0.3, 0.009, 0.9]
  end

  test "masks, draws and scores" do
    mask =
      CM.dropout(CM.new(100, 100), 0.75) |> CM.to_list() |> List.flatten() |> Enum.frequencies()

    assert Map.keys(mask) == [0.0, 4.0]
    assert_in_delta mask[4.0], 2500, 200
    {xs, ts} = CM.random_select(CM.new([[[1, 1]], [[2, 2]]]), CM.new([[1, 1], [2, 2]]), 20)
    assert CM.pickup(xs, 0) == ts and CM.sum(ts) > 40 and CM.sum(ts) < 80
    scores = CM.new([[-3, -1, -2], [5, 5, 0]])
    assert {CM.correct(scores, [1, 1]), CM.accuracy(scores, [1, 0])} === {1.0, 1.0}
  end

  test "comparisons mind signs and shapes" do
    assert CM.is_equal(wide(), wide()) and CM.is_near(CM.mult(wide(), 1.1), wide())
    refute CM.is_near(CM.mult(wide(), -1.0), wide())
    refute CM.is_near(CM.mult(wide(), 1.2), wide())
    refute CM.is_equal(CM.new(1, 2), CM.new(2, 1)) or CM.is_near(CM.new(1, 2), CM.new(2, 2))
  end

  test "what is printed" do
    assert capture_io(fn -> CM.analizer(wide(), 7) end) == "id=7 max=6.0 min=1.0 average=3.5\n"
    assert capture_io(fn -> CM.print(CM.new([[1], [2]])) end) == "[[1.0], [2.0]]\n"
    x = CM.new([[[[9, 9]], [[0, 1]]]])
    assert capture_io(fn -> CM.visualizer(x, 1, 2) end) == "\e[48;5;232m  \e[48;5;255m  \e[0m\n"
  end

  test "what is not finite raises when it is read" do
    overflow = CM.mult(CM.new([[1, 3.0e38, 1]]), 10.0)
    assert_raise RuntimeError, ~r/NaN or infinity/, fn -> CM.analizer(overflow, 1) end
    assert_raise RuntimeError, ~r/not finite/, fn -> CM.sum(overflow) end
    assert_raise ArithmeticError, fn -> CM.to_list(overflow) end
  end

  test "bad arguments raise" do
    for call <- [
          fn -> CM.transpose({100, 100, floats([1])}) end,
          fn -> CM.sum({-1, -1, floats([1])}) end,
          fn -> CM.sum({4_294_967_296, 4_294_967_296, <<>>}) end,
          fn -> CM.to_list({2, 2, 2, floats([1])}) end,
          fn -> CM.new([[1, 2], [3]]) end,
          fn -> CM.new([[1, :two]]) end,
          fn -> CM.new([1, 2]) end,
          fn -> CM.new(0, 2) end,
          fn -> CM.mult(wide(), wide()) end,
          fn -> CM.sub(wide(), CM.new(1, 3)) end,
          fn -> CM.add(wide(), CM.new(2, 1)) end,
          fn -> CM.trace(wide()) end,
          fn -> CM.average(wide(), CM.new(1, 3)) end,
          fn -> CM.correct(wide(), [0, 3]) end,
          fn -> CM.adagrad(wide(), CM.new(2, 3, -1.0), wide(), 0.1) end,
          fn -> CM.elt(wide(), 0, 1) end,
          fn -> CM.activate(wide(), :swish) end,
          fn -> CM.activate(picture(), :softmax) end,
          fn -> CM.convolute(picture(), CM.new(1, 2, 2, 2), 1, 1, 0) end,
          fn -> CM.convolute(picture(), CM.new(1, 1, 2, 2), 0, 1, 0) end,
          fn -> CM.pooling(picture(), 2, 2) end,
          fn -> CM.pooling(CM.new(1, 1, 2, 1002), 2, 2) end,
          fn -> CM.unpooling(CM.new(1, 1, 1, 1, 2.0), CM.new(1, 1, 1, 1), 2, 2) end,
          fn -> CM.sgd(wide(), CM.new(1, 3), 0.1) end,
          fn -> CM.sum(Enum.reduce(1..100_000, [], fn _, inner -> [inner] end)) end
        ] do
      assert_raise ArgumentError, call
    end

    assert_raise RuntimeError, ~r/no room/, fn -> CM.new(10_000_000, 10_000_000) end
  end

  test "no mix of odd arguments brings down the VM" do
    :rand.seed(:exsss, 1)

    tensors = [
      wide(),
      picture(),
      CM.new(1, 1, 2, 2, 1.0),
      CM.new(2, 2, 2),
      {2, 3, <<1>>},
      {0, 0, <<>>}
    ]

    others = [
      0,
      1,
      2,
      -1,
      2 ** 40,
      2 ** 63 - 1,
      -(2 ** 63),
      2 ** 70,
      0.5,
      :relu,
      :cross,
      [0, 9],
      self()
    ]

    raised =
      for {name, arity} <- CM.__info__(:functions),
          name not in [:print, :analizer, :visualizer],
          _ <- 1..150 do
        leading = Enum.random(0..arity)

        arguments =
          for place <- 1..arity, do: Enum.random(if place <= leading, do: tensors, else: others)

        try do
          apply(CM, name, arguments) && false
        rescue
          _ -> true
        end
      end

    assert true in raised and false in raised
    assert CM.sum(wide()) == 21.0
  end

  test "processes may call at the same time" do
    sums =
      Task.async_stream(1..50, &CM.sum(CM.mult(CM.new(40, 40, &1 / 1), CM.ident(40))),
        max_concurrency: 25
      )

    assert Enum.to_list(sums) == for(n <- 1..50, do: {:ok, 1600.0 * n})
  end
end
