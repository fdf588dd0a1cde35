/* What finite differences cannot judge: kinks, and the form that a gradient takes. */
#include "ir/gradient/check.h"
#include "tests/ir/rig.h"

Test(gradient, follows_pytorch_at_kinks) {
    Rig *rig = rig_open(0);
    Graph *g = rig->graph;
    Node *x = VECTOR(rig, -1, 0, 2, 2), *y = VECTOR(rig, 0, 0, 1, 2);
    expect_values(rig, rig_gradient(rig, graph_unary(g, OP_ABS, x), x), VALUES(-1, 0, 1, 1));
    expect_values(rig, rig_gradient(rig, graph_binary(g, OP_MAXIMUM, x, y), x), VALUES(0, 0.5, 1, 0.5));
    expect_values(rig, rig_gradient(rig, graph_binary(g, OP_MINIMUM, x, y), y), VALUES(0, 0.5, 1, 0.5));
    expect_values(rig, rig_gradient(rig, graph_reduce_all(g, OP_MAX, x), x), VALUES(0, 0, 0.5, 0.5));
    expect_values(rig, rig_gradient(rig, graph_binary(g, OP_POW, x, y), x), VALUES(0, 0, 1, 4));
    expect_values(rig, rig_gradient(rig, graph_binary(g, OP_POW, y, y), y), VALUES(0, 0, 1, 4 + 4 * log(2)));
    rig_close(rig);
}

Test(gradient, adds_over_repeats_and_is_zero_without_a_path) {
    Rig *rig = rig_open(0);
    Graph *g = rig->graph;
    Node *x = VECTOR(rig, 1, 2, 3);
    expect_values(rig, rig_gradient(rig, graph_gather(g, x, INDICES(rig, 2, 0, 2), 0), x), VALUES(1, 0, 2));
    expect_values(rig, rig_gradient(rig, graph_broadcast(g, x, SHAPE(4, 3)), x), VALUES(4, 4, 4));
    expect_values(rig, rig_gradient(rig, graph_binary(g, OP_MUL, x, graph_detach(g, x)), x), VALUES(1, 2, 3));
    expect_values(rig, rig_gradient(rig, x, VECTOR(rig, 5, 6)), VALUES(0, 0));
    rig_close(rig);
}

Test(gradient, can_be_differentiated_again) {
    Rig *rig = rig_open(0);
    Node *x = VECTOR(rig, 1, -2), *y = graph_binary_number(rig->graph, OP_POW, x, 4);
    for (int order = 0; order < 3; order++) y = rig_gradient(rig, y, x);
    expect_values(rig, y, VALUES(24, -48));
    rig_close(rig);
}

Test(gradient, of_a_strided_convolution_does_no_more_work_than_it) {
    for (int stride = 1; stride <= 4; stride *= 2) {
        Rig *rig = rig_open(0);
        Node *x = rig_parameter(rig, SHAPE(2, 8, 400));
        Node *y = rig_convolve(rig, x, rig_parameter(rig, SHAPE(8, 8, 4)), stride, 1);
        const Graph *graph = rig_simplify(rig, rig_gradient(rig, graph_unary(rig->graph, OP_SIN, y), x));
        cr_expect_eq(count_nodes(graph, OP_CONTRACT), 2);
        cr_expect_lt(shape_elements(&last_node(graph, OP_CONTRACT)->loops), 1.02 * (double)shape_elements(&y->loops));
        EACH (node, graph->nodes) cr_expect_lt(shape_elements(&(*node)->shape), 1.02 * 2 * 8 * 400);
        rig_close(rig);
    }
}

Test(gradient, of_a_grouped_volume_convolution_fits_the_loops) {
    Rig *rig = rig_open(0);
    Map maps[2] = {{5, {affine_axis(0), {.scale = {[1] = 2, [6] = 1}}}},
                   {3, {affine_axis(1), affine_axis(2), affine_axis(6)}}};
    for (int d = 0; d < 3; d++) {
        maps[0].at[2 + d].scale[3 + d] = 10;
        maps[0].at[2 + d].scale[7 + d] = 4;
        maps[1].at[maps[1].rank++] = affine_axis(7 + d);
    }
    Node *x = rig_parameter(rig, SHAPE(2, 4, 7, 5, 5)), *weight = rig_parameter(rig, SHAPE(2, 2, 2, 4, 4, 4));
    Node *y = graph_contract(rig->graph, x, weight, SHAPE(2, 2, 2, 3, 3, 3, 2, 4, 4, 4), 6, maps);
    rig_gradient(rig, rig_gradient(rig, graph_unary(rig->graph, OP_SIN, y), x), weight);
    GradientReport report = graph_check_gradients(rig->graph, rig->variables, 2);
    cr_expect(report.compared == 4 && report.failed == 0);
    rig_close(rig);
}

Test(gradient, of_disjoint_slices_is_one_concatenation) {
    enum { STEPS = 50 };
    Rig *rig = rig_open(0);
    Graph *g = rig->graph;
    Node *x = rig_parameter(rig, SHAPE(3, STEPS + 2, 5)), *state = graph_narrow(g, x, 1, 0, 1);
    for (int t = 1; t < STEPS; t++) state = graph_binary(g, OP_MUL, state, graph_narrow(g, x, 1, t, 1));
    const Node *gradient = rig_gradient(rig, state, x);
    cr_expect_eq(gradient->op, OP_CONCAT);
    cr_expect_eq(gradient->arg_count, STEPS + 1);
    rig_close(rig);
}

Test(gradient, depth_takes_no_stack) {
    enum { DEPTH = 60000 };
    Rig *rig = rig_open(0);
    Node *x = VECTOR(rig, 1), *y = x;
    for (int i = 0; i < DEPTH; i++) y = graph_binary(rig->graph, OP_ADD, y, x);
    expect_values(rig, rig_gradient(rig, y, x), VALUES(DEPTH + 1));
    rig_close(rig);
}

static void scale_upstream(void *context, Graph *graph, Node *node, Node *upstream, Node **gradients) {
    (void)node;
    gradients[0] = graph_binary_number(graph, OP_MUL, upstream, *(const double *)context);
}

/* Of 3 * |x|, said to have this slope everywhere. */
static GradientReport check_claimed_slope(double slope) {
    Rig *rig = rig_open(0);
    Node *x = VECTOR(rig, 1, 0, 2);
    Node *y = graph_binary_number(rig->graph, OP_MUL, graph_unary(rig->graph, OP_ABS, x), 3);
    Node *gradient = rig_gradient(rig, graph_custom(rig->graph, y, &x, 1, (GradientRule){scale_upstream, &slope}), x);
    expect_values(rig, gradient, VALUES(slope, slope, slope));
    GradientReport report = graph_check_gradients(rig->graph, rig->variables, 3);
    rig_close(rig);
    return report;
}

Test(gradient, the_check_passes_a_right_rule_and_skips_the_kink) {
    GradientReport report = check_claimed_slope(3);
    cr_expect(report.compared == 2 && report.skipped == 1 && report.failed == 0);
}

Test(gradient, the_check_catches_a_wrong_rule) {
    GradientReport report = check_claimed_slope(3.0078125);
    cr_expect_eq(report.failed, 2);
    cr_expect_float_eq(report.finite_difference, 3, 1e-6);
    cr_expect_eq(check_claimed_slope(NAN).failed, 2);
}
