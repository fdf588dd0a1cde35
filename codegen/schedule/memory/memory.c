/* Gives temporaries their places. One that never leaves its tile shrinks to a tile's share, and moves to scratch. */
#include "codegen/schedule/memory/memory.h"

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
} When;

/* Tensors of one size, walked together, would otherwise compete for the same sets of the cache. */
uint64_t tensor_reserved_bytes(DType dtype, const Layout *layout) {
    int64_t bytes = round_up(layout->elements * dtype_size(dtype), LINE_BYTES);
    return (uint64_t)(bytes % PAGE_BYTES ? bytes : bytes + 5L * LINE_BYTES);
}

/* The body of the job whose every tile makes and uses its own part of the tensor, or NULL. */
static const Tree *tile_that_holds(const Tensor *tensor) {
    const Access *first = tensor->accesses.items[0];
    const Tree *level = first->kernel->leaf;
    EACH (access, tensor->accesses) {
        level = tree_meeting(level, (*access)->kernel->leaf);
        level = tree_body_around(level);
        if (!level->parent || level->kind == TREE_FORK || !sliced_alike(first, *access)) return NULL;
    }
    return level;
}

/* Every kernel of the job must leave these bytes of local memory alone. False if there is no room. */
static bool hold_locally(Arena *arena, const Tree *level, uint64_t bytes, const Target *target) {
    KernelList kernels = tree_kernels(arena, level);
    if ((uint64_t)kernels.items[0]->held_bytes + bytes > (uint64_t)target_strip_bytes(target)) return false;
    EACH (kernel, kernels) (*kernel)->held_bytes += (int)bytes;
    return true;
}

static void move_to_scratch(Arena *arena, Tensor *tensor, const Tree *level, const Target *target) {
    const Access *first = tensor->accesses.items[0];
    const Kernel *kernel = first->kernel;
    const Layout *old = tensor->layout;
    Slicing slicings[MAX_PARALLEL_LOOPS];
    Shape shape = tensor->shape;
    int loops = parallel_cuts(kernel), block = old->block;
    for (int loop = 0; loop < loops; loop++) {
        Cut cut = kernel->cuts.items[loop];
        Slicing *slicing = &slicings[loop];
        access_slicing(first, cut.axis, slicing);
        shape.dims[slicing->axis] = (int)(slicing->length / kernel->loops.dims[cut.axis] * cut.size);
        if (block && slicing->axis == old->inner && shape.dims[slicing->axis] % block) block = 0;
    }
    Layout layout = loops ? layout_new(&shape, old->inner, old->next, block, old->row_align) : *old;
    if (layout.elements > MAX_SCRATCH_ELEMENTS && !tensor->strips) return;
    uint64_t bytes = tensor_reserved_bytes(tensor->dtype, &layout);
    if (!target_has_scratch(target) && !hold_locally(arena, level, bytes, target)) return;

    tensor->storage = STORAGE_SCRATCH;
    tensor->level = level;
    tensor->shape = shape;
    tensor->layout = arena_copy(arena, &layout, sizeof layout);
    for (int loop = 0; loop < loops; loop++) {
        int axis = slicings[loop].axis, share = shape.dims[axis];
        tensor->tile_steps[loop] = layout.block && axis == layout.inner ? share / layout.block * layout.block_stride
                                                                        : share * layout.strides[axis];
        EACH (access, tensor->accesses) (*access)->at[axis].offset -= (int)slicings[loop].start;
    }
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

void schedule_plan_memory(Schedule *schedule, const Target *target) {
    When *when = NEW(schedule->arena, When, schedule->kernels.count);
    int position = 0;
    for (int stage = 0; stage < schedule->root->children.count; stage++) {
        KernelList kernels = tree_kernels(schedule->arena, schedule->root->children.items[stage]);
        EACH (kernel, kernels) {
            const Tree *steps = tree_steps_in_job((*kernel)->leaf);
            bool comes_back = steps && tree_first_kernel(steps) != *kernel; /* so nothing there is over until all is */
            when[(*kernel)->id] = (When){stage, comes_back ? position - 1 : position++};
        }
    }
    EACH (member, schedule->tensors) {
        Tensor *tensor = *member;
        bool is_carried = tensor->storage == STORAGE_SCRATCH;
        tensor->level = is_carried ? tree_body_around(tensor->accesses.items[0]->kernel->leaf) : schedule->root;
        bool may_move = (target_has_scratch(target) || tensor->strips) && tensor->storage == STORAGE_TEMPORARY &&
                        tensor->accesses.count;
        const Tree *level = may_move ? tile_that_holds(tensor) : NULL;
        if (level) move_to_scratch(schedule->arena, tensor, level, target);
    }
    schedule->scratch_bytes = assign_offsets(schedule, STORAGE_SCRATCH, when);
    schedule->temporary_bytes = assign_offsets(schedule, STORAGE_TEMPORARY, when);
    place_exchanged(schedule);
}
