#include "boundary.hpp"

#include <filesystem>
#include "convoy/device.hpp"

namespace convoy::detail::c {
namespace {

std::string& last_message() {
  thread_local std::string message;
  return message;
}

convoy_status failure(convoy_status status, const char* message) noexcept try {
  last_message() = message;
  return status;
} catch (const std::bad_alloc&) {
  last_message().clear();
  return status;
}

}  // namespace

convoy_status guarded(const std::function<void()>& call) noexcept try {
  call();
  return CONVOY_OK;
} catch (const Cancelled& error) {
  return failure(CONVOY_CANCELLED, error.what());
} catch (const UsageError& error) {
  return failure(CONVOY_ERROR_USAGE, error.what());
} catch (const ShapeError& error) {
  return failure(CONVOY_ERROR_SHAPE, error.what());
} catch (const FileError& error) {
  return failure(CONVOY_ERROR_FILE, error.what());
} catch (const std::filesystem::filesystem_error& error) {
  return failure(CONVOY_ERROR_FILE, error.what());
} catch (const MemoryError& error) {
  return failure(CONVOY_ERROR_MEMORY, error.what());
} catch (const std::bad_alloc&) {
  return failure(CONVOY_ERROR_MEMORY, "there is not enough memory");
} catch (const std::exception& error) {
  return failure(CONVOY_ERROR, error.what());
} catch (...) {
  return failure(CONVOY_ERROR, "a callback has thrown an exception");
}

}  // namespace convoy::detail::c

const char* convoy_last_error() { return convoy::detail::c::last_message().c_str(); }

const char* convoy_version() { return CONVOY_VERSION; }

convoy_status convoy_set_threads(int count) {
  return convoy::detail::c::guarded([=] { convoy::set_threads(count); });
}
