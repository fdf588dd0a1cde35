#include "ir/graph/shape.h"

#include "ir/support/integers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *dtype_name(DType dtype) { return (const char *[]){"f32", "i32", "u8"}[dtype]; }

int dtype_size(DType dtype) { return dtype == DTYPE_U8 ? 1 : 4; }

int64_t shape_elements(const Shape *shape) {
    int64_t elements = 1;
    for (int a = 0; a < shape->rank; a++)
        if (__builtin_mul_overflow(elements, shape->dims[a], &elements)) return INT64_MAX;
    return elements;
}

bool shape_equal(const Shape *a, const Shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

unsigned shape_axes(const Shape *shape) {
    unsigned axes = 0;
    for (int a = 0; a < MAX_AXES; a++) axes |= (unsigned)(shape->dims[a] > 1) << a;
    return axes;
}

Shape shape_insert(const Shape *shape, int axis, int size) {
    Shape longer = {.rank = shape->rank + 1};
    for (int a = 0; a < longer.rank; a++) longer.dims[a] = a == axis ? size : shape->dims[a - (a > axis)];
    return longer;
}

Shape shape_squeeze(const Shape *shape) {
    Shape squeezed = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1) squeezed.dims[squeezed.rank++] = shape->dims[axis];
    return squeezed;
}

const char *shape_text(const Shape *shape, char text[SHAPE_TEXT]) {
    int length = snprintf(text, SHAPE_TEXT, "[");
    for (int a = 0; a < shape->rank; a++)
        length += snprintf(text + length, (size_t)(SHAPE_TEXT - length), a ? ", %d" : "%d", shape->dims[a]);
    snprintf(text + length, (size_t)(SHAPE_TEXT - length), "]");
    return text;
}

Affine affine_axis(int axis) {
    Affine affine = {0};
    affine.scale[axis] = 1;
    return affine;
}

void affine_add(Affine *sum, const Affine *term, int factor) {
    for (int a = 0; a < MAX_AXES; a++) sum->scale[a] += factor * term->scale[a];
    sum->offset += factor * term->offset;
}

Range affine_range(const Affine *affine, const Shape *loops) {
    Range range = {affine->offset, affine->offset};
    for (int a = 0; a < loops->rank; a++) {
        int64_t reach = (int64_t)affine->scale[a] * (loops->dims[a] - 1);
        *(reach < 0 ? &range.low : &range.high) += reach;
    }
    return range;
}

Affine affine_compose(const Affine *affine, const Map *inner) {
    Affine composed = {.offset = affine->offset};
    for (int a = 0; a < inner->rank; a++)
        if (affine->scale[a]) affine_add(&composed, &inner->at[a], affine->scale[a]);
    return composed;
}

unsigned affine_axes(const Affine *affine, const Shape *loops) {
    unsigned axes = 0;
    for (int a = 0; a < loops->rank; a++)
        if (affine->scale[a] && loops->dims[a] > 1) axes |= 1U << a;
    return axes;
}

unsigned map_axes(const Map *map, const Shape *loops) {
    unsigned axes = 0;
    for (int d = 0; d < map->rank; d++) axes |= affine_axes(&map->at[d], loops);
    return axes;
}

Map map_identity(int rank) {
    Map map = {.rank = rank};
    for (int a = 0; a < rank; a++) map.at[a].scale[a] = 1;
    return map;
}

Map map_compose(const Map *map, const Map *inner) {
    Map composed = {.rank = map->rank};
    for (int d = 0; d < map->rank; d++) composed.at[d] = affine_compose(&map->at[d], inner);
    return composed;
}

bool map_in_bounds(const Map *map, const Shape *loops, const Shape *tensor) {
    for (int d = 0; d < map->rank; d++) {
        Range range = affine_range(&map->at[d], loops);
        if (range.low < 0 || range.high >= tensor->dims[d]) return false;
    }
    return true;
}

bool map_box(const Map *map, const Shape *loops, const Shape *tensor, Shape *box, int first[MAX_AXES]) {
    *box = *tensor;
    for (int d = 0; d < map->rank; d++) {
        Range range = affine_range(&map->at[d], loops);
        if (range.high < 0 || range.low >= tensor->dims[d]) return false;
        first[d] = (int)max_of(range.low, 0);
        box->dims[d] = (int)min_of(range.high + 1, tensor->dims[d]) - first[d];
    }
    return true;
}

/* Each step must be no longer than the run of values that the shorter steps reach. */
static bool affine_is_dense(const Affine *affine, const Shape *loops) {
    unsigned left = affine_axes(affine, loops);
    int64_t run = 1;
    for (unsigned before = 0; left != before;) {
        before = left;
        for (int a = 0; a < loops->rank; a++) {
            if (!(left >> a & 1) || abs(affine->scale[a]) > run) continue;
            run += (int64_t)abs(affine->scale[a]) * (loops->dims[a] - 1);
            left &= ~(1U << a);
        }
    }
    return !left;
}

bool map_is_dense(const Map *map, const Shape *loops) {
    unsigned taken = 0;
    for (int d = 0; d < map->rank; d++) {
        unsigned axes = affine_axes(&map->at[d], loops);
        if (axes & taken || !affine_is_dense(&map->at[d], loops)) return false;
        taken |= axes;
    }
    return true;
}

Map map_normalize(const Map *map, const Shape *loops) {
    Map normal = *map;
    for (int a = 0; a < loops->rank; a++)
        for (int d = 0; d < map->rank && loops->dims[a] == 1; d++) normal.at[d].scale[a] = 0;
    return normal;
}

Map map_restrict(const Shape *loops, unsigned axes, Shape *kept) {
    Map map = {.rank = loops->rank};
    *kept = (Shape){0};
    for (int a = 0; a < loops->rank; a++) {
        if (!(axes >> a & 1)) continue;
        map.at[a] = affine_axis(kept->rank);
        kept->dims[kept->rank++] = loops->dims[a];
    }
    return map;
}

bool map_invert(const Map *map, const Shape *loops, const Shape *tensor, Map *inverse) {
    if (shape_elements(loops) != shape_elements(tensor) || !map_in_bounds(map, loops, tensor)) return false;
    *inverse = (Map){.rank = loops->rank};
    bool taken[MAX_AXES] = {0};
    for (int a = 0; a < loops->rank; a++) {
        if (loops->dims[a] == 1) continue;
        int d = 0;
        while (d < map->rank && !map->at[d].scale[a]) d++;
        if (d == map->rank || taken[d] || map->at[d].scale[a] != 1 || tensor->dims[d] != loops->dims[a]) return false;
        taken[d] = true;
        inverse->at[a] = affine_axis(d);
    }
    return true;
}
