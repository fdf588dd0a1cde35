/* The meaning of the operations, on values worked out by hand: everything else is compared with the interpreter. */
#include "tests/ir/rig.h"

#include <stdlib.h>

Test(interpreter, views_read_zero_outside) {
    Rig *rig = rig_open(0);
    Node *x = VECTOR(rig, 1, 2, 3);
    expect_values(rig, graph_narrow(rig->graph, x, 0, -1, 5), VALUES(0, 1, 2, 3, 0));
    expect_values(rig, graph_view(rig->graph, x, SHAPE(4), &(Map){1, {{{-2}, 4}}}), VALUES(0, 3, 1, 0));
    Node *middle = graph_narrow(rig->graph, x, 0, 1, 1);
    expect_values(rig, graph_narrow(rig->graph, middle, 0, -1, 3), VALUES(0, 2, 0));
    rig_close(rig);
}

Test(interpreter, reductions) {
    Rig *rig = rig_open(0);
    Map window = {1, {{{2, 1}, -1}}};
    Node *x = VECTOR(rig, -1, -2, -3, NAN, -5);
    expect_values(rig, graph_reduce(rig->graph, OP_MAX, x, SHAPE(3, 2), 1, &window), VALUES(0, -2, NAN));
    expect_values(rig, graph_reduce(rig->graph, OP_SUM, x, SHAPE(2, 2), 1, &window), VALUES(-1, -5));
    Node *signal = graph_reshape(rig->graph, VECTOR(rig, 1, 2, 3, 4), SHAPE(1, 1, 4));
    Node *taps = graph_reshape(rig->graph, VECTOR(rig, 100, 10, 1), SHAPE(1, 1, 3));
    expect_values(rig, rig_convolve(rig, signal, taps, 2, 1), VALUES(12, 234));
    rig_close(rig);
}

Test(interpreter, indices_out_of_range_do_nothing) {
    Rig *rig = rig_open(0);
    Node *x = VECTOR(rig, 1, 2, 4, 8, 16), *index = INDICES(rig, 2, -1, 0, 2, 5);
    expect_values(rig, graph_gather(rig->graph, x, index, 0), VALUES(4, 0, 1, 4, 0));
    expect_values(rig, graph_scatter_add(rig->graph, x, index, 0, SHAPE(3)), VALUES(4, 0, 9));
    expect_values(rig, graph_first(rig->graph, index), VALUES(0, 1, 2, 0, 4));
    rig_close(rig);
}

Test(interpreter, keeps_to_the_range_of_each_type) {
    Rig *rig = rig_open(0);
    Node *x = VECTOR(rig, 1e30, -1e30, -2.75, NAN);
    expect_values(rig, graph_binary(rig->graph, OP_MUL, x, x), VALUES(INFINITY, INFINITY, 7.5625, NAN));
    Node *n = graph_cast(rig->graph, x, DTYPE_I32);
    expect_values(rig, n, VALUES(INT32_MAX, INT32_MIN, -2, INT32_MIN));
    expect_values(rig, graph_binary_number(rig->graph, OP_ADD, n, 1), VALUES(INT32_MIN, -INT32_MAX, -1, -INT32_MAX));
    rig_close(rig);
}

Test(interpreter, a_long_chain_needs_little_room) {
    Rig *rig = rig_open(0);
    Node *x = rig_parameter(rig, SHAPE(100));
    for (int i = 0; i < 1000; i++) x = graph_unary(rig->graph, OP_SIN, x);
    rig_output(rig, x);
    cr_expect_eq(interpreter_plan(&rig->arena, rig->graph).workspace_size, 200);
    rig_close(rig);
}

Test(graph, prints_maps_and_origins) {
    Rig *rig = rig_open(0);
    Node *x = rig_parameter(rig, SHAPE(1, 2, 8)), *weight = rig_parameter(rig, SHAPE(4, 2, 3));
    rig->graph->origin = (Origin){"net.lua", "Conv1d", 7, false};
    rig_output(rig, rig_convolve(rig, x, weight, 2, 1));
    char *text;
    FILE *out = open_memstream(&text, &(size_t){0});
    graph_print(rig->graph, out);
    fclose(out);
    cr_expect_str_eq(
        text, "entry step\n"
              "  %0: f32[1, 2, 8] = read v0\n"
              "  %1: f32[4, 2, 3] = read v1\n"
              "  %2: f32[1, 4, 4] = contract %0[a, d, 2c+e-1], %1[b, d, e] over d<2, e<3  ; Conv1d at net.lua:7\n"
              "  output out = %2\n");
    free(text);
    rig_close(rig);
}

Test(graph, the_verifier_names_a_misfit) {
    Rig *rig = rig_open(0);
    rig->graph->origin.operation = "+";
    graph_binary(rig->graph, OP_ADD, VECTOR(rig, 1, 2), VECTOR(rig, 1, 2, 3));
    Error error;
    cr_assert_not(graph_verify(rig->graph, &error));
    cr_expect_str_eq(error.message, "internal error in entry 'step', at %2 = add (+): an operand has another shape");
    rig_close(rig);
}
