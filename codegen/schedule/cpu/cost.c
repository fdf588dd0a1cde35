/* What kernels cost on a CPU. The figures are rough ones for a recent core; only their proportions matter. */
#include "codegen/schedule/cpu/cpu.h"

#include "ir/support/integers.h"

#include <math.h>

enum { LINE_PAIR = 32 }; /* elements that a processor fetches together */
static const double NANOSECONDS_PER_CYCLE = 0.3;
static const double CALL_CYCLES = 60, SHARING_CYCLES = 1000, TILE_CYCLES = 20, SCATTERED_LANE_CYCLES = 2,
                    TRANSPOSE_CYCLES = 5, PARTIAL_CYCLES = 2;
static const double NEAR_BYTES = 256 * 1024; /* of one tensor, that stay in a core's own cache */
static const double FAR_BYTES = 4 << 20;     /* that stay in the shared one */
static const double NEAR_BYTE_CYCLES = 1.0 / 128, FAR_BYTE_CYCLES = 1.0 / 24, MEMORY_BYTE_CYCLES = 1.0 / 8;

/* The plan may not depend on the number of threads, so it is made for two, with some thought for more. */
static const struct {
    int cores;
    double weight;
} MACHINES[] = {{2, 0.95}, {8, 0.05}};

static int term_work(const Term *term) {
    if (term->kind == TERM_CONSTANT || term->kind == TERM_TOTAL) return 0;
    if (term->kind != TERM_APPLY) return 1;
    if (term->op == OP_POW) return 48;
    if (term->op == OP_DIV || term->op == OP_SQRT || term->op == OP_HASH) return 8;
    return term->op >= OP_EXP && term->op <= OP_ERF ? 20 : 1;
}

int arithmetic_work(const Kernel *kernel, bool after_reduction) {
    int work = 1;
    EACH (term, kernel->terms)
        if (term->after_reduction == after_reduction) work += term_work(term);
    return work;
}

static double vector_cycles(const Kernel *kernel, bool after_reduction, int axis, int lanes, unsigned packed,
                            const Target *target) {
    double cycles =
        kernel_is_contraction(kernel) && !after_reduction ? 0 : 0.5 * arithmetic_work(kernel, after_reduction);
    for (int i = 0; i < kernel->accesses.count; i++) {
        const Access *access = kernel->accesses.items[i];
        if ((i < 2 && packed >> i & 1) || access_follows_reduction(access) != after_reduction) continue;
        Walk walk = access_walk(access, axis, target);
        if (walk == WALK_SCATTERED)
            cycles += is_transposition(kernel) ? TRANSPOSE_CYCLES : SCATTERED_LANE_CYCLES * lanes;
        else if (access_stores(access)) cycles += 1;
    }
    return cycles;
}

static double product(const Shape *box, int from, int to, int skipped) {
    double points = 1;
    for (int a = from; a < to; a++) points *= a == skipped ? 1 : box->dims[a];
    return points;
}

/* For each multiply-add: a small register tile waits for latencies and for loads. */
static double multiply_add_cycles(double rows, double vectors) {
    return fmax(1, fmax(4 / (rows * vectors), 2.5 / rows)) + 0.8 / rows + 0.4 / vectors;
}

/* Vectors run along results. */
static double outer_cycles(const Kernel *kernel, const Shape *box, unsigned packed, const Target *target) {
    int axis = kernel->vector_axis, width = extent_of(box, axis), lanes = lanes_for(target, width);
    int row_vectors = (int)ceil_div(width, lanes);
    double vectors = row_vectors * product(box, 0, kernel->rank, axis);
    double depth = product(box, kernel->rank, box->rank, NO_AXIS);
    double each = vector_cycles(kernel, false, axis, lanes, packed, target);
    if (kernel->kind != KERNEL_REDUCE) return vectors * depth * (each + 1);

    int across = (int)min_of(row_vectors, panel_width(target) / target->lanes), rows = extent_of(box, kernel->row_axis);
    double down = rows / (double)ceil_div(rows, tile_rows(target, across));
    each = kernel_is_contraction(kernel) ? each + multiply_add_cycles(down, across) : fmax(each, 3.0 / across);
    double epilogue = vector_cycles(kernel, true, axis, lanes, 0, target) + TILE_CYCLES / (down * across);
    return vectors * (depth * each + epilogue);
}

