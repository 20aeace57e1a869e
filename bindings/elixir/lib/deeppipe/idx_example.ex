defmodule Deeppipe.IdxExample do
  @moduledoc false
  # The readers of `MNIST` and `Fashion`, whose files are alike.

  alias Deeppipe.Example

  defmacro __using__(folder: folder) do
    readers =
      for part <- [:train, :test] do
        quote do
          @doc "The first `count` pictures, from 0 to 1: as `[1][28][28]` lists, or flat."
          @spec unquote(:"#{part}_image")(pos_integer, :structure | :flatten) :: list
          def unquote(:"#{part}_image")(count, form \\ :structure) do
            Cumatrix.to_list(
              Deeppipe.IdxExample.pictures(unquote(folder), unquote(part), count, form)
            )
          end

          @spec unquote(:"#{part}_label")(pos_integer | :all) :: [0..9]
          def unquote(:"#{part}_label")(count \\ :all),
            do: Deeppipe.IdxExample.labels(unquote(folder), unquote(part), count)

          @spec unquote(:"#{part}_label_onehot")(pos_integer) :: [[float]]
          def unquote(:"#{part}_label_onehot")(count),
            do: onehots(unquote(:"#{part}_label")(count))
        end
      end

    quote do
      unquote_splicing(readers)

      @impl true
      def samples(part, [first | _]) do
        form = if elem(first, 0) == :filter, do: :structure, else: :flatten

        {Deeppipe.IdxExample.pictures(unquote(folder), part, :all, form),
         Deeppipe.IdxExample.labels(unquote(folder), part, :all)}
      end
    end
  end

  @spec pictures(atom, Example.part(), pos_integer | :all, :structure | :flatten) :: Cumatrix.t()
  def pictures(folder, part, count, :flatten),
    do: Cumatrix.full(pictures(folder, part, count, :structure))

  def pictures(folder, part, count, :structure) do
    path = path_of(folder, part, "images-idx3")

    case Example.read!(path, folder) do
      <<0x803::32, total::32, height::32, width::32, bytes::binary>>
      when byte_size(bytes) == total * height * width ->
        taken = binary_part(bytes, 0, at_most(count, total) * height * width)
        Example.pictures(taken, [1, height, width], 0, 255)

      _other ->
        raise "#{path} is no whole IDX file of pictures"
    end
  end

  @spec labels(atom, Example.part(), pos_integer | :all) :: [byte]
  def labels(folder, part, count) do
    path = path_of(folder, part, "labels-idx1")

    case Example.read!(path, folder) do
      <<0x801::32, total::32, bytes::binary-size(total)>> ->
        :binary.bin_to_list(bytes, 0, at_most(count, total))

      _other ->
        raise "#{path} is no whole IDX file of labels"
    end
  end

  defp at_most(:all, total), do: total
  defp at_most(count, total), do: min(count, total)

  defp path_of(folder, :train, kind), do: "#{folder}/train-#{kind}-ubyte"
  defp path_of(folder, :test, kind), do: "#{folder}/t10k-#{kind}-ubyte"
end
