#include "finite.h"

#include "model.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 256, EXPONENT_BITS = 0x7f800000 }; /* a loop over a block of a fixed size becomes vector code at -O2 */

bool nnc_is_sound(const nnc_plan_tensor *tensor, float value, nnc_way way) {
    if (!isinf(value)) return !isnan(value);
    if (tensor->role == NNC_PARAMETER) return value < 0 && way == NNC_COMING_IN;
    return tensor->role != NNC_OPTIMIZER;
}

bool nnc_refuse_value(const nnc_plan_tensor *tensor, size_t element, float value, char *error) {
    return nnc_refuse(error, "element %zu of '%s' is %s", element, tensor->name, isnan(value) ? "NaN" : "infinite");
}

static bool block_is_finite(const char *values) {
    int any = 0;
    for (int i = 0; i < BLOCK; i++) {
        uint32_t bits;
        memcpy(&bits, values + i * sizeof bits, sizeof bits);
        any |= (bits & EXPONENT_BITS) == EXPONENT_BITS;
    }
    return !any;
}

bool nnc_check_values(const nnc_plan_tensor *tensor, const void *values, nnc_way way, char *error) {
    size_t count = tensor->type == NNC_F32 ? nnc_tensor_bytes(tensor) / sizeof(float) : 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        if (first + BLOCK <= count && block_is_finite((const char *)values + first * sizeof(float))) continue;
        for (size_t i = first; i < first + BLOCK && i < count; i++) {
            float value;
            memcpy(&value, (const char *)values + i * sizeof value, sizeof value);
            if (!nnc_is_sound(tensor, value, way)) return nnc_refuse_value(tensor, i, value, error);
        }
    }
    return true;
}
