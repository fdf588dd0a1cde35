/* Adds up the shares of a gradient. Those of disjoint slices are concatenated, so that the gradient of a sequence that
   is read one step at a time takes time in proportion to its length. */
#include "ir/gradient/gradient.h"

#include <stdlib.h>

enum { NOT_A_SLICE = -1 };

typedef struct {
    Node *value;
    int axis, first, end;
} Slice;

static Node *add(Graph *graph, Node *sum, Node *term) { return sum ? graph_binary(graph, OP_ADD, sum, term) : term; }

/* The only axis along which the patch is shorter than the tensor. */
static int sliced_axis(const Patch *patch, const Shape *shape) {
    int axis = NOT_A_SLICE;
    for (int d = 0; d < shape->rank; d++) {
        if (patch->value->shape.dims[d] == shape->dims[d]) continue;
        if (axis != NOT_A_SLICE) return NOT_A_SLICE;
        axis = d;
    }
    return axis;
}

static Node *pad_patch(Graph *graph, const Patch *patch, const Shape *shape) {
    if (shape_equal(&patch->value->shape, shape)) return patch->value;
    int corner[MAX_AXES] = {0};
    for (int d = 0; d < shape->rank; d++) corner[d] = -patch->first[d];
    return graph_box(graph, patch->value, shape, corner);
}

static int compare_slices(const void *left, const void *right) {
    const Slice *a = left, *b = right;
    if (a->axis != b->axis) return a->axis - b->axis;
    if (a->first != b->first) return a->first - b->first;
    return a->end != b->end ? a->end - b->end : a->value->id - b->value->id;
}

/* Adds together the sorted slices that have the same place, and returns how many places there are. */
static int add_equal_slices(Graph *graph, Slice *slices, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        Slice slice = slices[i], *last = kept ? &slices[kept - 1] : NULL;
        if (last && last->axis == slice.axis && last->first == slice.first && last->end == slice.end)
            last->value = add(graph, last->value, slice.value);
        else slices[kept++] = slice;
    }
    return kept;
}

static void add_gap(Graph *graph, Arena *scratch, NodeList *pieces, Shape shape, int axis, int length) {
    shape.dims[axis] = length;
    if (length) PUSH(scratch, *pieces, graph_constant(graph, DTYPE_F32, &shape, 0));
}

/* Takes the first of the sorted slices out of the list, with others that overlap neither it nor each other. */
static Node *take_disjoint_slices(Graph *graph, Arena *scratch, Slice *slices, int *count, const Shape *shape) {
    Slice leader = slices[0];
    NodeList pieces = {0};
    int end = 0, left = 0;
    for (int i = 0; i < *count; i++) {
        if (slices[i].axis != leader.axis || slices[i].first < end) {
            slices[left++] = slices[i];
            continue;
        }
        add_gap(graph, scratch, &pieces, *shape, leader.axis, slices[i].first - end);
        PUSH(scratch, pieces, slices[i].value);
        end = slices[i].end;
    }
    *count = left;
    if (end == leader.end)
        return graph_narrow(graph, leader.value, leader.axis, -leader.first, shape->dims[leader.axis]);
    add_gap(graph, scratch, &pieces, *shape, leader.axis, shape->dims[leader.axis] - end);
    return graph_concat(graph, pieces.items, pieces.count, leader.axis);
}

Node *sum_patches(Graph *graph, Arena *scratch, PatchList patches, const Shape *shape) {
    Node *sum = NULL;
    LIST(Slice) slices = {0};
    EACH (patch, patches) {
        int axis = sliced_axis(patch, shape);
        if (axis == NOT_A_SLICE) {
            sum = add(graph, sum, pad_patch(graph, patch, shape));
        } else {
            int first = patch->first[axis];
            PUSH(scratch, slices, (Slice){patch->value, axis, first, first + patch->value->shape.dims[axis]});
        }
    }
    if (!slices.count) return sum;
    qsort(slices.items, (size_t)slices.count, sizeof *slices.items, compare_slices);
    for (int left = add_equal_slices(graph, slices.items, slices.count); left;)
        sum = add(graph, sum, take_disjoint_slices(graph, scratch, slices.items, &left, shape));
    return sum;
}
