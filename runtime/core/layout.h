/* Between a tensor's row-major values and its place in the arena. */
#ifndef NNC_LAYOUT_H
#define NNC_LAYOUT_H

#include "../nnc_plan.h"

#include <stdbool.h>

static inline size_t nnc_type_size(nnc_type type) { return type == NNC_U8 ? 1 : 4; }
size_t nnc_element_count(const int32_t *shape, int rank);
size_t nnc_tensor_bytes(const nnc_plan_tensor *tensor);

bool nnc_is_row_major(const nnc_plan_tensor *tensor, const nnc_plan_place *place);
/* The byte offset in the arena of the element with this row-major position. */
uint64_t nnc_element_offset(const nnc_plan_tensor *tensor, const nnc_plan_place *place, uint64_t position);

/* `values` need not be aligned. Padding is left alone. */
void nnc_pack(const nnc_plan_tensor *tensor, const nnc_plan_place *place, char *arena, const void *values);
void nnc_unpack(const nnc_plan_tensor *tensor, const nnc_plan_place *place, const char *arena, void *values);

#endif
