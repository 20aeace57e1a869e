defmodule Deeppipe.Literals do
  @moduledoc false
  # Lists, tuples, numbers and atoms as Elixir's text. `inspect` and `Code.string_to_quoted` are too
  # slow for a network's millions of numbers.

  @spec format(term) :: iodata
  def format(number) when is_float(number), do: :erlang.float_to_binary(number, [:short])
  def format(list) when is_list(list), do: IO.iodata_to_binary([?[, joined(list), ?]])
  def format(tuple) when is_tuple(tuple), do: [?{, joined(Tuple.to_list(tuple)), ?}]
  def format(other) when is_integer(other) or is_atom(other), do: inspect(other)
  def format(other), do: raise(ArgumentError, "#{inspect(other)} cannot be saved")

  defp joined(items), do: Enum.map_intersperse(items, ", ", &format/1)

  @doc "It evaluates nothing, and makes no new atom. An error has the offset of the byte at fault."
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

  defp scalar(word, text) do
    cond do
      String.starts_with?(word, ":") ->
        word |> String.slice(1..-1//1) |> String.to_existing_atom()

      String.contains?(word, ".") ->
        String.to_float(word)

      true ->
        String.to_integer(word)
    end
  rescue
    ArgumentError -> throw({:unexpected, text})
  end

  defp word_length(<<byte, rest::binary>>, length) when byte not in ~c",]} \t\r\n",
    do: word_length(rest, length + 1)

  defp word_length(_rest, length), do: length

  defp skip(<<byte, rest::binary>>) when byte in ~c" \t\r\n", do: skip(rest)
  defp skip(text), do: text
end
