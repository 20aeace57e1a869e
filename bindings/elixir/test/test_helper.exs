defmodule Deeppipe.Case do
  use ExUnit.CaseTemplate

  using do
    quote do
      import Deeppipe.Case
      import ExUnit.CaptureIO
      alias Cumatrix, as: CM
    end
  end

  # Training writes to the working directory.
  setup do
    Cumatrix.seed(1)
    folder = Path.join(System.tmp_dir!(), "deeppipe-#{System.pid()}-#{System.unique_integer()}")
    File.mkdir_p!(folder)
    earlier = File.cwd!()
    File.cd!(folder)

    on_exit(fn ->
      File.cd!(earlier)
      File.rm_rf!(folder)
    end)
  end

  def assert_close(found, expected, tolerance \\ 1.0e-5)

  def assert_close(found, expected, tolerance) when is_list(expected),
    do: assert_close(found, Cumatrix.new(expected), tolerance)

  def assert_close(found, expected, tolerance) do
    assert Cumatrix.size(found) == Cumatrix.size(expected)
    flat = &List.flatten(Cumatrix.to_list(&1))
    for {a, b} <- Enum.zip(flat.(found), flat.(expected)), do: assert_in_delta(a, b, tolerance)
  end

  @doc "The percentages that a run has printed."
  def accuracies(output) do
    for [_, rate] <- Regex.scan(~r/^accuracy rate = ([\d.]+)%$/m, output),
        do: String.to_float(rate)
  end

  def fashion_mnist, do: System.get_env("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
end

ExUnit.start(timeout: 300_000)
