#include "codegen/schedule/tree/layout.h"

#include "ir/support/integers.h"

enum {
    CONFLICT_STRIDE = 256, /* rows this many elements apart crowd into a few sets of a cache */
    MAX_SPREAD = 1 << 28,  /* larger tensors stay dense, so that an element's place always fits an i32 */
};

Layout layout_new(const Shape *shape, int inner, int next, int block, int row_align) {
    if (shape->rank == 0) return (Layout){.chosen = true, .row_align = 1, .elements = 1};
    int64_t width = shape->dims[inner], elements = shape_elements(shape);
    if (elements > MAX_SPREAD || elements == width) {
        block = 0;
        row_align = 1;
    }
    Layout layout = {
        .chosen = true, .inner = inner, .next = next, .block = width > block ? block : 0, .row_align = row_align};
    int64_t stride = layout.block ? layout.block : 2 * width > row_align ? round_up(width, row_align) : width;

    layout.strides[inner] = 1;
    for (int place = shape->rank; place >= 0; place--) {
        int d = place == shape->rank ? next : place;
        if (d == inner || place == next) continue;
        if (row_align > 1 && shape->dims[d] > 1 && stride % CONFLICT_STRIDE == 0) stride += max_of(row_align, 16);
        layout.strides[d] = stride;
        stride *= shape->dims[d];
    }
    layout.block_stride = layout.block ? stride : 0;
    layout.elements = layout.block ? stride * ceil_div(width, layout.block) : stride;
    return layout;
}

Layout layout_dense(const Shape *shape) { return layout_new(shape, shape->rank - 1, shape->rank - 1, 0, 1); }

Layout layout_encoded(const Shape *matrix, Encoding encoding) {
    Shape words = encoded_shape(encoding, matrix);
    return (Layout){.chosen = true,
                    .block = ENCODED_PANEL,
                    .row_align = ENCODED_PANEL,
                    .encoding = encoding,
                    .strides = {1},
                    .block_stride = shape_elements(&words) / words.dims[0],
                    .elements = shape_elements(&words)};
}
