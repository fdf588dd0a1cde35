#include "layout.h"

#include <string.h>

size_t nnc_element_count(const int32_t *shape, int rank) {
    size_t count = 1;
    for (int d = 0; d < rank; d++) count *= (size_t)shape[d];
    return count;
}

size_t nnc_tensor_bytes(const nnc_plan_tensor *tensor) {
    return nnc_element_count(tensor->shape, tensor->rank) * nnc_type_size(tensor->type);
}

static bool is_blocked(const nnc_plan_place *place, int axis) { return place->block && place->block_axis == axis; }

/* In elements. */
static int64_t axis_offset(const nnc_plan_place *place, int axis, int32_t coordinate) {
    if (!is_blocked(place, axis)) return coordinate * place->strides[axis];
    return coordinate / place->block * place->block_stride + coordinate % place->block;
}

bool nnc_is_row_major(const nnc_plan_tensor *tensor, const nnc_plan_place *place) {
    int64_t stride = 1;
    for (int d = tensor->rank - 1; d >= 0; stride *= tensor->shape[d--]) {
        int32_t last = tensor->shape[d] - 1;
        if (last > 0 && (axis_offset(place, d, 1) != stride || axis_offset(place, d, last) != last * stride))
            return false;
    }
    return true;
}

uint64_t nnc_element_offset(const nnc_plan_tensor *tensor, const nnc_plan_place *place, uint64_t position) {
    int64_t offset = 0;
    for (int d = tensor->rank - 1; d >= 0; position /= (uint64_t)tensor->shape[d--])
        offset += axis_offset(place, d, (int32_t)(position % (uint64_t)tensor->shape[d]));
    return place->offset + (uint64_t)offset * nnc_type_size(tensor->type);
}

typedef struct {
    const nnc_plan_tensor *tensor;
    const nnc_plan_place *place;
    int64_t size; /* of an element */
    bool packing;
    char *values; /* the next row-major one */
} Copy;

/* Steps are in bytes. */
static void copy_spaced(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count, int64_t size) {
    if (to_step == from_step) memcpy(to, from, (size_t)(count * size));
    else if (size == 1)
        for (int64_t i = 0; i < count; i++) to[i * to_step] = from[i * from_step];
    else
        for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, 4);
}

static void copy_axis(Copy *copy, int axis, char *placed) {
    const nnc_plan_place *place = copy->place;
    int32_t length = copy->tensor->shape[axis];
    if (axis + 1 < copy->tensor->rank) {
        for (int32_t c = 0; c < length; c++)
            copy_axis(copy, axis + 1, placed + axis_offset(place, axis, c) * copy->size);
        return;
    }
    int64_t piece = is_blocked(place, axis) ? place->block : length;
    int64_t step = (is_blocked(place, axis) ? 1 : place->strides[axis]) * copy->size;
    for (int64_t first = 0; first < length; first += piece) {
        int64_t count = length - first < piece ? length - first : piece;
        char *at = placed + first / piece * place->block_stride * copy->size;
        if (copy->packing) copy_spaced(at, step, copy->values, copy->size, count, copy->size);
        else copy_spaced(copy->values, copy->size, at, step, count, copy->size);
        copy->values += count * copy->size;
    }
}

void nnc_pack(const nnc_plan_tensor *tensor, const nnc_plan_place *place, char *arena, const void *values) {
    Copy copy = {tensor, place, (int64_t)nnc_type_size(tensor->type), true, (char *)values};
    if (nnc_is_row_major(tensor, place)) memcpy(arena + place->offset, values, nnc_tensor_bytes(tensor));
    else copy_axis(&copy, 0, arena + place->offset);
}

void nnc_unpack(const nnc_plan_tensor *tensor, const nnc_plan_place *place, const char *arena, void *values) {
    Copy copy = {tensor, place, (int64_t)nnc_type_size(tensor->type), false, values};
    if (nnc_is_row_major(tensor, place)) memcpy(values, arena + place->offset, nnc_tensor_bytes(tensor));
    else copy_axis(&copy, 0, (char *)arena + place->offset);
}
