/* The dataflow graph: pure and statically shaped. A program is its variables and one graph for each entry and batch. */
#ifndef NNC_IR_GRAPH_H
#define NNC_IR_GRAPH_H

#include "ir/graph/encoding.h"
#include "ir/graph/ops.h"
#include "ir/support/arena.h"
#include "ir/support/digest.h"
#include "ir/support/error.h"
#include "ir/support/table.h"

#include <stdio.h>

enum { MAX_NODES = 1000000, MAX_PROCESSES = 1 << 16 };

typedef struct Node Node;
typedef struct Graph Graph;
typedef struct Scan Scan;

/* Where a node came from. A gradient keeps the origin of the node it differentiates. */
typedef struct {
    const char *file;      /* the user's script, or NULL */
    const char *operation; /* as the user knows it: "Linear", "exp", "adam", "guard" */
    int line;
    bool backward;
    int segment; /* 0, or a number for the call of `nnc.recompute` that made it */
} Origin;

/* Adds to `graph` the gradients of a custom node's args[1...]. One left NULL is zero. It must return, not jump. */
typedef struct {
    void (*apply)(void *context, Graph *graph, Node *node, Node *upstream, Node **gradients);
    void *context;
} GradientRule;

/* An axis that is `step` shorter for each row that a run lacks: see bound.h. There is none if that is 0. */
typedef struct {
    int axis, step;
} Bound;

struct Node {
    int id; /* its position in the graph, after all of its operands */
    Op op;
    DType dtype;
    Shape shape;
    int arg_count;
    Node **args;
    Origin origin;
    /* Attributes: ops.h says which operation uses which. The others are zero. */
    Shape loops;
    const Map *maps;
    int axis, variable;
    Bound bound; /* where a reduction's loop ends, or from where on a scatter or OP_FIRST need not look */
    double number;
    const void *data;
    GradientRule rule;
    Node *next;
};

typedef LIST(Node *) NodeList;

typedef enum {
    ROLE_INPUT,
    ROLE_PARAMETER,
    ROLE_BUFFER,    /* saved with the weights, as running statistics are */
    ROLE_STATE,     /* saved in checkpoints alone, like all that follow */
    ROLE_OPTIMIZER, /* moments and update counts */
    ROLE_SETTING,
    ROLE_COUNTER, /* the seed and run counts, which move on even when a run is rejected */
} Role;

/* Memory that outlives a run. It is zero until `init` has run. */
typedef struct {
    const char *name;
    LIST(const char *) aliases; /* the other names of a tied parameter */
    Role role;
    DType dtype;
    Shape shape;       /* of an input, one row: a read of it puts the graph's rows first */
    int classes;       /* of an index input, else 0 */
    int like;          /* the parameter whose layout an optimizer's moment shares, else -1 */
    Encoding encoding; /* of an f32 matrix that only `init` assigns, and does so by its words */
    bool is_frozen;    /* the script says that no optimizer moves it */
} Variable;

/* The type and shape of what a variable's memory holds. */
static inline DType stored_dtype(const Variable *variable) { return variable->encoding ? DTYPE_I32 : variable->dtype; }

static inline Shape stored_shape(const Variable *variable) {
    return variable->encoding ? encoded_shape(variable->encoding, &variable->shape) : variable->shape;
}

typedef struct {
    const char *name;
    Node *value;
    Shape growth; /* with each row, once the graph has been opened to fewer */
} Output;

/* At most one for each variable. All take effect together when the run ends. */
typedef struct {
    int variable;
    Node *value;
} Assignment;

typedef enum {
    CHECK_FINITE,
    CHECK_GRADIENT, /* finite, but may be judged by a bound, so that it need not be stored */
    CHECK_INDEX,    /* in 0..limit-1 */
    CHECK_NEVER,    /* an i32 that is 1 where `problem` is so, and else 0 */
} CheckKind;

typedef struct {
    CheckKind kind;
    Node *value;
    int limit;
    const char *problem;
    Bound bound; /* of the value */
} Check;

/* One that was asked for while tracing, so that it can be checked. */
typedef struct {
    Node *output, *upstream, *by, *value;
} Gradient;

typedef struct {
    Arena *arena;
    LIST(Variable) variables;
    LIST(Graph *) graphs; /* the first to use a parameter decides its layout, so `train` at its full batch leads */
    bool guard;
    int processes; /* that share the rows of each batch, if more than 1 */
    Table counter_numbers;
    Table map_numbers; /* maps are large and few: nodes with equal `maps` share one pointer */
    LIST(const Map *) maps;
} Program;

struct Graph {
    Program *program;
    Arena *arena; /* holds the nodes: the program's, unless a pass makes the graph for its own use */
    const char *entry;
    int rows;          /* 0 for an entry without inputs */
    int fewest_rows;   /* that it takes too, or 0 */
    const Graph *twin; /* of a traced graph that takes fewer rows: see ir/rows/growth.h */
    NodeList nodes;
    LIST(Output) outputs;
    LIST(Assignment) assignments;
    LIST(Gradient) gradients;
    LIST(Check) checks; /* the guard pass turns these into `accepted` and into conditions on the assignments */
    LIST(Check) doubts; /* CHECK_NEVER, to warn of: no pass carries them, so they cost a run nothing */
    Node *accepted;     /* an i32 scalar, 0 for a rejected run; NULL when nothing can reject it */
    Origin origin;      /* given to the nodes that are added next */

    /* While it is traced. */
    int draws; /* random draws so far */
    NodeList carries;
    Scan *scan; /* the innermost that has not ended, or NULL */
    Node *step; /* within one, an i32 scalar that differs from step to step */
};

