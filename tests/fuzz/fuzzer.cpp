// libFuzzer's entry points, for the target that CONVOY_FUZZ_TARGET names.
#include <cstdio>
#include <cstdlib>

#include "fuzz/targets.hpp"

namespace {

const convoy::test::FuzzTarget* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const char* name = std::getenv("CONVOY_FUZZ_TARGET");
  const auto found = convoy::test::fuzz_targets().find(name ? name : "");
  if (found == convoy::test::fuzz_targets().end()) {
    std::fputs("CONVOY_FUZZ_TARGET must name one of tests/fuzz/targets.cpp\n", stderr);
    std::exit(2);
  }
  target = &found->second;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t count) {
  convoy::test::is_accepted(*target, {bytes, count});
  return 0;
}
