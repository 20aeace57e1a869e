defmodule Mix.Tasks.Compile.ConvoyNif do
  @moduledoc """
  Builds the NIF with CMake: against the Convoy that CMake finds, or else with the one around it.
  """
  use Mix.Task.Compiler

  @impl true
  def run(_arguments) do
    # Beside the environments' folders, since all of them can share it.
    build = Path.join(Path.dirname(Mix.Project.build_path()), "convoy_nif")
    priv = Path.join(Mix.Project.app_path(), "priv")
    jobs = System.get_env("CMAKE_BUILD_PARALLEL_LEVEL", "#{System.schedulers_online()}")

    unless File.exists?(Path.join(build, "cmake_install.cmake")) do
      Mix.shell().info("Building Convoy's NIF. Without an installed Convoy, this takes minutes.")
      headers = Path.join([:code.root_dir(), "usr", "include"])

      cmake(
        ["-S", Path.join(__DIR__, "c_src"), "-B", build] ++
          ["-DCMAKE_BUILD_TYPE=Release", "-DERLANG_INCLUDE_DIR=#{headers}"]
      )
    end

    cmake(["--build", build, "--parallel", jobs])
    cmake(["--install", build, "--component", "nif", "--prefix", priv])
    {:ok, []}
  end

  defp cmake(arguments) do
    program = System.find_executable("cmake") || Mix.raise("Convoy's NIF needs cmake")

    case System.cmd(program, arguments, stderr_to_stdout: true) do
      {_output, 0} -> :ok
      {output, _status} -> Mix.raise("cannot build Convoy's NIF:\n\n#{output}")
    end
  end
end

defmodule Deeppipe2.MixProject do
  use Mix.Project

  def project do
    [
      app: :deeppipe2,
      version: "2.0.0",
      elixir: "~> 1.14",
      description: "DeepPipe2's interface, on Convoy",
      compilers: [:convoy_nif | Mix.compilers()],
      deps: []
    ]
  end

  def application do
    [extra_applications: [:inets, :public_key, :ssl], env: [device: :auto]]
  end
end
