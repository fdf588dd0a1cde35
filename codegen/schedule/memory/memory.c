/* Gives temporaries their places. One that never leaves its tile shrinks to a tile's share, and moves to scratch. */
#include "codegen/schedule/fuse/fusion.h"

#include "ir/support/integers.h"

#include <string.h>

enum {
    LINE_BYTES = 64,
    PAGE_BYTES = 4096,
    SMALL_ARENA_BYTES = 4 << 20,    /* below it, reuse would only make lines wander between cores */
    MAX_SCRATCH_ELEMENTS = 1 << 20, /* of one tensor: every thread has a scratch */
};

typedef struct {
    int stage, position; /* positions count all kernels in the order of their stages and jobs */
    const Job *job;
} When;

/* Tensors of one size, walked together, would otherwise compete for the same sets of the cache. */
uint64_t tensor_reserved_bytes(DType dtype, const Layout *layout) {
    int64_t bytes = round_up(layout->elements * dtype_size(dtype), LINE_BYTES);
    return (uint64_t)(bytes % PAGE_BYTES ? bytes : bytes + 5L * LINE_BYTES);
}

static bool stays_in_tile(const Tensor *tensor, const When *when) {
    const Access *first = tensor->accesses.items[0];
    EACH (access, tensor->accesses) {
        const Kernel *kernel = (*access)->kernel;
        if (when[kernel->id].job != when[first->kernel->id].job ||
            !same_slicing(first, first->kernel->tile_axis, *access, kernel->tile_axis))
            return false;
    }
    return true;
}

/* Each thread runs the same part of every job, so equal slices stay with one thread even across stages. */
static bool is_shared(const Tensor *tensor) {
    EACH (access, tensor->accesses)
        EACH (earlier, (*access)->after)
            if (!same_slicing(*access, (*access)->kernel->tile_axis, *earlier, (*earlier)->kernel->tile_axis))
                return true;
    return false;
}

static void move_to_scratch(Arena *arena, Tensor *tensor) {
    const Access *first = tensor->accesses.items[0];
    const Kernel *kernel = first->kernel;
    Slicing slicing;
    if (kernel->tile_axis == NO_AXIS || !access_slicing(first, kernel->tile_axis, &slicing)) {
        if (tensor->layout->elements <= MAX_SCRATCH_ELEMENTS) tensor->storage = STORAGE_SCRATCH;
        return;
    }
    const Layout *old = tensor->layout;
    Shape shape = tensor->shape;
    int share = shape.dims[slicing.axis] = (int)(slicing.length / kernel->loops.dims[kernel->tile_axis] * kernel->tile);
    bool cuts_blocks = old->block && slicing.axis == old->inner;
    Layout layout = layout_new(&shape, old->inner, cuts_blocks && share % old->block ? 0 : old->block, old->row_align);
    if (layout.elements > MAX_SCRATCH_ELEMENTS) return;

    tensor->storage = STORAGE_SCRATCH;
    tensor->shape = shape;
    tensor->layout = arena_copy(arena, &layout, sizeof layout);
    tensor->tile_step =
        cuts_blocks && layout.block ? share / layout.block * layout.block_stride : share * layout.strides[slicing.axis];
    EACH (access, tensor->accesses) (*access)->at[slicing.axis].offset -= (int)slicing.start;
}

typedef struct {
    uint64_t offset, bytes;
} Gap;

/* Free gaps in order of offset, below `top`. */
typedef struct {
    Arena *arena;
    LIST(Gap) gaps;
    uint64_t top, peak;
} Heap;

static void remove_gap(Heap *heap, int at) {
    memmove(heap->gaps.items + at, heap->gaps.items + at + 1, (size_t)(--heap->gaps.count - at) * sizeof(Gap));
}

