defmodule DeeppipeTest do
  use Deeppipe.Case
  import Network

  defnetwork cnn(_x) do
    _x
    |> f(3, 2, 2, 3, {2, 1}, 1, 0.5)
    |> tanh
    |> pooling(2, 2)
    |> f(2, 2, 3, 8)
    |> relu
    |> full
    |> w(16, 3, {:he, 4})
    |> b(3, 0.2)
    |> softmax
  end

  defnetwork dense(_x) do
    _x
    |> w(2, 8, {:xavier, 2}, 0.05)
    |> b(8, 0.1, 0.05)
    |> sigmoid
    |> w(8, 2, 0.5, 0.05, 0.05)
    |> b(2, 0.0, 0.05)
  end

  defnetwork given(_x) do
    _x |> cf([[[1, 2]]]) |> analizer(5) |> full |> cw([[1, 0], [0, -1]]) |> cb([[10, 20]])
  end

  defp weights(network), do: for(layer <- network, tuple_size(layer) > 5, do: elem(layer, 1))

  defp two_clusters do
    labels = for n <- 1..100, do: rem(n, 2)
    noise = CM.to_list(CM.mult(CM.rand(100, 2), 0.3))
    points = for {label, [a, b]} <- Enum.zip(labels, noise), do: [a + 2 * label - 1, b]
    [points, Enum.map(labels, &Deeppipe.to_onehot(&1, 1)), points, labels]
  end

  defp run(function, network, arguments),
    do:
      capture_io(fn ->
        assert apply(Deeppipe, function, [network | two_clusters() ++ arguments]) == :ok
      end)

  test "layers have their elements and defaults" do
    assert [
             {:filter, {3, 2, 3, 2, _}, {2, 1}, 1, 0.5, 0.1, 0.0, state},
             {:function, :tanh},
             {:pooling, 2, 2},
             {:filter, {8, 3, 2, 2, _}, {1, 1}, 0, 0.1, 0.1, 0.0, _},
             {:function, :relu},
             {:full},
             {:weight, {16, 3, _}, {:he, 4}, 0.1, 0.0, _},
             {:bias, {1, 3, _}, 0.2, 0.1, 0.0, _},
             {:function, :softmax}
           ] = cnn(0)

    assert state == CM.new(3, 2, 3, 2)
    assert cnn(0) != cnn(0)
    assert elem(Network.Layers.b(4), 1) == CM.new(1, 4)
    he = elem(Network.Layers.w(100, 100, {:he, 50}), 1)
    assert_in_delta CM.sum(CM.emult(he, he)) / 10_000, 2 / 50, 0.003
  end

  test "an unknown layer does not compile" do
    source = "defmodule Bad do import Network; defnetwork n(_x) do _x |> lstm(2, 3) end end"
    assert_raise CompileError, ~r/lstm\(2, 3\) is no layer/, fn -> Code.eval_string(source) end
  end

  test "forward gives each result, the output first" do
    x = CM.new([[[[1, 2, 3]]]])
    {results, printed} = with_io(fn -> Deeppipe.forward(x, given(0), [x]) end)
    assert results == Enum.map([[[15, 12]], [[5, -8]], [[5, 8]], [[[[5, 8]]]]], &CM.new/1) ++ [x]
    assert printed == "id=5 max=8.0 min=5.0 average=6.5\n"
  end

  test "gradient agrees with numerical_gradient, for either loss" do
    x = CM.rand(3, 2, 7, 5)
    targets = CM.new([[1, 0, 0], [0, 0, 1], [0, 1, 0]])

    for network <- [cnn(0), List.replace_at(cnn(0), -1, {:function, :sigmoid})] do
      exact = weights(Deeppipe.gradient(x, network, targets))
      numerical = weights(Deeppipe.numerical_gradient(x, network, targets))
      assert length(exact) == 4

      for {a, b} <- Enum.zip(exact, numerical) do
        assert CM.sum(CM.emult(a, a)) > 1.0e-6
        assert_close(a, b, 1.0e-6)
      end
    end
  end

  test "gradients are means over the batch, and dropout masks only them" do
    network = [Network.Layers.cw([[1], [1]])]
    [gradient] = weights(Deeppipe.gradient(CM.new([[1, 2], [3, 4]]), network, CM.new(2, 1)))
    assert gradient == CM.new([[12], [17]])

    dropping = [Network.Layers.w(50, 1, 1.0, 0.1, 0.5)]
    x = CM.new(1, 50, 1.0)
    assert_close(hd(Deeppipe.forward(x, dropping, [])), CM.mult(x, hd(weights(dropping))))
    [masked] = weights(Deeppipe.gradient(x, dropping, CM.new(1, 1)))
    assert Enum.count(CM.to_list(masked), &(&1 == [0.0])) in 10..40
  end

  test "learning updates every layer as Cumatrix would, and carries its state" do
    network = dense(0)
    gradients = Deeppipe.gradient(CM.rand(4, 2), network, CM.rand(4, 2))

    {{:bias, b, _, _, _, zero}, {:bias, g, _, _, _, _}} =
      {Enum.at(network, 1), Enum.at(gradients, 1)}

    bias_after =
      &Enum.at(
        Enum.reduce(1..&2, network, fn _, net -> Deeppipe.learning(net, gradients, &1) end),
        1
      )

    assert bias_after.(:sgd, 1) == {:bias, CM.sgd(b, g, 0.05), 0.1, 0.05, 0.0, zero}
    {v, once} = CM.momentum(b, zero, g, 0.05)
    {v, twice} = CM.momentum(once, v, g, 0.05)
    assert bias_after.(:momentum, 2) == {:bias, twice, 0.1, 0.05, 0.0, v}
    {m, v, once} = CM.adam(b, zero, zero, g, 0.05)
    assert bias_after.(:adam, 1) == {:bias, once, 0.1, 0.05, 0.0, {m, v}}
  end

  test "train corrects Adam by the real count of steps" do
    # With one gradient throughout, each rightly corrected step is as long as the rate.
    network = [{:bias, CM.new(1, 1), 0.1, 0.001, 0.0, CM.new(1, 1)}]

    capture_io(fn -> Deeppipe.try(network, [[0]], [[1000]], [[0]], [0], :square, :adam, 1, 50) end)

    assert_close(hd(weights(Deeppipe.load("temp.ex"))), [[0.05]])
  end

  for method <- [:sgd, :momentum, :adagrad, :rms, :adam], loss <- [:cross, :square] do
    test "#{method} learns with #{loss}, and goes on from its file" do
      network = dense(0) ++ [{:function, :softmax}]
      printed = run(:train, network, [unquote(loss), unquote(method), 7, 12])

      assert printed =~
               ~r/epoch 12\n.*\]\(100%\)\nrandom loss = [\d.e-]+\n.*\ntime: [\d.e-]+ second\n$/

      assert length(accuracies(printed)) == 12 and List.last(accuracies(printed)) > 95
      assert hd(accuracies(run(:retry, "temp.ex", [unquote(loss), :adagrad, 50, 1]))) > 95
    end
  end

  test "a run that diverges raises, and leaves the earlier file" do
    File.write!("temp.ex", "[]")
    network = [Network.Layers.w(2, 2, 1.0, 1.0e6)]

    assert_raise RuntimeError, ~r/lower learning rate/, fn ->
      run(:train, network, [:square, :sgd, 5, 3])
    end

    assert File.read!("temp.ex") == "[]"
  end

  test "a file that is no saved network is not replaced" do
    File.write!("temp.ex", "defmodule Mine do\nend\n")
    network = [Network.Layers.w(2, 2)]
    assert_raise ArgumentError, ~r/remove it first/, fn -> Deeppipe.save("temp.ex", network) end

    assert_raise ArgumentError, ~r/remove it first/, fn ->
      run(:train, network, [:square, :sgd, 5, 1])
    end

    assert File.read!("temp.ex") == "defmodule Mine do\nend\n"
  end

  test "another method's state is not taken for a velocity" do
    run(:try, dense(0), [:square, :adagrad, 5, 2000])
    before = weights(Deeppipe.load("temp.ex"))
    run(:retry, "temp.ex", [:square, :momentum, 50, 1])

    for {a, b} <- Enum.zip(weights(Deeppipe.load("temp.ex")), before),
        do: assert_close(a, b, 0.05)
  end

  test "one step that is not finite among many raises" do
    [[_ | points] | others] = two_clusters()

    arguments =
      [[Network.Layers.w(2, 2)], [[1.0e30, 0] | points] | others] ++ [:square, :sgd, 1, 2000]

    assert_raise RuntimeError, ~r/not finite/, fn ->
      capture_io(fn -> apply(Deeppipe, :try, arguments) end)
    end
  end

  test "an analizer's name is saved, or refused before training" do
    run(:try, [{:analizer, "the input"} | dense(0)], [:square, :sgd, 5, 1])
    assert hd(Deeppipe.load("temp.ex")) == {:analizer, "the input"}
    File.write!("net.ex", "[{:analizer, :never_an_atom_r}]")
    assert Deeppipe.load("net.ex") == [{:analizer, "never_an_atom_r"}]

    assert_raise ArgumentError, ~r/cannot be saved/, fn ->
      run(:train, [{:analizer, self()} | dense(0)], [:square, :sgd, 5, 1_000_000_000])
    end
  end

  test "bad runs raise" do
    for {network, arguments} <- [
          {cnn(0), [:cross, :sgd, 5, 1]},
          {dense(0), [:hinge, :sgd, 5, 1]},
          {dense(0), [:cross, :lion, 5, 1]},
          {dense(0), [:cross, :sgd, 0, 1]},
          {[{:weight, 1}], [:cross, :sgd, 5, 1]},
          {[{:function, :relu}], [:cross, :sgd, 5, 1]}
        ] do
      assert_raise ArgumentError, fn -> run(:train, network, arguments) end
    end
  end

  test "a saved network is Elixir's text, and comes back exactly" do
    network = cnn(0)

    network =
      Deeppipe.learning(
        network,
        Deeppipe.gradient(CM.rand(1, 2, 7, 5), network, CM.new([[0, 1, 0]])),
        :adam
      )

    assert Deeppipe.save("net.ex", network) == :ok
    assert Deeppipe.load("net.ex") == network
    {[{:filter, filters, _, _, _, _, _, {m, _v}} | _] = term, _} = Code.eval_file("net.ex")
    assert CM.new(filters) == elem(hd(network), 1) and is_list(m)
    File.write!("inspected.ex", inspect(term, limit: :infinity, pretty: true))
    assert Deeppipe.load("inspected.ex") == network
  end

  test "load runs no code, and refuses what is no network" do
    for text <- [
          ~s|[File.write!("ran", "")]|,
          "[{:full}] ++ []",
          "[{:full}",
          "[{:never_an_atom_q}]",
          "{:full}",
          "[{:full, 1}]",
          ""
        ] do
      File.write!("net.ex", text)
      assert_raise ArgumentError, fn -> Deeppipe.load("net.ex") end
    end

    assert File.ls!() == ["net.ex"]
  end

  test "utilities" do
    assert Deeppipe.to_onehot(1, 2) === [0.0, 1.0, 0.0]
    assert Deeppipe.normalize([1, 5], -1, 2) === [0.0, 2.0]
    {xs, ts} = Deeppipe.random_select([[1], [2], [3]], [[10], [20], [30]], 40, 2)
    assert CM.mult(xs, 10.0) == ts
    assert xs |> CM.to_list() |> Enum.uniq() |> Enum.sort() == [[1.0], [2.0]]
    assert capture_io(fn -> Deeppipe.progress(0.5) end) =~ ~r/^\r\[#+ {25}\]\(50%\)$/

    assert capture_io(fn -> Deeppipe.print([Network.Layers.cb([1]), {:full}]) end) ==
             "bias\n[[1.0]]\n{:full}\n"

    assert Deeppipe.gbc()
    assert_raise RuntimeError, &Deeppipe.stop/0
  end
end
