/* Where the tensors lie that processes exchange. Every process has the same plan, so they travel as they lie. */
#include "codegen/schedule/memory/memory.h"

#include <string.h>

static bool walk_alike(const Access *a, const Access *b) {
    const Shape *shape = &a->tensor->shape;
    return shape_equal(shape, &b->tensor->shape) && memcmp(a->at, b->at, (size_t)shape->rank * sizeof *a->at) == 0;
}

void share_exchanged_layouts(const Schedule *schedule) {
    EACH (kernel, schedule->kernels)
        EACH (load, (*kernel)->accesses) {
            if ((*load)->tensor->storage != STORAGE_EXCHANGED || access_stores(*load)) continue;
            EACH (store, (*kernel)->accesses)
                if ((*store)->tensor->storage == STORAGE_VARIABLE && access_stores(*store) && walk_alike(*load, *store))
                    (*load)->tensor->layout = (*store)->tensor->layout;
        }
}

void place_exchanged(Schedule *schedule) {
    EACH (child, schedule->root->children) {
        if (!(*child)->kernel) continue;
        EACH (access, (*child)->kernel->accesses) {
            Tensor *tensor = (*access)->tensor;
            tensor->offset = schedule->temporary_bytes;
            schedule->temporary_bytes += tensor_reserved_bytes(tensor->dtype, tensor->layout);
        }
    }
}
