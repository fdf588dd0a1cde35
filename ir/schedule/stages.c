/* Chooses the axis along which each kernel is cut, and from that its stage and its job.

   A kernel that reads only what the same tile of its producers wrote follows them in their job; any other waits for
   the next stage. A prelude, which is a map that depends on nothing, delays nobody: it joins its only reader's job if
   it can, and otherwise runs in the stage before its first reader's. */
#include "ir/schedule/stages.h"

#include "ir/support/integers.h"

#include <limits.h>
#include <math.h>

enum { FIRST_STAGE = 1, UNPLACED = INT_MAX }; /* stage 0 is for preludes */

typedef struct {
    bool prelude, shared;
    const Kernel *reader; /* the only one, unless `shared` */
} Usage;

typedef struct {
    const CostModel *costs;
    Slot *slots;
    Usage *usages;
} Former;

static bool can_cut(const Kernel *kernel, int axis) {
    return axis == NO_AXIS || (kernel->combine ? axis == kernel->tile_axis : axis < kernel->rank);
}

/* Whether the access's kernel, cut along `axis`, could take this prelude into its job, cut along `*prelude_axis`. */
static bool can_adopt(const Former *f, const Access *access, int axis, const Access *earlier, int *prelude_axis) {
    const Kernel *prelude = earlier->kernel;
    if (f->usages[prelude->id].shared || f->slots[prelude->id].stage != UNPLACED || !access_stores(earlier))
        return false;
    for (*prelude_axis = NO_AXIS; *prelude_axis < prelude->rank; ++*prelude_axis) {
        bool fits = true;
        EACH (load, access->kernel->accesses)
            EACH (store, (*load)->after)
                if ((*store)->kernel == prelude) fits &= same_slicing(*load, axis, *store, *prelude_axis);
        if (fits) return true;
    }
    return false;
}

typedef struct {
    int axis, stage;
    double cost;
} Choice;

static Choice consider(const Former *f, Kernel *kernel, int axis) {
    Choice choice = {axis, FIRST_STAGE, 0};
    int latest = FIRST_STAGE;
    EACH (access, kernel->accesses) {
        bool moves = false;
        EACH (earlier, (*access)->after) {
            const Kernel *producer = (*earlier)->kernel;
            int adopted_axis, stage = f->slots[producer->id].stage;
            if (f->usages[producer->id].prelude) {
                moves |= !can_adopt(f, *access, axis, *earlier, &adopted_axis);
                continue;
            }
            bool follows = same_slicing(*access, axis, *earlier, producer->tile_axis);
            latest = (int)max_of(latest, stage);
            choice.stage = (int)max_of(choice.stage, stage + !follows);
            moves |= !follows;
        }
        if (moves) choice.cost += f->costs->moved_byte * 4 * (double)access_elements(*access, &kernel->loops);
    }
    if (choice.stage > latest) choice.cost += f->costs->barrier;
    choice.cost += best_cut(f->costs, &kernel, &axis, 1).cost;
    return choice;
}

static Choice choose(const Former *f, Kernel *kernel) {
    Choice best = {.cost = INFINITY};
    for (int axis = NO_AXIS; axis < kernel->loops.rank; axis++) {
        if (!can_cut(kernel, axis)) continue;
        Choice choice = consider(f, kernel, axis);
        if (choice.cost < best.cost) best = choice;
    }
    return best;
}

static void place_prelude(Former *f, const Access *access, const Access *earlier) {
    Kernel *prelude = earlier->kernel;
    Slot *slot = &f->slots[prelude->id];
    int axis, stage = f->slots[access->kernel->id].stage;
    if (can_adopt(f, access, access->kernel->tile_axis, earlier, &axis)) {
        prelude->tile_axis = axis;
        slot->stage = stage;
        f->usages[prelude->id].prelude = false;
    } else {
        slot->stage = (int)min_of(slot->stage, stage - 1);
    }
}

static void place(Former *f, Kernel *kernel) {
    Choice choice = choose(f, kernel);
    kernel->tile_axis = choice.axis;
    f->slots[kernel->id].stage = f->usages[kernel->id].prelude ? UNPLACED : choice.stage;
    EACH (access, kernel->accesses)
        EACH (earlier, (*access)->after) {
            int producer = (*earlier)->kernel->id;
            if (f->usages[producer].prelude) place_prelude(f, *access, *earlier);
            if (f->slots[producer].stage == choice.stage)
                f->slots[job_of(f->slots, producer)].job = job_of(f->slots, kernel->id);
        }
}

static void find_usages(Former *f, const Kernel *kernel) {
    bool depends = false;
    EACH (access, kernel->accesses)
        EACH (earlier, (*access)->after) {
            depends = true;
            if (!access_stores(*earlier)) continue;
            Usage *usage = &f->usages[(*earlier)->kernel->id];
            usage->shared |= usage->reader && usage->reader != kernel;
            usage->reader = kernel;
        }
    f->usages[kernel->id].prelude = !depends && kernel->kind == KERNEL_MAP;
}

void schedule_form_stages(Schedule *schedule, const CostModel *costs) {
    int count = schedule->kernels.count;
    Former f = {costs, NEW(schedule->arena, Slot, count), NEW(schedule->arena, Usage, count)};
    EACH (kernel, schedule->kernels) {
        find_usages(&f, *kernel);
        f.slots[(*kernel)->id].job = schedule->serial ? 0 : (*kernel)->id;
    }
    EACH (kernel, schedule->kernels) {
        if (schedule->serial) (*kernel)->tile_axis = NO_AXIS;
        else place(&f, *kernel);
    }
    for (int k = 0; k < count; k++)
        if (f.slots[k].stage == UNPLACED) f.slots[k].stage = FIRST_STAGE;
    gather_jobs(schedule, costs, f.slots);
}
