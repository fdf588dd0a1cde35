/* That each rule applies. tests/property checks that none changes a result. */
#include "tests/ir/rig.h"

static const Map TRANSPOSE = {2, {{.scale = {0, 1}}, {.scale = {1, 0}}}};

Test(simplify, shares_folds_and_drops) {
    Rig *rig = rig_open(0);
    Graph *g = rig->graph;
    Node *x = VECTOR(rig, 1, 2), *one = graph_unary(g, OP_EXP, graph_constant_like(g, x, 0));
    graph_unary(g, OP_COS, x);
    Node *a = graph_unary(g, OP_SIN, graph_binary(g, OP_MUL, one, x)), *b = graph_unary(g, OP_SIN, graph_detach(g, x));
    cr_expect_eq(rig_simplify(rig, graph_binary(g, OP_MAXIMUM, a, b))->nodes.count, 2);
    rig_close(rig);
}

Test(simplify, hides_no_nan) {
    Rig *rig = rig_open(0);
    Node *x = VECTOR(rig, INFINITY, NAN, 1);
    expect_values(rig, graph_binary_number(rig->graph, OP_MUL, x, 0), VALUES(NAN, NAN, 0));
    expect_values(rig, graph_binary(rig->graph, OP_SUB, x, x), VALUES(NAN, NAN, 0));
    rig_close(rig);
}

Test(simplify, views_on_both_sides_fold_into_a_contraction) {
    Rig *rig = rig_open(0);
    Node *x = graph_view(rig->graph, rig_parameter(rig, SHAPE(4, 3)), SHAPE(3, 4), &TRANSPOSE);
    Node *y = rig_linear(rig, x, graph_narrow(rig->graph, rig_parameter(rig, SHAPE(9, 4)), 0, 2, 5));
    cr_expect_eq(rig_simplify(rig, graph_view(rig->graph, y, SHAPE(5, 3), &TRANSPOSE))->nodes.count, 3);
    rig_close(rig);
}

Test(simplify, a_contraction_gives_only_the_slice_that_is_used) {
    Rig *rig = rig_open(0);
    Node *y = rig_convolve(rig, rig_parameter(rig, SHAPE(2, 3, 9)), rig_parameter(rig, SHAPE(4, 3, 3)), 1, 2);
    const Graph *graph = rig_simplify(rig, graph_narrow(rig->graph, y, 2, 1, 7));
    cr_expect_eq(count_nodes(graph, OP_VIEW), 0);
    cr_expect(shape_equal(&last_node(graph, OP_CONTRACT)->shape, SHAPE(2, 4, 7)));
    rig_close(rig);
}

Test(simplify, the_weight_gradient_of_one_row_is_an_outer_product) {
    Rig *rig = rig_open(0);
    Node *weight = rig_parameter(rig, SHAPE(5, 4)), *y = rig_linear(rig, rig_parameter(rig, SHAPE(1, 4)), weight);
    const Graph *graph = rig_simplify(rig, rig_gradient(rig, graph_unary(rig->graph, OP_SIN, y), weight));
    cr_expect_eq(count_nodes(graph, OP_CONTRACT), 1);
    cr_expect_eq(graph->outputs.items[0].value->op, OP_MUL);
    rig_close(rig);
}

Test(simplify, computes_before_a_broadcast) {
    Rig *rig = rig_open(0);
    Node *wide = graph_broadcast(rig->graph, VECTOR(rig, 1, 2), SHAPE(100, 2));
    const Graph *graph = rig_simplify(rig, graph_binary_number(rig->graph, OP_DIV, wide, 3));
    cr_expect_eq(shape_elements(&last_node(graph, OP_DIV)->shape), 2);
    rig_close(rig);
}

Test(simplify, reshapes_and_slices_cancel) {
    Rig *rig = rig_open(0);
    Graph *g = rig->graph;
    Node *x = rig_parameter(rig, SHAPE(6, 4));
    cr_expect_eq(rig_simplify(rig, graph_reshape(g, graph_reshape(g, x, SHAPE(24)), SHAPE(6, 4)))->nodes.count, 1);
    cr_expect_eq(rig_simplify(rig, graph_reshape(g, graph_reshape(g, x, SHAPE(2, 3, 4)), SHAPE(6, 4)))->nodes.count, 1);
    Node *joined = graph_concat(g, (Node *[]){rig_parameter(rig, SHAPE(2, 4)), x, x}, 3, 0);
    cr_expect_eq(rig_simplify(rig, graph_narrow(g, joined, 0, 2, 6))->nodes.count, 1);
    Node *halves[] = {graph_narrow(g, x, 1, 0, 3), graph_narrow(g, x, 1, 3, 1)};
    cr_expect_eq(rig_simplify(rig, graph_concat(g, halves, 2, 1))->nodes.count, 1);
    rig_close(rig);
}

Test(simplify, an_epilogue_keeps_the_loops_of_its_contraction) {
    Rig *rig = rig_open(0);
    Node *y = rig_linear(rig, rig_parameter(rig, SHAPE(3, 4)), rig_parameter(rig, SHAPE(5, 4)));
    y = graph_binary(rig->graph, OP_ADD, graph_reshape(rig->graph, y, SHAPE(15)), rig_parameter(rig, SHAPE(15)));
    const Graph *graph = rig_simplify(rig, graph_unary(rig->graph, OP_TANH, y));
    cr_expect(shape_equal(&last_node(graph, OP_TANH)->shape, SHAPE(3, 5)));
    cr_expect_eq(count_nodes(graph, OP_MERGE), 1);
    rig_close(rig);
}

Test(simplify, a_recurrence_has_one_weight_gradient) {
    enum { STEPS = 7 };
    for (int rows = 1; rows <= 3; rows += 2) {
        Rig *rig = rig_open(0);
        Graph *g = rig->graph;
        Node *weight = rig_parameter(rig, SHAPE(4, 4));
        Node *state = graph_unary(g, OP_SIN, rig_parameter(rig, SHAPE(rows, 4)));
        for (int t = 0; t < STEPS; t++) state = graph_unary(g, OP_TANH, rig_linear(rig, state, weight));
        const Node *gradient = rig_simplify(rig, rig_gradient(rig, state, weight))->outputs.items[0].value;
        cr_expect_eq(gradient->op, OP_CONTRACT);
        cr_expect_eq(shape_elements(&gradient->loops), 4 * 4 * STEPS * rows);
        rig_close(rig);
    }
}

Test(simplify, the_totals_of_large_tensors_are_not_stacked) {
    Rig *rig = rig_open(0);
    Node *sum = rig_parameter(rig, &(Shape){0});
    for (int i = 0; i < 3; i++) {
        Node *x = graph_unary(rig->graph, OP_SIN, rig_parameter(rig, SHAPE(64, 64)));
        sum = graph_binary(rig->graph, OP_ADD, sum, graph_reduce_all(rig->graph, OP_SUM, x));
    }
    cr_expect_eq(count_nodes(rig_simplify(rig, sum), OP_CONCAT), 0);
    rig_close(rig);
}

Test(simplify, different_weights_are_not_stacked) {
    Rig *rig = rig_open(0);
    Node *x = rig_parameter(rig, SHAPE(3, 4)), *sum = x;
    for (int i = 0; i < 3; i++)
        sum = graph_binary(rig->graph, OP_ADD, sum, rig_linear(rig, x, rig_parameter(rig, SHAPE(4, 4))));
    cr_expect_eq(count_nodes(rig_simplify(rig, sum), OP_CONCAT), 0);
    rig_close(rig);
}
