defmodule Deeppipe.Example do
  @moduledoc false
  # What the example modules share. Each gives its samples and its networks, and gets the functions
  # that train on them.

  @type part :: :train | :test

  @callback samples(part, network :: [tuple]) :: {Deeppipe.data(), [non_neg_integer]}

  defmacro __using__(classes: classes, runs: runs) do
    definitions =
      for {name, {network, method}} <- runs do
        quote do
          @doc "Trains `#{unquote(network)}/1` with `:#{unquote(method)}`, and saves to `temp.ex`."
          @spec unquote(name)(pos_integer, pos_integer) :: :ok
          def unquote(name)(batch, epochs),
            do: run(:train, unquote(network)(0), unquote(method), batch, epochs)

          @doc "Goes on from `temp.ex`."
          @spec unquote(:"re#{name}")(pos_integer, pos_integer) :: :ok
          def unquote(:"re#{name}")(batch, epochs),
            do: run(:train, Deeppipe.load("temp.ex"), unquote(method), batch, epochs)
        end
      end

    [{first, {network, method}} | _] = runs

    quote do
      import Network
      @behaviour Deeppipe.Example

      unquote_splicing(definitions)

      @doc "`#{unquote(first)}/2` for a number of batches."
      @spec try(pos_integer, pos_integer) :: :ok
      def try(batch, batches), do: run(:try, unquote(network)(0), unquote(method), batch, batches)

      @doc "Goes on from `temp.ex`."
      @spec retry(pos_integer, pos_integer) :: :ok
      def retry(batch, batches),
        do: run(:try, Deeppipe.load("temp.ex"), unquote(method), batch, batches)

      defp onehots(labels), do: Enum.map(labels, &Deeppipe.to_onehot(&1, unquote(classes) - 1))

      defp run(function, network, method, batch, count) do
        {inputs, labels} = samples(:train, network)
        {tests, test_labels} = samples(:test, network)
        data = [inputs, onehots(labels), tests, test_labels]
        apply(Deeppipe, function, [network | data] ++ [:cross, method, batch, count])
      end
    end
  end

  @doc "Pictures of these sizes, whose levels are `(byte + bias) / divisor`."
  @spec pictures(binary, [pos_integer], number, number) :: Cumatrix.t()
  def pictures(bytes, sizes, bias, divisor) do
    floats = for <<byte <- bytes>>, into: <<>>, do: <<(byte + bias) / divisor::float-32-native>>
    List.to_tuple([div(byte_size(bytes), Enum.product(sizes)) | sizes] ++ [floats])
  end

  @doc "The file's bytes, also if it is gzipped and named so."
  @spec read!(Path.t(), atom) :: binary
  def read!(path, download) do
    cond do
      File.exists?(path) -> File.read!(path)
      File.exists?(path <> ".gz") -> :zlib.gunzip(File.read!(path <> ".gz"))
      true -> raise "#{Path.expand(path)} is missing; Deeppipe.download(:#{download}) fetches it"
    end
  end
end
