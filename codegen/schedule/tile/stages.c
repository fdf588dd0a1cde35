/* Chooses the axis along which each kernel is cut, and from that its stage and its job.

   A kernel that reads only what the same tile of its producers wrote follows them in their job; any other waits for
   the next stage. A prelude, which is a map that depends on nothing, delays nobody: it joins its only reader's job if
   it can, and otherwise runs in the stage before its first reader's. */
#include "codegen/schedule/tile/stages.h"

#include "ir/support/integers.h"

#include <limits.h>
#include <math.h>

enum { FIRST_STAGE = 1, UNPLACED = INT_MAX }; /* stage 0 is for preludes */
static const double LATER_AXIS = 1.05;        /* the first axis is the likeliest to suit the kernels that follow */

typedef struct {
    bool prelude;
    int readers;
    const Kernel *last_reader;
} Usage;

typedef struct {
    const CostModel *costs;
    Slot *slots;
    Usage *usages;
} Former;

static bool can_cut(const Kernel *kernel, int axis) {
    if (axis == NO_AXIS || !kernel->combine) return axis < kernel->rank;
    return kernel->tile_axis == NO_AXIS ? axis >= kernel->rank : axis == kernel->tile_axis;
}

/* Whether the access's kernel, cut along `axis`, could take this prelude into its job, cut along `*prelude_axis`. */
static bool can_adopt(const Former *f, const Access *access, int axis, const Access *earlier, int *prelude_axis) {
    const Kernel *prelude = earlier->kernel;
    if (f->usages[prelude->id].readers > 1 || f->slots[prelude->id].stage != UNPLACED || !access_stores(earlier) ||
        access->after.count > 1)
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

/* A weight that every tile reads must be taken back from the other cores when it is assigned, once for all readers.
 */
static double share_of_taking_back(const Access *load, int axis) {
    if (load->tensor->storage != STORAGE_VARIABLE || axis == NO_AXIS || access_uses_axis(load, axis) ||
        load->index != NO_TERM)
        return 0;
    const AccessList *uses = &load->tensor->accesses;
    return access_stores(uses->items[uses->count - 1]) ? 1.0 / (double)max_of(uses->count - 2, 1) : 0;
}

/* A prelude's result moves once, however many kernels read it. */
static int readers_of(const Former *f, const Kernel *producer) {
    const Usage *usage = &f->usages[producer->id];
    return usage->prelude && usage->readers ? usage->readers : 1;
}

static Choice consider(const Former *f, Kernel *kernel, int axis) {
    Choice choice = {axis, FIRST_STAGE, 0};
    int latest = FIRST_STAGE;
    EACH (access, kernel->accesses) {
        double moved = kernel_is_contraction(kernel) ? share_of_taking_back(*access, axis) : 0;
        EACH (earlier, (*access)->after) {
            const Kernel *producer = (*earlier)->kernel;
            bool follows = same_slicing(*access, axis, *earlier, producer->tile_axis);
            int adopted_axis, stage = f->slots[producer->id].stage;
            if (!f->usages[producer->id].prelude) {
                latest = (int)max_of(latest, stage);
                choice.stage = (int)max_of(choice.stage, stage + !follows);
            } else if (!follows) {
                follows = can_adopt(f, *access, axis, *earlier, &adopted_axis);
            }
            if (!follows) moved += 1.0 / (*access)->after.count / readers_of(f, producer);
        }
        choice.cost += moved * f->costs->moved_byte * 4 * (double)access_elements(*access, &kernel->loops);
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
        if (choice.cost * (axis > 0 ? LATER_AXIS : 1) < best.cost) best = choice;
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
            usage->readers += usage->last_reader != kernel;
            usage->last_reader = kernel;
        }
    f->usages[kernel->id].prelude = !depends && kernel->kind == KERNEL_MAP;
}

void schedule_form_stages(Schedule *schedule, const CostModel *costs) {
    int count = schedule->kernels.count;
    Former f = {costs, NEW(schedule->arena, Slot, count), NEW(schedule->arena, Usage, count)};
    EACH (kernel, schedule->kernels) schedule->serial &= (*kernel)->kind != KERNEL_EXCHANGE; /* it parts stages */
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