static uint64_t heap_take(Heap *heap, uint64_t bytes) {
    for (int g = 0; g < heap->gaps.count; g++) {
        Gap gap = heap->gaps.items[g];
        if (gap.bytes < bytes) continue;
        if (gap.bytes == bytes) remove_gap(heap, g);
        else heap->gaps.items[g] = (Gap){gap.offset + bytes, gap.bytes - bytes};
        return gap.offset;
    }
    heap->top += bytes;
    if (heap->top > heap->peak) heap->peak = heap->top;
    return heap->top - bytes;
}

static void heap_give(Heap *heap, Gap gap) {
    int at = heap->gaps.count;
    while (at > 0 && heap->gaps.items[at - 1].offset > gap.offset) at--;
    if (at < heap->gaps.count && heap->gaps.items[at].offset == gap.offset + gap.bytes) {
        gap.bytes += heap->gaps.items[at].bytes;
        remove_gap(heap, at);
    }
    if (at > 0 && heap->gaps.items[at - 1].offset + heap->gaps.items[at - 1].bytes == gap.offset) {
        at--;
        gap = (Gap){heap->gaps.items[at].offset, heap->gaps.items[at].bytes + gap.bytes};
        remove_gap(heap, at);
    }
    if (gap.offset + gap.bytes == heap->top) {
        heap->top = gap.offset;
        return;
    }
    PUSH(heap->arena, heap->gaps, gap);
    memmove(heap->gaps.items + at + 1, heap->gaps.items + at, (size_t)(heap->gaps.count - 1 - at) * sizeof gap);
    heap->gaps.items[at] = gap;
}

/* Scratch is free again after a tensor's last kernel; the arena only after its last stage. Returns the bytes used. */
static uint64_t assign_offsets(Schedule *schedule, Storage storage, const When *when) {
    typedef LIST(Tensor *) Tensors;
    Arena *arena = schedule->arena;
    int times = schedule->kernels.count;
    uint64_t total = 0;
    Tensors *born = NEW(arena, Tensors, times), *dying = NEW(arena, Tensors, times);
    EACH (tensor, schedule->tensors) {
        if ((*tensor)->storage != storage || !(*tensor)->accesses.count) continue;
        int64_t first = times, last = 0;
        EACH (access, (*tensor)->accesses) {
            const When *use = &when[(*access)->kernel->id];
            int time = storage == STORAGE_SCRATCH ? use->position : use->stage;
            first = min_of(first, time);
            last = max_of(last, time);
        }
        PUSH(arena, born[first], *tensor);
        PUSH(arena, dying[last], *tensor);
        total += tensor_reserved_bytes((*tensor)->dtype, (*tensor)->layout);
    }
    Heap heap = {.arena = arena};
    bool reuses = storage == STORAGE_SCRATCH || total > SMALL_ARENA_BYTES;
    for (int time = 0; time < times; time++) {
        EACH (tensor, born[time])
            (*tensor)->offset = heap_take(&heap, tensor_reserved_bytes((*tensor)->dtype, (*tensor)->layout));
        if (!reuses) continue;
        EACH (tensor, dying[time])
            heap_give(&heap, (Gap){(*tensor)->offset, tensor_reserved_bytes((*tensor)->dtype, (*tensor)->layout)});
    }
    return heap.peak;
}

void schedule_plan_memory(Schedule *schedule, bool use_scratch) {
    When *when = NEW(schedule->arena, When, schedule->kernels.count);
    int position = 0;
    EACH (stage, schedule->stages)
        EACH (job, stage->jobs)
            EACH (kernel, job->kernels)
                when[(*kernel)->id] = (When){(int)(stage - schedule->stages.items), position++, job};
    EACH (tensor, schedule->tensors) {
        bool temporary = (*tensor)->storage == STORAGE_TEMPORARY && (*tensor)->accesses.count;
        if (use_scratch && temporary && stays_in_tile(*tensor, when)) move_to_scratch(schedule->arena, *tensor);
        else (*tensor)->shared = is_shared(*tensor);
    }
    schedule->scratch_bytes = assign_offsets(schedule, STORAGE_SCRATCH, when);
    schedule->temporary_bytes = assign_offsets(schedule, STORAGE_TEMPORARY, when);
    place_exchanged(schedule);
}
