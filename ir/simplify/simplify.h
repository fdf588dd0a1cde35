/* The parts of `graph_simplify`. A round rebuilds the graph in order. Each node is appended as it was, over operands
   that are already simple, and the rules then give what stands for it. What they leave behind is dead. */
#ifndef NNC_IR_SIMPLIFY_H
#define NNC_IR_SIMPLIFY_H

#include "ir/graph/recurrence.h"
#include "ir/graph/rewrite.h"

/* What is known of a simple node. */
typedef struct {
    const Node *producer; /* the latest reduction that it depends on */
    const Node *concat;   /* the first that has it, or a reordering of it, as a piece */
    int piece;
    const int *starts; /* of a concatenation's pieces, with its length last */
    bool recurs;       /* it stands for a member of a recurrence */
} Knowledge;

typedef struct Stacking Stacking;

typedef struct {
    Rewrite rewrite;
    Graph *graph; /* the new one */
    Arena *scratch;
    Table nodes, operand_lists;
    LIST(Knowledge) known;
    const Membership *memberships; /* in the old graph */
    bool recurs; /* the old node in hand is one, so its steps must stay apart on an axis of their own */
    bool last_round;
    Stacking **stackings; /* in that */
} Simplifier;

/* The simple node that equals one just appended. */
Node *simplify(Simplifier *s, Node *node);

static inline Knowledge *known_of(const Simplifier *s, const Node *node) { return &s->known.items[node->id]; }

static inline Node *simple_view(Simplifier *s, Node *x, const Shape *shape, const Map *map) {
    return simplify(s, graph_view(s->graph, x, shape, map));
}

static inline Node *simple_binary(Simplifier *s, Op op, Node *a, Node *b) {
    return simplify(s, graph_binary(s->graph, op, a, b));
}

static inline Node *simple_constant(Simplifier *s, const Node *like, double number) {
    return simplify(s, graph_constant_like(s->graph, like, number));
}

/* Each of these gives a simple node, or NULL if no rule applies. */
Node *simplify_elementwise(Simplifier *s, Node *node);
Node *simplify_mapped(Simplifier *s, Node *node);
Node *simplify_merge(Simplifier *s, Node *node);
Node *simplify_concat(Simplifier *s, Node *node);
/* Fills in what is known of a new concatenation and its pieces. */
void note_concat(Simplifier *s, const Node *concat);

/* The image of an old view that reorders or slices a reduction with no other use: a reduction that gives just that.
 * Otherwise NULL. */
Node *reorder_reduction(Simplifier *s, const Node *old);

/* For each node of the old graph, NULL unless it is a sum with terms that can be stacked. */
Stacking **find_stackings(const Simplifier *s);
/* The image of such a sum, or else NULL. */
Node *stack_terms(Simplifier *s, const Node *old);

#endif
