#include "codegen/machine/sweep_costs.h"

const SweepCosts CPU_SWEEP_COSTS = {
    .vast_length = 512,
    .narrowest_length = 64,
    .vast_growth = 8,
    .weighted_growth = 8,
    .vast_elements = 1 << 24,
    .banded_elements = 1 << 20,
    .kept_copies = 1 << 24,
    .most_sweeps = 8,
    .strip_step = 64,
    .strip_elements = 1 << 22,
    .strip_block = 128,
    .crossing_tiles = 32,
    .band_unit = 64,
};

enum { LEAST_LOCAL_BYTES = 4096 };

/* A gradient holds two strips, and a third of the memory is left for the slabs of products. A product with a weight is
   deep, so it is computed again only where storing it would take a gigabyte. */
SweepCosts gpu_sweep_costs(int local_bytes) {
    return (SweepCosts){
        .vast_length = 64,
        .narrowest_length = 64,
        .vast_growth = 2,
        .weighted_growth = 8,
        .weighted_elements = 1 << 28,
        .kept_copies = 1 << 26,
        .most_sweeps = local_bytes < LEAST_LOCAL_BYTES ? 0 : 8,
        .strip_step = 4,
        .strip_elements = local_bytes / 3 / (int)sizeof(float),
        .narrowest_strip = 16,
        .strip_block = 128,
    };
}
