/* Where a tensor's elements lie in memory. */
#ifndef NNC_IR_LAYOUT_H
#define NNC_IR_LAYOUT_H

#include "ir/graph/encoding.h"

/* Axes lie in their own order, except that `inner` is innermost, and `next` comes just outside it. When `inner` is cut
   into blocks, the blocks are outermost, so that each is a contiguous panel. */
typedef struct {
    int chosen;      /* not a bool, so that there is no padding */
    int inner, next; /* the same, if the others keep their order */
    int block;       /* 0 for none */
    int row_align;   /* rows of the inner axis start at multiples of this; 1 packs them densely */
    int encoding;    /* an Encoding; if there is one, all below counts words, and leads to an output's first */
    /* What follows from the above and a shape, in elements. */
    int64_t strides[MAX_AXES], block_stride, elements;
} Layout;

Layout layout_new(const Shape *shape, int inner, int next, int block, int row_align);
/* Row-major with no gaps, as users see tensors. */
Layout layout_dense(const Shape *shape);
Layout layout_encoded(const Shape *matrix, Encoding encoding);

#endif
