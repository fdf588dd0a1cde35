/* What a job costs on a CPU: its arithmetic, and its data, which is cheaper the less has been touched since its last
   use. */
#include "codegen/schedule/cpu/cpu.h"

#include "ir/support/integers.h"

#include <math.h>

enum { REMEMBERED_TENSORS = 61, REMEMBERED_KERNELS = 1024 };

typedef struct {
    const Target *target;
    double tile_bytes;    /* that one tile touches */
    double tiles_in_turn; /* that one thread runs */
    double touched;       /* bytes so far */
    struct {
        const Tensor *tensor;
        double touched;
    } uses[REMEMBERED_TENSORS];
    bool has_kernel[REMEMBERED_KERNELS];
} Traffic;

static double between(double low, double high, double share) { return low + (high - low) * fmin(fmax(share, 0), 1); }

/* For a byte that was last used `distance` bytes ago. */
static double byte_cycles(const CpuCosts *cpu, double distance) {
    double quarter = cpu->cache_bytes / 4.0;
    double far = between(cpu->far_byte, cpu->memory_byte, distance / cpu->shared_cache_bytes);
    return between(cpu->near_byte, far, (distance - quarter) / (3 * quarter));
}

static double bytes_in(const Access *access, const Shape *box) {
    return (double)access_elements(access, box) * tensor_element_bytes(access->tensor);
}

/* A large product goes over each factor again for each block of the other's. */
static double passes_over(const Access *access, const Share *share, const CpuCosts *cpu) {
    const Kernel *kernel = share->kernel;
    if (access->after_reduction || !kernel_is_contraction(kernel)) return 0;
    return (double)ceil_div(access_reuses(access, &share->box), cpu->block_rows) - 1;
}

static double first_use_cycles(const Traffic *t, const Access *access, const Share *share) {
    const CpuCosts *cpu = &t->target->costs;
    double after_last_tile = byte_cycles(cpu, t->tile_bytes);
    if (access_stores(access) && access->tensor->storage == STORAGE_TEMPORARY) return after_last_tile;
    double cold = byte_cycles(cpu, fmax(t->tile_bytes, 2 * bytes_in(access, &share->kernel->loops)));
    if (share->fastest_axis == NO_AXIS || access_uses_axis(access, share->fastest_axis) || access->index != NO_TERM)
        return cold;
    int axis = share->fastest_axis;
    double in_turn = fmin(t->tiles_in_turn, (double)ceil_div(share->kernel->loops.dims[axis], share->box.dims[axis]));
    return between(after_last_tile, cold, 1 / in_turn);
}

/* Whether it will be in scratch, where a tile's share lies in one run that no other thread comes near. */
static bool stays_in_job(const Traffic *t, const Tensor *tensor) {
    if (tensor->storage != STORAGE_TEMPORARY || !tensor->accesses.count) return false;
    EACH (access, tensor->accesses)
        if (!t->has_kernel[(*access)->kernel->id % REMEMBERED_KERNELS]) return false;
    return true;
}

/* Memory streams well only in long runs, which a cut across the vectors breaks. A packed panel is one run. */
static double shortness(const Traffic *t, const Access *access, const Share *share) {
    int axis = share->kernel->vector_axis, width = extent_of(&share->box, axis);
    if (width == extent_of(&share->kernel->loops, axis) || access->tensor->layout->block ||
        !access_uses_axis(access, axis) || stays_in_job(t, access->tensor))
        return 1;
    return 1 + t->target->costs.run_bytes / ((double)width * dtype_size(access->tensor->dtype));
}

static double access_cycles(Traffic *t, const Access *access, const Share *share) {
    const CpuCosts *cpu = &t->target->costs;
    double bytes = bytes_in(access, &share->box);
    int slot = access->tensor->id % REMEMBERED_TENSORS;
    bool is_known = t->uses[slot].tensor == access->tensor;
    double each = is_known ? byte_cycles(cpu, t->touched - t->uses[slot].touched)
                           : first_use_cycles(t, access, share) * shortness(t, access, share);
    t->uses[slot].tensor = access->tensor;
    t->uses[slot].touched = t->touched;
    t->touched += bytes;
    return bytes * (each + passes_over(access, share, cpu) * byte_cycles(cpu, bytes));
}

/* Tiles that cut vectors in two would gather weights. Those narrower than a pair of lines would fight over them. */
static double narrowness(const Traffic *t, const Share *share) {
    const Kernel *kernel = share->kernel;
    int width = extent_of(&share->box, kernel->vector_axis);
    if (width == extent_of(&kernel->loops, kernel->vector_axis)) return 1;
    if (width % t->target->lanes) return t->target->costs.cut_vectors;
    bool fights = false;
    EACH (access, kernel->accesses)
        fights |= width < 2 * LINE_ELEMENTS && access_stores(*access) && !stays_in_job(t, (*access)->tensor);
    return fights ? t->target->costs.cut_pairs : 1;
}

static double bytes_of_tile(const Share *shares, int count) {
    const Tensor *seen[REMEMBERED_TENSORS] = {0};
    double bytes = 0;
    for (const Share *share = shares; share < shares + count; share++)
        EACH (access, share->kernel->accesses) {
            const Tensor **slot = &seen[(*access)->tensor->id % REMEMBERED_TENSORS];
            if (*slot != (*access)->tensor) bytes += bytes_in(*access, &share->box);
            *slot = (*access)->tensor;
        }
    return bytes;
}

static double job_time(const Target *target, const Share *shares, int count, int64_t tiles) {
    const CpuCosts *cpu = &target->costs;
    Traffic traffic = {target, .tiles_in_turn = (double)ceil_div(tiles, target->cores)};
    traffic.tile_bytes = bytes_of_tile(shares, count);
    for (int s = 0; s < count; s++) traffic.has_kernel[shares[s].kernel->id % REMEMBERED_KERNELS] = true;
    double cycles = 0;
    for (const Share *share = shares; share < shares + count; share++) {
        double own = compute_cycles(share->kernel, &share->box, 0, target);
        EACH (access, share->kernel->accesses) own += access_cycles(&traffic, *access, share);
        cycles += cpu->call + own * narrowness(&traffic, share);
    }
    bool shared = tiles > 1 && target->cores > 1;
    return (cycles * (traffic.tiles_in_turn + (target->cores > 1 ? cpu->straggling : 0)) +
            (shared ? cpu->sharing : 0)) *
           cpu->cycle_ns;
}

CostModel cpu_costs(const Target *target) {
    const CpuCosts *cpu = &target->costs;
    double moved_byte = target->cores == 1 ? cpu->far_byte : cpu->moved_byte / target->cores;
    return (CostModel){.target = target,
                       .job = job_time,
                       .barrier = cpu->barrier * log2(2.0 * target->cores) / 2 * cpu->cycle_ns,
                       .straggling = target->cores > 1 ? cpu->straggling : 0,
                       .moved_byte = moved_byte * cpu->cycle_ns,
                       .cached_bytes = cpu->cache_bytes,
                       .workers = target->cores};
}
