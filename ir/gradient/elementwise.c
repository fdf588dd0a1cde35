/* The derivatives of the elementwise operations, with PyTorch's choices where they have none. */
#include "ir/gradient/gradient.h"

#include <math.h>

static Node *times(Graph *graph, Node *a, Node *b) { return graph_binary(graph, OP_MUL, a, b); }

static Node *zero_where(Graph *graph, Node *condition, Node *x) {
    return graph_select(graph, condition, graph_constant_like(graph, x, 0), x);
}

static Node *sign(Graph *graph, Node *x) {
    Node *zero = graph_constant_like(graph, x, 0);
    Node *positive = graph_binary(graph, OP_LT, zero, x), *negative = graph_binary(graph, OP_LT, x, zero);
    return graph_cast(graph, graph_binary(graph, OP_SUB, positive, negative), DTYPE_F32);
}

static Node *unary_gradient(Graph *graph, Node *y, Node *upstream) {
    Node *x = y->args[0];
    switch (y->op) {
    case OP_NEG: return graph_unary(graph, OP_NEG, upstream);
    case OP_ABS: return times(graph, upstream, sign(graph, x));
    case OP_SQRT: return graph_binary(graph, OP_DIV, upstream, graph_binary_number(graph, OP_MUL, y, 2));
    case OP_EXP: return times(graph, upstream, y);
    case OP_EXPM1: return times(graph, upstream, graph_binary_number(graph, OP_ADD, y, 1));
    case OP_LOG: return graph_binary(graph, OP_DIV, upstream, x);
    case OP_LOG1P: return graph_binary(graph, OP_DIV, upstream, graph_binary_number(graph, OP_ADD, x, 1));
    case OP_SIN: return times(graph, upstream, graph_unary(graph, OP_COS, x));
    case OP_COS: return graph_unary(graph, OP_NEG, times(graph, upstream, graph_unary(graph, OP_SIN, x)));
    case OP_TANH: {
        Node *one = graph_constant_like(graph, y, 1);
        return times(graph, upstream, graph_binary(graph, OP_SUB, one, times(graph, y, y)));
    }
    case OP_ERF: {
        Node *bell = graph_unary(graph, OP_EXP, graph_unary(graph, OP_NEG, times(graph, x, x)));
        return times(graph, upstream, graph_binary_number(graph, OP_MUL, bell, M_2_SQRTPI));
    }
    default: return NULL;
    }
}

/* x^0 is constant in x, and 0^e in e from 0 on, though the formulas give 0 times infinity there. */
static Node *power_gradient(Graph *graph, Node *y, int k, Node *upstream) {
    Node *base = y->args[0], *exponent = y->args[1], *zero = graph_constant_like(graph, y, 0);
    if (k == 0) {
        Node *lower = graph_binary(graph, OP_POW, base, graph_binary_number(graph, OP_SUB, exponent, 1));
        Node *gradient = times(graph, upstream, times(graph, exponent, lower));
        return zero_where(graph, graph_binary(graph, OP_EQ, exponent, zero), gradient);
    }
    Node *at_zero = graph_binary(graph, OP_EQ, base, zero);
    Node *flat = graph_binary(graph, OP_AND, at_zero, graph_binary(graph, OP_LE, zero, exponent));
    return times(graph, upstream, zero_where(graph, flat, times(graph, y, graph_unary(graph, OP_LOG, base))));
}

/* The operand that is chosen gets it all, and equal ones get half each. */
static Node *extreme_gradient(Graph *graph, Node *y, int k, Node *upstream) {
    int smaller = y->op == OP_MAXIMUM ? k : !k;
    Node *loses = graph_binary(graph, OP_LT, y->args[smaller], y->args[!smaller]);
    Node *ties = graph_binary(graph, OP_EQ, y->args[0], y->args[1]);
    return zero_where(graph, loses,
                      graph_select(graph, ties, graph_binary_number(graph, OP_MUL, upstream, 0.5), upstream));
}

Node *elementwise_gradient(Graph *graph, Node *node, int k, Node *upstream) {
    switch (node->op) {
    case OP_ADD: return upstream;
    case OP_SUB: return k == 0 ? upstream : graph_unary(graph, OP_NEG, upstream);
    case OP_MUL: return times(graph, upstream, node->args[!k]);
    case OP_DIV: {
        Node *quotient = graph_binary(graph, OP_DIV, upstream, node->args[1]);
        return k == 0 ? quotient : graph_unary(graph, OP_NEG, times(graph, quotient, node));
    }
    case OP_POW: return power_gradient(graph, node, k, upstream);
    case OP_MAXIMUM:
    case OP_MINIMUM: return extreme_gradient(graph, node, k, upstream);
    case OP_SELECT:
        if (k == 2) return zero_where(graph, node->args[0], upstream);
        return graph_select(graph, node->args[0], upstream, graph_constant_like(graph, upstream, 0));
    default: return unary_gradient(graph, node, upstream);
    }
}
