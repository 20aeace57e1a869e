#pragma once

#include <stdexcept>

#include "convoy/export.h"

namespace CONVOY_EXPORT convoy {

/// The base of everything that Convoy throws. Its message names the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Operands whose shapes, types or devices do not fit an operator.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// A setting that is unknown or out of range.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A file that the system would not read or write.
class FileError : public Error {
 public:
  using Error::Error;
};

/// The device has too little memory.
class MemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace convoy
