/* A kernel: one loop nest that holds at most one reduction, and the expressions fused before and after it. */
#ifndef NNC_CODEGEN_KERNEL_H
#define NNC_CODEGEN_KERNEL_H

#include "codegen/schedule/tree/layout.h"
#include "codegen/schedule/tree/strips.h"
#include "ir/graph/recurrence.h"

typedef struct Access Access;
typedef LIST(Access *) AccessList;

typedef enum {
    STORAGE_TEMPORARY, /* in the arena, for the stages that use it */
    STORAGE_SCRATCH,   /* one tile's share, in the memory of the thread or work-group that runs the tile */
    STORAGE_EXCHANGED, /* in the arena, beside the others that are summed over the processes with it */
    STORAGE_PACKED,    /* a frozen weight in another layout, which outlives a run */
    STORAGE_VARIABLE,
    STORAGE_OUTPUT,
    STORAGE_VERDICT,
    STORAGE_LITERAL,
} Storage;

typedef struct {
    int id;
    DType dtype;
    Shape shape;
    Storage storage;
    int number;           /* of the variable, of the graph's output, or among the packing's tensors */
    const void *data;     /* of a literal */
    Layout *layout;       /* a variable's is shared by all entries, and by its optimizer state */
    const Strips *strips; /* of a vast one, else NULL */
    AccessList accesses;

    /* Chosen when memory is planned. */
    const Tree *level; /* the root, or for scratch, the job's body: each round of that has the tensor anew */
    int64_t
        tile_steps[MAX_PARALLEL_LOOPS]; /* in scratch: the elements that a round of each parallel loop moves on by */
    uint64_t offset;                    /* in bytes */
} Tensor;

/* Of memory, which for an encoded tensor is less than its type takes. */
double tensor_element_bytes(const Tensor *tensor);

enum {
    NO_TERM = -1,
    NO_AXIS = -1,
    INDEX_AXIS = MAX_AXES - 1, /* stands for the value of an access's `index`, in its coordinates */
};

typedef unsigned AxisSet;

static inline AxisSet axis_set(int axis) { return axis == NO_AXIS ? 0 : 1U << axis; }
static inline AxisSet axes_below(int axis) { return (1U << axis) - 1; }
static inline int last_axis(AxisSet axes) { return axes ? 31 - __builtin_clz(axes) : NO_AXIS; }
static inline int extent_of(const Shape *box, int axis) { return axis == NO_AXIS ? 1 : box->dims[axis]; }
/* The points of a box on these axes. */
int64_t positions_on(const Shape *box, AxisSet axes);

/* A load or a store. Wherever its mask holds, it lies inside the tensor. */
struct Access {
    Kernel *kernel;
    Tensor *tensor;
    Affine *at;           /* a coordinate for each axis of the tensor */
    int index, mask;      /* terms, or NO_TERM */
    int value;            /* the term that is stored; NO_TERM in a load */
    bool after_reduction; /* it is made once for each result, not for each summand */
    bool is_peak;         /* a store, once for each tile, of the value's largest magnitude there */
    bool accumulates;     /* a store that adds to what is there: the total of earlier blocks of its chunk */
    bool streamed;        /* a store that goes past the caches */
    bool is_fetched;      /* an earlier product brings its lines into the cache */
    AccessList after;     /* the stores that a load reads, or the accesses to the value that a store replaces */
};

typedef enum {
    TERM_CONSTANT, /* `number` */
    TERM_POSITION, /* `affine` of the loop position */
    TERM_LOAD,     /* the kernel's `access`; 0 where its mask is false */
    TERM_APPLY,    /* the elementwise `op` */
    TERM_FMA,      /* args[0] * args[1] + args[2] */
    TERM_INSIDE,   /* a mask: 0 <= args[0] < `number`, and the mask args[1] if there is one */
    TERM_MASKED,   /* args[0] where the mask args[1] holds, else 0 */
    TERM_TOTAL,    /* the reduction's result */
} TermKind;

/* A term follows its operands. There is no padding, so terms compare as bytes. */
typedef struct {
    double number;
    TermKind kind;
    Op op;
    DType dtype;
    int args[3], access;
    Affine affine;
    AxisSet axes;        /* the loop axes that it depends on */
    int after_reduction; /* it is evaluated once for each result, not for each summand */
} Term;

typedef enum {
    KERNEL_MAP,
    KERNEL_REDUCE,   /* `reducer` of `summand` over the axes past `rank` */
    KERNEL_SCATTER,  /* a map whose axes past `rank` run in order, because their stores may collide */
    KERNEL_FIRST,    /* OP_FIRST from access 0 to access 1; access 2 is an i32 work table, a power of two long */
    KERNEL_EXCHANGE, /* has no code: the host replaces each tensor that it stores by its sum over the processes */
} KernelKind;

/* What one of the loops around a kernel does to it: each round takes the next `size` positions of `axis`, or the tail
   that is left. */
typedef struct {
    TreeKind kind;
    int axis, size;
} Cut;

/* For each row that a run has fewer than `rows`, each loop ends so many positions earlier. Nothing is summed or stored
   past that end. */
