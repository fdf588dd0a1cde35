/* Lets a graph whose rows never meet run on a batch that is only partly filled. The rest of the batch is computed too,
   from whatever the inputs hold, so the guard must not look at it. */
#include "ir/graph/rewrite.h"
#include "ir/graph/rows.h"
#include "ir/passes.h"

static bool rows_stay_apart(const Graph *graph, const Rows *rows) {
    EACH (output, graph->outputs) {
        Rows own = rows[output->value->id];
        if (own.kind != ROWS_APART || own.axis != 0 || output->value->shape.dims[0] != graph->rows) return false;
    }
    EACH (check, graph->checks) {
        Rows own = rows[check->value->id];
        if (own.kind > ROWS_APART || (own.kind == ROWS_APART && check->value->shape.rank + 2 > MAX_AXES)) return false;
    }
    return true;
}

static Node *zero_unused_rows(Graph *graph, Node *value, Rows rows) {
    Shape split = value->shape;
    split.dims[rows.axis] /= graph->rows * rows.run;
    split = shape_insert(&split, rows.axis + 1, rows.run);
    split = shape_insert(&split, rows.axis + 1, graph->rows);
    value = graph_reshape(graph, value, &split);

    Affine row = affine_axis(rows.axis + 1);
    Node *count = graph_read(graph, program_counter(graph->program, "run.rows", 0));
    Node *used = graph_binary(graph, OP_LT, graph_iota(graph, &split, &row), graph_broadcast(graph, count, &split));
    return graph_select(graph, used, value, graph_constant_like(graph, value, 0));
}

const Graph *graph_admit_fewer_rows(const Graph *graph) {
    if (graph->rows < 2 || graph->assignments.count) return graph;
    Arena scratch = {0};
    const Rows *rows = graph_trace_rows(&scratch, graph);
    if (rows_stay_apart(graph, rows)) {
        Graph *open = graph_fork(graph);
        open->takes_fewer_rows = true;
        open->origin = (Origin){.operation = "guard"};
        EACH (check, open->checks)
            if (rows[check->value->id].kind == ROWS_APART && check->value->dtype != DTYPE_U8)
                check->value = zero_unused_rows(open, check->value, rows[check->value->id]);
        graph = open;
    }
    arena_free(&scratch);
    return graph;
}