/* Vectors run along a reduced axis, and are folded at the end. */
static double dot_cycles(const Kernel *kernel, const Shape *box, unsigned packed, const Target *target) {
    int axis = kernel->vector_axis, lanes = lanes_for(target, box->dims[axis]);
    int rows = extent_of(box, kernel->row_axis), together = (int)min_of(rows, lanes);
    double vectors = (double)ceil_div(box->dims[axis], lanes) * product(box, kernel->rank, box->rank, axis);
    double each = vector_cycles(kernel, false, axis, lanes, packed, target) + (kernel_is_contraction(kernel) ? 2.8 : 0);
    double epilogue = vector_cycles(kernel, true, kernel->row_axis, together, 0, target) + TILE_CYCLES;
    return product(box, 0, kernel->rank, NO_AXIS) * (vectors * each + 4 + epilogue / together);
}

double compute_cycles(const Kernel *kernel, const Shape *box, unsigned packed, const Target *target) {
    if (kernel->kind == KERNEL_FIRST) return 12 * (double)shape_elements(box);
    double issued_together = target->lanes < 16 ? 2 : 1;
    return (kernel->vector_axis >= kernel->rank ? dot_cycles : outer_cycles)(kernel, box, packed, target) /
           issued_together;
}

/* A temporary is near if one tile's share is small, since the same tile has just written it. Anything else is near if
   all of it is small. A far operand that is broadcast comes again for each panel of columns. */
static double traffic_cycles(const Access *access, const Shape *box, int tile_axis) {
    const Kernel *kernel = access->kernel;
    double bytes = 4 * (double)access_elements(access, box);
    bool own =
        access->tensor->storage == STORAGE_TEMPORARY && (tile_axis == NO_AXIS || access_uses_axis(access, tile_axis));
    double resident = own ? bytes : 4 * (double)access_elements(access, &kernel->loops);
    if (resident <= NEAR_BYTES) return bytes * NEAR_BYTE_CYCLES;
    int axis = kernel->vector_axis;
    bool again = bytes > 2 * NEAR_BYTES && axis != NO_AXIS && axis < kernel->rank && !access_uses_axis(access, axis);
    return bytes * (resident > FAR_BYTES ? MEMORY_BYTE_CYCLES : FAR_BYTE_CYCLES) *
           (again ? (double)ceil_div(box->dims[axis], CACHED_COLUMNS) : 1);
}

static double tile_cycles(const Kernel *kernel, int axis, int tile, const Target *target) {
    Shape box = kernel->loops;
    if (axis != NO_AXIS) box.dims[axis] = tile;
    double cycles = CALL_CYCLES + compute_cycles(kernel, &box, 0, target);
    EACH (access, kernel->accesses) cycles += traffic_cycles(*access, &box, axis);
    return cycles;
}

/* Tiles that cut vectors in two would gather weights. Those narrower than a pair of lines would fight over them. */
static double narrowness(const Kernel *kernel, int axis, int tile, const Target *target) {
    if (axis == NO_AXIS || axis != kernel->vector_axis || tile >= kernel->loops.dims[axis]) return 1;
    return tile % target->lanes ? 8 : tile < LINE_PAIR ? 3 : 1;
}

static double kernel_cost(const void *context, const Kernel *kernel, int axis, int tile) {
    const Target *target = context;
    int64_t tiles = axis == NO_AXIS ? 1 : ceil_div(kernel->loops.dims[axis], tile);
    double each = tile_cycles(kernel, axis, tile, target) * narrowness(kernel, axis, tile, target), rounds = 0;
    if (kernel->combine) each += PARTIAL_CYCLES * (double)kernel_results(kernel);
    for (size_t m = 0; m < sizeof MACHINES / sizeof *MACHINES; m++)
        rounds += MACHINES[m].weight * (double)ceil_div(tiles, MACHINES[m].cores);
    return (each * rounds + (tiles > 1 ? SHARING_CYCLES : 0)) * NANOSECONDS_PER_CYCLE;
}

CostModel cpu_costs(const Target *target) {
    return (CostModel){.target = target, .kernel = kernel_cost, .barrier = 600, .moved_byte = 0.1};
}

const Scheduler cpu_scheduler = {true, cpu_arrange, cpu_costs, cpu_lower};
