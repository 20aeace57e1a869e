#pragma once

namespace convoy::detail::cli {

/// The whole `convoy` command; gives its exit status. It is a part of the library, so that the
/// library need not export all that the command uses.
int run_command_line(int argc, const char* const* argv);

}  // namespace convoy::detail::cli
