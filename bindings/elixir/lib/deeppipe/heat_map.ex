defmodule Deeppipe.HeatMap do
  @moduledoc false

  # The greys of a terminal with 256 colours.
  @darkest 232
  @steps 23

  @doc "Rows of numbers, from black for the least to white for the greatest."
  @spec draw([[number]]) :: iodata
  def draw(rows) do
    {least, greatest} = rows |> List.flatten() |> Enum.min_max()
    spread = if greatest > least, do: greatest - least, else: 1

    for row <- rows do
      cells =
        for value <- row do
          [IO.ANSI.color_background(@darkest + round(@steps * (value - least) / spread)), "  "]
        end

      [cells, IO.ANSI.reset(), "\n"]
    end
  end
end
