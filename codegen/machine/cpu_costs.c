#include "codegen/machine/cpu_costs.h"

#include "runtime/os/processor.h"

const CpuCosts CPU_COSTS = {
    .cycle_ns = 0.3,

    .cache_bytes = 768 << 10,
    .shared_cache_bytes = 16 << 20,
    .near_byte = 1.0 / 128,
    .far_byte = 1.0 / 12,
    .memory_byte = 1.0 / 6,
    .run_bytes = 256,
    .moved_byte = 1.0 / 2,
    .fewest_streamed = 16 << 10,
    .most_streamed = 1800000,
    .cold_bytes = 2 << 20,
    .fetched_byte = 0.5,
    .fewest_fetched = 64 << 10,
    .burst_lines = 8,

    .call = 60,
    .sharing = 1000,
    .barrier = 2000,
    .straggling = 0.1,
    .serial_cycles = 150000,
    .cut_vectors = 8,
    .cut_pairs = 3,

    .instruction = 0.5,
    .addition = 3,
    .register_tile = 20,
    .chains_wanted = 6,
    .rows_wanted = 2.5,
    .shared_vector = 0.6,
    .broadcast = 0.55,
    .embedded_broadcast = 0.5,
    .dot_product = 2.8,
    .fold = 4,
    .scattered_lane = 2,
    .transposed_vector = 5,
    .widened_vector = 2,
    .packed_element = 0.5,
    .hashed_key = 12,
    .scattered_row = 12,

    .unrolled_work = 160,
    .small_tile = 24,

    .winograd_products = 128,
    .tables_share = 0.15,
    .most_tables = 16,
    .touched_share = 0.25,

    .chunk_cycles = 400,
    .most_chunks = 64,
    .chunk_depth = 112,
    .chunk_summands = 32,
    .operands_of_a_partial = 4,
    .deep_product = 8192,
    .rigid_share = 0.05,

    .block_depth = 640,
    .strided_depth = 256,
    .block_rows = 256,
    .widened_rows = 8,
    .repacked_depth = 256,
    .repacked_reuses = 256,
    .block_bytes = 128 << 10,
};

CpuCosts cpu_costs_for_driver(void) {
    CpuCosts costs = CPU_COSTS;
    costs.straggling = 1; /* PoCL's first thread takes one work-group more than its share */
    costs.barrier = 20000;
    costs.unrolled_work = 24;
    costs.small_tile = 0;
    return costs;
}

CpuCosts cpu_costs_here(CpuCosts costs) {
    if (nnc_lines_move_cheaply()) costs.most_streamed = 0;
    return costs;
}
