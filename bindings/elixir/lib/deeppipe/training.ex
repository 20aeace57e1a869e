defmodule Deeppipe.Training do
  @moduledoc false
  # A run of `Deeppipe.train/9` or `Deeppipe.try/9`. The network and the data stay in the library,
  # which takes the steps in bursts.

  import Deeppipe.Layer, only: [has_weights: 1]
  import Deeppipe.Native, only: [call: 2]
  alias Deeppipe.{Layer, Literals}

  @enforce_keys [:network, :inputs, :targets, :tests, :labels, :loss, :method, :batch]
  defstruct @enforce_keys

  @spec run(%__MODULE__{}, {:epochs | :batches, non_neg_integer}) :: :ok
  def run(%__MODULE__{batch: batch} = run, {unit, count})
      when is_integer(batch) and batch > 0 and is_integer(count) and count >= 0 do
    IO.puts("preparing data")

    run =
      Enum.reduce(
        [:inputs, :targets, :tests],
        run,
        &Map.update!(&2, &1, fn data -> as_tensor(data) end)
      )

    # Whatever would stop the scoring or the saving stops the run now.
    Deeppipe.accuracy(run.tests, run.network, run.labels, batch)
    for layer when not has_weights(layer) <- run.network, do: Literals.format(layer)

    Deeppipe.NetworkFile.require_replaceable("temp.ex")
    settings = [run.loss, run.method, batch, device()]

    trainer =
      call(:start_training, [Layer.encode(run.network), run.inputs, run.targets | settings])

    {microseconds, network} = :timer.tc(fn -> train(run, trainer, unit, count) end)
    Deeppipe.save("temp.ex", network)
    IO.puts("time: #{microseconds / 1_000_000} second")
  end

  def run(%__MODULE__{batch: batch}, {unit, count}),
    do:
      raise(
        ArgumentError,
        "cannot train #{inspect(count)} #{unit} with a batch of #{inspect(batch)}"
      )

  @spec as_tensor(list | Cumatrix.t()) :: Cumatrix.t()
  def as_tensor(list) when is_list(list), do: Cumatrix.new(list)
  def as_tensor(tensor), do: Cumatrix.copy(tensor)

  @spec device() :: atom
  def device, do: Application.get_env(:deeppipe2, :device, :auto)

  defp train(run, trainer, :batches, count), do: take_steps(run, trainer, count)

  defp train(run, trainer, :epochs, count) do
    steps = div(elem(run.inputs, 0) + run.batch - 1, run.batch)

    Enum.reduce(1..count//1, run.network, fn epoch, _earlier ->
      IO.puts("\nepoch #{epoch}")
      take_steps(run, trainer, steps)
    end)
  end

  defp take_steps(run, trainer, steps) do
    advance(trainer, 0, steps)
    network = Layer.put_learnt(run.network, call(:learnt, [trainer]), run.method)
    {inputs, targets} = call(:draw, [trainer])
    [output | _] = Deeppipe.forward(inputs, network, [inputs])
    IO.puts("random loss = #{Cumatrix.loss(output, targets, run.loss)}")

    IO.puts(
      "accuracy rate = #{100 * Deeppipe.accuracy(run.tests, network, run.labels, run.batch)}%"
    )

    network
  end

  defp advance(_trainer, steps, steps), do: Deeppipe.newline()

  defp advance(trainer, done, steps) do
    done = done + call(:advance, [trainer, steps - done])
    Deeppipe.progress(done / steps)
    advance(trainer, done, steps)
  end
end
