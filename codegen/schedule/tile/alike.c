/* Makes one job of given kernels, by passing the first one's axes on through the tensors that they share. */
#include "codegen/schedule/tile/jobs.h"

#include "ir/support/integers.h"

#include <math.h>

typedef struct {
    const CostModel *costs;
    int first_id, ids;
    Member **members; /* by kernel, from the first; each is without its kernel until its axes are known */
} Body;

static Member *member_of(const Body *body, const Kernel *kernel) {
    int place = kernel->id - body->first_id;
    return place >= 0 && place < body->ids ? body->members[place] : NULL;
}

static bool is_stored_within(const Body *body, const Tensor *tensor) {
    EACH (access, tensor->accesses)
        if (access_stores(*access) && !(*access)->is_peak && member_of(body, (*access)->kernel)) return true;
    return false;
}

/* Gives the kernels that share a changing tensor with this one, in this step or another, the axes that follow. */
static bool cut_others_alike(const Body *body, const Member *member) {
    EACH (access, member->kernel->accesses) {
        if (!is_stored_within(body, (*access)->tensor)) continue;
        EACH (use, (*access)->tensor->accesses) {
            Member *other = member_of(body, (*use)->kernel);
            if (!other) continue;
            if (!other->kernel) {
                other->kernel = (*use)->kernel;
                if (!matching_axes(body->costs, *use, *access, &member->axes, &other->axes) ||
                    !cut_others_alike(body, other))
                    return false;
            }
            if (!tiles_agree(*access, &member->axes, *use, &other->axes)) return false;
        }
    }
    return true;
}

Job job_cut_alike(Arena *arena, const CostModel *costs, KernelList kernels, const Axes *axes) {
    Member *members = NEW(arena, Member, kernels.count);
    int64_t first = INT32_MAX, last = 0;
    EACH (kernel, kernels) {
        first = min_of(first, (*kernel)->id);
        last = max_of(last, (*kernel)->id);
    }
    Body body = {costs, (int)first, (int)(last - first + 1), NEW(arena, Member *, last - first + 1)};
    for (int k = 0; k < kernels.count; k++) body.members[kernels.items[k]->id - first] = &members[k];
    members[0] = (Member){kernels.items[0], *axes};
    Job job = {.grid = grid_of(costs, members), .time = INFINITY, .members = {members, kernels.count}};
    if (!cut_others_alike(&body, members)) return job;
    EACH (member, job.members) {
        if (!member->kernel) return job;
        Grid own = grid_of(costs, member);
        if (!grid_narrow(&job.grid, &own)) return job;
    }
    job.time = best_tiling(costs, &job.grid, members, kernels.count).time;
    return job;
}
