/* A kernel: one loop nest that holds at most one reduction, and the expressions fused before and after it. */
#ifndef NNC_IR_KERNEL_H
#define NNC_IR_KERNEL_H

#include "codegen/schedule/tree/layout.h"
#include "ir/graph/graph.h"

typedef struct Kernel Kernel;
typedef struct Access Access;
typedef LIST(Kernel *) KernelList;
typedef LIST(Access *) AccessList;

typedef enum {
    STORAGE_TEMPORARY, /* in the arena, for the stages that use it */
    STORAGE_SCRATCH,   /* one tile's share, in the memory of the thread that runs the tile */
    STORAGE_EXCHANGED, /* in the arena, beside the others that are summed over the processes with it */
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
    int number;        /* of the variable, or of the graph's output */
    const void *data;  /* of a literal */
    Layout *layout;    /* a variable's is shared by all entries, and by its optimizer state */
    int64_t tile_step; /* in scratch: how many elements each tile's share would lie after the one before */
    uint64_t offset;   /* in bytes, once memory is planned */
    bool shared;       /* other threads read it than the one that writes it */
    AccessList accesses;
} Tensor;

enum {
    NO_TERM = -1,
    NO_AXIS = -1,
    INDEX_AXIS = MAX_AXES - 1, /* stands for the value of an access's `index`, in its coordinates */
};

static inline int extent_of(const Shape *box, int axis) { return axis == NO_AXIS ? 1 : box->dims[axis]; }

/* A load or a store. Wherever its mask holds, it lies inside the tensor. */
struct Access {
    Kernel *kernel;
    Tensor *tensor;
    Affine *at;       /* a coordinate for each axis of the tensor */
    int index, mask;  /* terms, or NO_TERM */
    int value;        /* the term that is stored; NO_TERM in a load */
    AccessList after; /* the stores that a load reads, or the loads of the value that a store replaces */
};

typedef enum {
    TERM_CONSTANT, /* `number` */
    TERM_POSITION, /* `affine` of the loop position */
    TERM_LOAD,     /* the kernel's access `number`; 0 where its mask is false */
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
    int args[3];
    Affine affine;
    uint16_t axes;            /* the set of loop axes that it depends on */
    uint16_t after_reduction; /* it is evaluated once for each result, not for each summand */
} Term;

typedef enum {
    KERNEL_MAP,
    KERNEL_REDUCE,   /* `reducer` of `summand` over the axes past `rank` */
    KERNEL_SCATTER,  /* a map whose axes past `rank` run in order, because their stores may collide */
    KERNEL_FIRST,    /* OP_FIRST from access 0 to access 1; access 2 is an i32 work table, a power of two long */
    KERNEL_EXCHANGE, /* has no code: the host replaces each tensor that it stores by its sum over the processes */
} KernelKind;

struct Kernel {
    int id;
    KernelKind kind;
    Shape loops; /* without axes of size 1 */
    int rank;
    Op reducer; /* OP_SUM, OP_MAX, or OP_CONTRACT: a sum whose summand is the product of accesses 0 and 1 */
    int summand;
    LIST(Term) terms;
    AccessList accesses;
    LIST(Origin) origins;

    /* Chosen by a target's scheduler. */
    int vector_axis, row_axis; /* or NO_AXIS */
    Kernel *combine; /* of a split reduction, where tile t stores its result at first coordinate t; else NULL */

    /* Chosen when stages are formed: tile t covers positions t * tile and on of `tile_axis`. */
    int tile_axis, tile, tiles;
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

static inline bool access_stores(const Access *access) { return access->value != NO_TERM; }
bool access_uses_axis(const Access *access, int axis);
/* Whether it is made once for each result of a reduction, rather than for each point of the loops. */
bool access_follows_reduction(const Access *access);
/* About how many elements it touches in a box of the kernel's loops. */
int64_t access_elements(const Access *access, const Shape *box);

/* The store that was added last. */
Access *kernel_last_store(const Kernel *kernel);
int64_t kernel_results(const Kernel *kernel);
bool kernel_is_contraction(const Kernel *kernel);
/* Two for each multiply-add of a contraction; 0 for other kernels. */
double kernel_flops(const Kernel *kernel);

#endif