typedef struct {
    int rows, steps[MAX_AXES];
    int is_rigid; /* its chunks keep their places, so that it can follow a kernel whose tiles must */
} Shrinkage;

/* Neighbouring elements, which move on with each round of the parallel loops and each step, by its depth. */
typedef struct {
    int64_t start, length;
    int64_t per_round[MAX_PARALLEL_LOOPS], per_step[MAX_NESTING];
    int64_t is_claimed; /* for writing, from the cores that share it; not a bool, so that there is no padding */
} Run;

/* What a product brings into the cache for a later kernel. It is only a hint, so it may pass the tensor's ends. */
typedef struct {
    const Tensor *tensor;
    Run run;
} Fetch;

struct Kernel {
    int id;
    KernelKind kind;
    Shape loops; /* without axes of size 1 */
    int rank;
    Op reducer; /* OP_SUM, OP_MAX, or OP_CONTRACT: a sum whose summand is the product of its two factors */
    int summand;
    LIST(Term) terms;
    AccessList accesses;
    LIST(Origin) origins;
    const Recurrence *recurrence; /* NULL, or the innermost in each of whose steps it runs: see steps.h */
    Shrinkage shrinkage;

    /* Chosen from the shapes alone, since they decide the order of a sum. */
    int vector_axis, row_axis; /* or NO_AXIS */
    /* The box of loops that one total covers. A split reduction has several such chunks, and stores the totals of chunk
       number c at first coordinate c. Kept axes are whole. */
    Shape chunk;
    bool adds_in_order; /* on a GPU: one summand after another, so that its copies in other sweeps give the same bits */
    int turn;           /* 0, or how many rounds of its parallel loops make one tile, and so run in order */
    Band band;          /* in a sweep; it skips what lies outside */

    /* Chosen for a number of cores. */
    LIST(Cut) cuts; /* one for each loop above the leaf, from the outermost */
    int carried;    /* the access to the totals that its reduction loops carry, if it has any */
    int panel;      /* the access to the scratch that its encoded factor is widened into, or 0 */
    AxisSet spread; /* whose tiles and chunks all shrink alike in a run on fewer rows, so that no thread is left idle */
    int held_bytes; /* on a GPU, of local memory: the scratch of its job, which its own arrays follow */
    LIST(Fetch) fetches;
    const Tree *leaf;
};

Kernel *kernel_new(Arena *arena, KernelKind kind, const Shape *loops, int rank);
/* A term of this kind with no operands yet. */
Term term_new(TermKind kind, DType dtype);
/* Fills in what follows from a term's place at the end of the kernel. */
Term term_placed(const Kernel *kernel, Term term);
int kernel_add_term(Arena *arena, Kernel *kernel, Term term);
/* An unmasked load, until the caller says more. `at` is copied. */
Access *kernel_add_access(Arena *arena, Kernel *kernel, Tensor *tensor, const Affine *at);
/* The term that loads the access that was added last. */
int kernel_load_last(Arena *arena, Kernel *kernel);
void kernel_add_origin(Arena *arena, Kernel *kernel, Origin origin);

/* The store that was added last, other than a peak if there is one. */
Access *kernel_last_store(const Kernel *kernel);
/* Its first access to a tensor in strips, or NULL. */
const Access *kernel_strips(const Kernel *kernel);
/* The loop axis that runs through a coordinate of such a tensor, or NO_AXIS. */
int axis_through(const Access *access, int coordinate);
int64_t kernel_results(const Kernel *kernel);
/* Whether it is the maximum of an absolute value. */
bool finds_magnitude(const Kernel *kernel);
/* What a reduction starts from. */
double total_of_nothing(const Kernel *kernel);
/* Whether it takes a largest magnitude from the peaks that other kernels store. */
bool reads_peaks(const Kernel *kernel);
bool kernel_is_copy(const Kernel *kernel);
bool kernel_is_contraction(const Kernel *kernel);
/* The load of a contraction's factor 0 or 1. */
static inline Access *kernel_factor(const Kernel *kernel, int which) { return kernel->accesses.items[which]; }
/* Two for each multiply-add of a contraction, in one step; 0 for other kernels. */
double kernel_flops(const Kernel *kernel);

static inline bool is_banded(const Kernel *kernel, int axis) { return kernel->band.count && kernel->band.axis == axis; }
static inline AxisSet kept_axes(const Kernel *kernel) { return axes_below(kernel->rank); }
static inline AxisSet reduced_axes(const Kernel *kernel) { return axes_below(kernel->loops.rank) & ~kept_axes(kernel); }
/* The reduced axes that have more than one chunk. */
AxisSet split_axes(const Kernel *kernel);

/* How many of its cuts are parallel. Those come first. */
int parallel_cuts(const Kernel *kernel);
/* The box of loops that is left after the first `cuts` cuts, where none of them is at its tail. */
Shape kernel_box(const Kernel *kernel, int cuts);
static inline Shape kernel_tile(const Kernel *kernel) { return kernel_box(kernel, parallel_cuts(kernel)); }
int kernel_tiles(const Kernel *kernel);
/* The extent of the loop that makes cut number `cut`. */
int cut_rounds(const Kernel *kernel, int cut);

#endif
