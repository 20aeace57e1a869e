defmodule Network do
  @moduledoc """
  Describes networks.

      import Network

      defnetwork small(_x) do
        _x |> f(3, 3, 1, 8) |> relu |> pooling(2, 2) |> full |> w(1352, 10) |> b(10) |> softmax
      end

  `Network.Layers` has the layers.
  """

  @doc "Defines a function that ignores its argument, and gives a list of new layers."
  defmacro defnetwork(head, do: body) do
    [_input | steps] = Macro.unpipe(body)
    layers = for {step, _place} <- steps, do: layer_of(step, __CALLER__)

    quote do
      def unquote(head), do: unquote(layers)
    end
  end

  defp layer_of({name, meta, context}, caller) when is_atom(name) and is_atom(context),
    do: layer_of({name, meta, []}, caller)

  defp layer_of(step, caller) do
    with {name, _meta, arguments} when is_list(arguments) <- step,
         true <- {name, length(arguments)} in Network.Layers.__info__(:functions) do
      quote do: Network.Layers.unquote(name)(unquote_splicing(arguments))
    else
      _ ->
        raise CompileError,
          file: caller.file,
          line: caller.line,
          description: "#{Macro.to_string(step)} is no layer that defnetwork knows"
    end
  end
end
