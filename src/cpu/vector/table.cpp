#include "cpu/vector/floats.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {

Routines make_routines() {
  return {lanes,
          lanes * tile_vectors,
          multiply,
          pack,
          deliver,
          winograd_routines<3>(),
          winograd_routines<5>(),
          depthwise,
          max_pool,
          loop_for,
          transfer,
          finish,
          sum_rows,
          spread_rows};
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
