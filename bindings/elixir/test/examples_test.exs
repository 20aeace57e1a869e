defmodule ExamplesTest do
  use Deeppipe.Case

  @manual Path.expand("../../../docs/elixir.md", __DIR__)

  # Pictures that are bright in the band of rows that their label names.
  defp picture(label, side),
    do:
      for(
        row <- 0..(side - 1),
        into: <<>>,
        do: :binary.copy(<<if(div(row, 2) == label, do: 255, else: 0)>>, side)
      )

  defp labels, do: for(n <- 0..199, do: rem(n, 10))

  defp idx_files do
    for part <- ["train", "t10k"],
        {kind, bytes} <- [
          {"images-idx3",
           [<<0x803::32, 200::32, 28::32, 28::32>> | Enum.map(labels(), &picture(&1, 28))]},
          {"labels-idx1", [<<0x801::32, 200::32>> | labels()]}
        ],
        do: {"#{part}-#{kind}-ubyte.gz", :zlib.gzip(bytes)}
  end

  defp cifar_archive do
    records =
      IO.iodata_to_binary(for label <- labels(), do: [label, :binary.copy(picture(label, 32), 3)])

    files =
      for name <- ["data_batch_1.bin", "test_batch.bin"],
          do: {~c"cifar-10-batches-bin/#{name}", records}

    :ok = :erl_tar.create("archive", files, [:compressed])
    File.read!("archive")
  end

  defp iris_rows do
    for n <- 1..30,
        {species, size} <- [{"setosa", 1}, {"versicolor", 4}, {"virginica", 7}],
        into: "" do
      "5.#{rem(n, 10)},3.0,#{size}.#{rem(n, 7)},1,Iris-#{species}\r\n"
    end
  end

  setup do
    File.mkdir!("served")
    files = [{"cifar-10-binary.tar.gz", cifar_archive()}, {"iris.data", iris_rows() <> "\n"}]
    for {name, bytes} <- files ++ idx_files(), do: File.write!("served/" <> name, bytes)
    root = String.to_charlist(Path.expand("served"))

    {:ok, server} =
      :inets.start(:httpd,
        port: 0,
        bind_address: {127, 0, 0, 1},
        server_name: ~c"mirror",
        server_root: root,
        document_root: root
      )

    url = "http://127.0.0.1:#{:httpd.info(server)[:port]}"
    Application.put_env(:deeppipe2, :mirrors, mnist: url, fashion: url, cifar10: url, iris: url)
    on_exit(fn -> :inets.stop(:httpd, server) end)
  end

  for {module, data, runs} <- [
        {MNIST, :mnist,
         [:sgd, :resgd, :momentum, :adagrad, :rms, :adam, :cnn, :recnn, :st, :pad, :drop, :long]},
        {Fashion, :fashion, [:sgd, :momentum, :adagrad, :readagrad, :rms, :adam]},
        {CIFAR, :cifar10, [:sgd, :momentum, :adagrad, :rms, :adam]}
      ] do
    test "#{inspect(module)} downloads its data, and each of its runs learns" do
      assert Deeppipe.download(unquote(data)) == :ok

      for run <- unquote(runs) do
        printed = capture_io(fn -> apply(unquote(module), run, [10, 3]) end)
        assert {run, true} == {run, List.last(accuracies(printed)) > 90}
      end
    end
  end

  test "Iris learns, also by batches" do
    Deeppipe.download(:iris)
    assert hd(Iris.train_image()) == [5.1, 3.0, 1.1, 1.0]
    assert List.last(accuracies(capture_io(fn -> Iris.sgd(10, 40) end))) > 95
    assert [_] = accuracies(capture_io(fn -> Iris.try(10, 200) end))
    assert hd(accuracies(capture_io(fn -> Iris.retry(10, 200) end))) > 95
  end

  test "the readers give lists" do
    Deeppipe.download(:mnist)
    Deeppipe.download(:cifar10)
    assert [[[first_row | _]], _] = MNIST.train_image(2, :structure)
    assert first_row == List.duplicate(1.0, 28)
    assert MNIST.test_image(2, :flatten) == Enum.map(MNIST.test_image(2), &List.flatten/1)
    assert {MNIST.test_label(3), CIFAR.train_label(3)} == {[0, 1, 2], [0, 1, 2]}
    assert MNIST.train_label_onehot(1) == [Deeppipe.to_onehot(0, 9)]
    assert CIFAR.test_image(1) |> List.flatten() |> Enum.min_max() == {-1.0, 127 / 128}
  end

  test "missing and damaged data raise" do
    assert_raise RuntimeError, ~r/Deeppipe.download\(:mnist\)/, fn -> MNIST.sgd(10, 1) end
    File.mkdir!("mnist")
    File.write!("mnist/train-images-idx3-ubyte", <<0x803::32, 5::32, 28::32, 28::32, 0>>)
    assert_raise RuntimeError, ~r/no whole IDX file/, fn -> MNIST.sgd(10, 1) end
    File.rm!("served/iris.data")
    assert_raise RuntimeError, ~r/status 404/, fn -> Deeppipe.download(:iris) end
  end

  test "the manual's example learns Fashion-MNIST" do
    File.ln_s!(fashion_mnist(), "fashion")
    [_, example] = Regex.run(~r/^```elixir\n(.*?)^```$/ms, File.read!(@manual))
    {{accuracy, _}, printed} = with_io(fn -> Code.eval_string(example) end)
    assert accuracy > 0.75
    assert 100 * accuracy == List.last(accuracies(printed))
  end
end
