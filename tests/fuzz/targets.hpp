// The parsers written here, each as a function of a file's bytes.
#pragma once

#include <map>
#include <string_view>

namespace convoy::test {

using FuzzTarget = void (*)(std::string_view bytes);

const std::map<std::string_view, FuzzTarget>& fuzz_targets();

/// False if the target refuses the bytes with an Error. Any other exception is a finding.
bool is_accepted(FuzzTarget target, std::string_view bytes);

}  // namespace convoy::test
