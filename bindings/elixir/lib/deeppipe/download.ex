defmodule Deeppipe.Download do
  @moduledoc false

  @idx_files for part <- ["train", "t10k"],
                 kind <- ["images-idx3", "labels-idx1"],
                 do: "#{part}-#{kind}-ubyte"

  @homes %{
    mnist: "https://ossci-datasets.s3.amazonaws.com/mnist",
    fashion:
      "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
    cifar10: "https://www.cs.toronto.edu/~kriz",
    iris: "https://archive.ics.uci.edu/ml/machine-learning-databases/iris"
  }

  @spec run(atom) :: :ok
  def run(name) when name in [:mnist, :fashion] do
    for file <- @idx_files, do: write("#{name}/#{file}", :zlib.gunzip(fetch(name, file <> ".gz")))
    :ok
  end

  def run(:iris), do: write("iris/iris.data", fetch(:iris, "iris.data"))

  def run(:cifar10) do
    archive = fetch(:cifar10, "cifar-10-binary.tar.gz")
    {:ok, files} = :erl_tar.extract({:binary, archive}, [:compressed, :memory])
    for {path, bytes} <- files, do: write("cifar-10-batches-bin/#{Path.basename(path)}", bytes)
    :ok
  end

  def run(other),
    do:
      raise(
        ArgumentError,
        "unknown data #{inspect(other)}; choose from #{inspect(Map.keys(@homes))}"
      )

  defp fetch(name, file) do
    {:ok, _} = Application.ensure_all_started(:inets)
    {:ok, _} = Application.ensure_all_started(:ssl)
    url = "#{Application.get_env(:deeppipe2, :mirrors, [])[name] || @homes[name]}/#{file}"

    case :httpc.request(:get, {url, []}, options_for(url), body_format: :binary) do
      {:ok, {{_, 200, _}, _headers, body}} -> body
      {:ok, {{_, status, _}, _headers, _body}} -> raise "cannot download #{url}: status #{status}"
      {:error, reason} -> raise "cannot download #{url}: #{inspect(reason)}"
    end
  end

  defp options_for("https:" <> _) do
    checks = [
      verify: :verify_peer,
      cacerts: :public_key.cacerts_get(),
      customize_hostname_check: [match_fun: :public_key.pkix_verify_hostname_match_fun(:https)]
    ]

    [connect_timeout: 30_000, ssl: checks]
  end

  defp options_for(_url), do: [connect_timeout: 30_000]

  defp write(path, bytes) do
    File.mkdir_p!(Path.dirname(path))
    File.write!(path, bytes)
  end
end
