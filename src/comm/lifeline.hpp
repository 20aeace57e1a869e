// How ranks on one machine see that one of them has died. Neither MPI nor NCCL sees that through
// shared memory or NVLink: they wait for ever.
#pragma once

#include <sys/types.h>

#include <array>

namespace convoy::detail {

/// A pipe that this process holds open. Dying closes it; an orderly end writes a byte first.
class Lifeline {
 public:
  /// Where another process finds it.
  struct Address {
    pid_t process;
    int descriptor;
    dev_t device;
    ino_t inode;
  };

  Lifeline();
  ~Lifeline();
  Lifeline(const Lifeline&) = delete;
  Lifeline& operator=(const Lifeline&) = delete;

  [[nodiscard]] Address address() const;

 private:
  std::array<int, 2> ends_{};
};

/// The far end of another process's lifeline.
class LifelineEnd {
 public:
  explicit LifelineEnd(const Lifeline::Address& address);
  ~LifelineEnd();
  LifelineEnd(const LifelineEnd&) = delete;
  LifelineEnd& operator=(const LifelineEnd&) = delete;

  /// Never true of a process that is out of sight, as one in another container is.
  [[nodiscard]] bool has_died() const;

 private:
  int descriptor_ = -1;
};

}  // namespace convoy::detail
