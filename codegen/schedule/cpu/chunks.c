/* Splits a long sum with few results into chunks, so that each tile adds up its own rows while they are in its cache.
   The chunks follow from the shapes alone, so the bits do not depend on the tiles. */
#include "codegen/schedule/cpu/arrange.h"

#include "ir/support/integers.h"

#include <stdlib.h>

/* How far apart the operands' elements lie along an axis, at most. */
static int64_t distance_along(const Kernel *kernel, int axis) {
    int64_t distance = 0, largest = 0;
    EACH (access, kernel->accesses) {
        int64_t elements = (*access)->after_reduction ? 0 : access_elements(*access, &kernel->loops);
        if (elements <= largest) continue;
        Addressing addressing = access_addressing(*access);
        if (!addressing.steps[axis] && !addressing.blocked.scale[axis]) continue;
        largest = elements;
        distance = addressing.steps[axis] ? llabs(addressing.steps[axis]) : addressing.block_stride / addressing.block;
    }
    return distance;
}

static int64_t operand_elements(const Kernel *kernel) {
    int64_t elements = 0;
    EACH (access, kernel->accesses)
        if (!(*access)->after_reduction) elements += access_elements(*access, &kernel->loops);
    return elements;
}

static int outermost_of(const Kernel *kernel, AxisSet axes) {
    int outermost = NO_AXIS;
    for (int a = 0; a < kernel->loops.rank; a++)
        if (axes & axis_set(a) &&
            (outermost == NO_AXIS || distance_along(kernel, a) > distance_along(kernel, outermost)))
            outermost = a;
    return outermost;
}

/* Whether tiles of the results alone would do: they would read whole rows, and be enough for every core. Within a
   recurrence, it is enough that they are many: chunks would cost a barrier at each step. */
static bool results_suffice(const Kernel *kernel, const Target *target) {
    if (kernel->recurrence && kernel_results(kernel) >= target->costs.most_chunks) return true;
    int64_t reduced = distance_along(kernel, outermost_of(kernel, reduced_axes(kernel))), outer_results = 1;
    for (int a = 0; a < kernel->rank; a++)
        if (distance_along(kernel, a) > reduced) outer_results *= kernel->loops.dims[a];
    int64_t summands = positions_on(&kernel->loops, reduced_axes(kernel));
    return outer_results >= target->costs.most_chunks / 2 &&
           (!kernel_is_contraction(kernel) || summands < target->costs.deep_product);
}

static int64_t chunks_wanted(const Kernel *kernel, const Target *target) {
    const CpuCosts *cpu = &target->costs;
    int64_t results = kernel_results(kernel), summands = positions_on(&kernel->loops, reduced_axes(kernel));
    int64_t chunks = min_of(cpu->most_chunks, 1 + operand_elements(kernel) / (cpu->operands_of_a_partial * results));
    chunks = min_of(chunks, summands / (kernel_is_contraction(kernel) ? cpu->chunk_depth : cpu->chunk_summands));
    return min_of(chunks, (int64_t)(compute_cycles(kernel, &kernel->loops, 0, target) / cpu->chunk_cycles));
}

/* Halves an even extent, and then goes on with its other small factors. Gives 0 if it has a large one. */
static int equal_chunk_length(int extent, int64_t most_chunks) {
    enum { LARGEST_FACTOR = 7 };
    int rest = extent, length = extent;
    for (int factor = 2; factor <= LARGEST_FACTOR && extent % 2 == 0; factor++)
        while (rest % factor == 0)
            if (extent / (rest /= factor) <= most_chunks) length = rest;
    return rest == 1 ? length : 0;
}

/* All kernels choose from one chain of multiples for an axis of one extent, so that one tile can suit the chunks of
   all. A short axis has equal chunks if it can, since a few unequal ones could not be shared out evenly. */
static int chunk_length(const Kernel *kernel, int axis, int64_t most_chunks, const Target *target) {
    int64_t extent = kernel->loops.dims[axis], length = ceil_div(extent, target->costs.most_chunks);
    int equal = length == 1 && axis != kernel->vector_axis ? equal_chunk_length((int)extent, most_chunks) : 0;
    if (equal) return equal;
    while (ceil_div(extent, length) > most_chunks) length *= 2;
    for (int64_t lanes = 1; axis == kernel->vector_axis && lanes < LINE_ELEMENTS; lanes *= 2)
        if (length % (2 * lanes)) length *= 2;
    return (int)min_of(length, extent);
}

/* A strip holds its whole sum, unless it is cut into blocks. Then a chunk is what one thread takes in turn. */
static bool chunk_of_blocks(const Access *access, Shape *chunk) {
    const Strips *strips = access->tensor->strips;
    if (!strips->in_turn || access->after_reduction || access->kernel->kind != KERNEL_REDUCE) return false;
    int axis = axis_through(access, strips->cuts[strips->count - 2].axis);
    if (axis >= access->kernel->rank)
        chunk->dims[axis] =
            (int)min_of((int64_t)strips->in_turn * strips->cuts[strips->count - 2].most, chunk->dims[axis]);
    return true;
}

bool choose_chunk(const Kernel *kernel, const Target *target, Shape *chunk) {
    *chunk = kernel->loops;
    if (kernel_strips(kernel)) return chunk_of_blocks(kernel_strips(kernel), chunk);
    if (kernel->kind != KERNEL_REDUCE || !reduced_axes(kernel) || reads_peaks(kernel) ||
        results_suffice(kernel, target))
        return false;
    int64_t chunks = chunks_wanted(kernel, target);
    AxisSet left = reduced_axes(kernel);
    for (int split = 0; split < MAX_CHOSEN_LOOPS - 1 && left && chunks > 1; split++) {
        int axis = outermost_of(kernel, left);
        left &= ~axis_set(axis);
        chunk->dims[axis] = chunk_length(kernel, axis, chunks, target);
        chunks = chunk->dims[axis] == 1 ? chunks / kernel->loops.dims[axis] : 1;
    }
    return !shape_equal(chunk, &kernel->loops);
}
