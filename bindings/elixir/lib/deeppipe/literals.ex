defmodule Deeppipe.Literals do
  @moduledoc false
  # Lists, tuples, numbers, atoms and plain strings as Elixir's text. `inspect` and `Code.string_to_quoted` are too
  # slow for a network's millions of numbers.

  @spec format(term) :: iodata
  def format(number) when is_float(number), do: :erlang.float_to_binary(number, [:short])
  def format(list) when is_list(list), do: IO.iodata_to_binary([?[, joined(list), ?]])
  def format(tuple) when is_tuple(tuple), do: [?{, joined(Tuple.to_list(tuple)), ?}]

  def format(other) do
    text = inspect(other)

    if match?({:ok, ^other}, parse(text)),
      do: text,
      else: raise(ArgumentError, "#{text} cannot be saved")
  end

  defp joined(items), do: Enum.map_intersperse(items, ", ", &format/1)

  @doc """
  It evaluates nothing, and makes no new atom: an unknown one becomes a string.
  An error has the offset of the byte at fault.
  """
  @spec parse(binary) :: {:ok, term} | {:error, non_neg_integer}
  def parse(text) do
    {term, rest} = value(skip(text))
    if skip(rest) == "", do: {:ok, term}, else: throw({:unexpected, skip(rest)})
  catch
    {:unexpected, rest} -> {:error, byte_size(text) - byte_size(rest)}
  end

  defp value("[" <> rest), do: items(skip(rest), ?], [])

  defp value("{" <> rest) do
    {members, rest} = items(skip(rest), ?}, [])
    {List.to_tuple(members), rest}
  end

  defp value("\"" <> rest = text) do
    case :binary.split(rest, "\"") do
      [string, rest] ->
        if String.contains?(string, ["\\", "\#{"]),
          do: throw({:unexpected, text}),
          else: {string, rest}

      [_unclosed] ->
        throw({:unexpected, text})
    end
  end

  defp value(text) do
    length = word_length(text, 0)
    <<word::binary-size(length), rest::binary>> = text
    {scalar(word, text), rest}
  end

  defp items(<<closing, rest::binary>>, closing, found), do: {Enum.reverse(found), rest}

  defp items(text, closing, found) do
    {item, rest} = value(text)

    case skip(rest) do
      "," <> rest -> items(skip(rest), closing, [item | found])
      <<^closing, rest::binary>> -> {Enum.reverse([item | found]), rest}
      rest -> throw({:unexpected, rest})
    end
  end

  defp scalar(":" <> name, _text) do
    String.to_existing_atom(name)
  rescue
    ArgumentError -> name
  end

  defp scalar(word, text) do
    if String.contains?(word, "."), do: String.to_float(word), else: String.to_integer(word)
  rescue
    ArgumentError -> throw({:unexpected, text})
  end

  defp word_length(<<byte, rest::binary>>, length) when byte not in ~c",]} \t\r\n",
    do: word_length(rest, length + 1)

  defp word_length(_rest, length), do: length

  defp skip(<<byte, rest::binary>>) when byte in ~c" \t\r\n", do: skip(rest)
  defp skip(text), do: text
end
