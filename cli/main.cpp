#include "command_line.hpp"

int main(int argc, char** argv) { return convoy::detail::cli::run_command_line(argc, argv); }