/* Returns the variable's number. */
int program_add_variable(Program *program, const char *name, Role role, DType dtype, const Shape *shape);
/* The variable with this name or alias, or -1. */
int program_find_variable(const Program *program, const char *name);
/* The i32 counter with this name, made on first use. `words` is 0 for a scalar. */
int program_counter(Program *program, const char *name, int words);

/* Lets the program grow in another arena. Returns it as it is now, which is good again once that arena is freed. */
Program program_borrow(Program *program, Arena *arena);

bool program_has_doubts(const Program *program);
/* Of all that a plan can depend on. That leaves out the files and lines of the origins. */
Digest program_digest(const Program *program);

/* The program's one copy of these maps. */
const Map *program_share_maps(Program *program, const Map *maps, int count);

bool graph_is_init(const Graph *graph);
/* An empty graph, not yet among the program's. */
Graph *graph_new(Program *program, const char *entry, int rows);

/* The builders append exactly what they are asked for, so that any node can be differentiated by. Operands must
   already fit each other: callers report users' mistakes, and `graph_verify` finds the compiler's own. */
Node *graph_read(Graph *graph, int variable);
Node *graph_read_stored(Graph *graph, int variable); /* the same, but the words of an encoded one */
Node *graph_constant(Graph *graph, DType dtype, const Shape *shape, double number);
Node *graph_literal(Graph *graph, DType dtype, const Shape *shape, const void *data);
Node *graph_iota(Graph *graph, const Shape *shape, const Affine *position);
Node *graph_cast(Graph *graph, Node *x, DType dtype);
Node *graph_unary(Graph *graph, Op op, Node *x);
Node *graph_binary(Graph *graph, Op op, Node *a, Node *b);
Node *graph_select(Graph *graph, Node *condition, Node *yes, Node *no);
Node *graph_view(Graph *graph, Node *x, const Shape *shape, const Map *map);
/* The first `rank` axes of `loops` are kept, and the others reduced. */
Node *graph_reduce(Graph *graph, Op op, Node *x, const Shape *loops, int rank, const Map *map);
Node *graph_contract(Graph *graph, Node *a, Node *b, const Shape *loops, int rank, const Map maps[2]);
/* Bit a of `joins` says that axis a joins the one before it. */
Node *graph_merge(Graph *graph, Node *x, unsigned joins);
Node *graph_concat(Graph *graph, Node *const *pieces, int count, int axis);
Node *graph_gather(Graph *graph, Node *x, Node *index, int axis);
Node *graph_scatter_add(Graph *graph, Node *values, Node *index, int axis, const Shape *shape);
Node *graph_scatter(Graph *graph, Node *x, Node *index, Node *values, int axis);
Node *graph_first(Graph *graph, Node *index);
/* The caller gives it its `next` later. */
Node *graph_carry(Graph *graph, Node *initial, int axis, int steps, bool backward);
Node *graph_detach(Graph *graph, Node *x);
Node *graph_custom(Graph *graph, Node *value, Node *const *inputs, int count, GradientRule rule);
/* A node like `model`, which may belong to another graph, over other operands. */
Node *graph_copy(Graph *graph, const Node *model, Node *const *args);

/* Makes the nodes from `first` on one segment, which takes in any segments among them. */
void graph_mark_segment(const Graph *graph, int first);

int node_map_count(const Node *node);
/* How many of its first operands its value depends on. */
static inline int node_value_arity(const Node *node) { return node->op == OP_CUSTOM ? 1 : node->arg_count; }
/* The encoding that a read widens, if any. */
Encoding node_encoding(const Graph *graph, const Node *node);
/* Those, and then a carry's `next`. */
static inline int node_use_count(const Node *node) { return node_value_arity(node) + (node->next != NULL); }
static inline Node *node_use(const Node *node, int k) {
    return k < node_value_arity(node) ? node->args[k] : node->next;
}
static inline bool carry_runs_backward(const Node *carry) { return carry->number < 0; }
/* The `joins` that made an OP_MERGE. */
unsigned merge_joins(const Node *merge);
/* The map that reads a tensor of shape `parts` from its merge. */
Map merge_map(const Shape *parts, unsigned joins, Shape *merged);

/* Compositions. */
Node *graph_reshape(Graph *graph, Node *x, const Shape *shape);   /* a merge, a view, or one after the other */
Node *graph_broadcast(Graph *graph, Node *x, const Shape *shape); /* by NumPy's rule */
Node *graph_narrow(Graph *graph, Node *x, int axis, int first, int length); /* zeros where it passes either end */
Node *graph_box(Graph *graph, Node *x, const Shape *box, const int *first); /* the same on every axis */
/* The axes whose bits are set become the outer part of `axis`, and are left with size 1. */
Node *graph_join_axes(Graph *graph, Node *x, unsigned axes, int axis);
/* `number` with the type and shape of `model`. */
Node *graph_constant_like(Graph *graph, const Node *model, double number);
Node *graph_binary_number(Graph *graph, Op op, Node *x, double number);
/* OP_SUM or OP_MAX of every element. */
Node *graph_reduce_all(Graph *graph, Op op, Node *x);
/* The variable that counts the runs of the graph's entry. */
int graph_run_count(const Graph *graph);
/* A fresh f32 draw in [0, 1): a function of the seed, the entry's run count, the draw, the step and the element. */
Node *graph_uniform(Graph *graph, const Shape *shape);

bool graph_verify(const Graph *graph, Error *error);
void graph_print(const Graph *graph, FILE *out);

/* Writes "the gradient of exp at model.lua:12" and returns `text`. */
enum { ORIGIN_TEXT = 1024 };
const char *origin_text(const Origin *origin, char text[ORIGIN_TEXT]);

#endif
