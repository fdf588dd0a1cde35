#include "codegen/machine/cpu_costs.h"

const CpuCosts CPU_COSTS = {
    .cycle_ns = 0.3,

    .cache_bytes = 768 << 10,
    .shared_cache_bytes = 16 << 20,
    .near_byte = 1.0 / 128,
    .far_byte = 1.0 / 12,
    .memory_byte = 1.0 / 6,
    .moved_byte = 1.0 / 2,
    .fewest_streamed = 16 << 10,
    .most_streamed = 1800000,

    .call = 60,
    .sharing = 1000,
    .barrier = 2000,
    .straggling = 0.1,
    .serial_cycles = 150000,
    .cut_vectors = 8,
    .cut_pairs = 3,

    .register_tile = 20,
    .scattered_lane = 2,
    .transposed_vector = 5,
    .packed_element = 0.5,
    .hashed_key = 12,

    .chunk_cycles = 400,
    .most_chunks = 64,
    .chunk_depth = 128,
    .chunk_summands = 8,
    .operands_of_a_partial = 3,
    .deep_product = 8192,

    .block_depth = 256,
    .block_rows = 128,
    .block_bytes = 128 << 10,
};
