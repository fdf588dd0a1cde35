/* The meaning of each operation on whole tensors. */
#ifndef NNC_IR_INTERPRETER_EVALUATE_H
#define NNC_IR_INTERPRETER_EVALUATE_H

#include "ir/interpreter/interpreter.h"

/* The room that `evaluate_node` needs at `result`, in doubles. */
int64_t node_room(const Node *node);
/* Computes any node but a read from its operands' values in the workspace. */
void evaluate_node(const Interpreter *interpreter, const double *workspace, const Node *node, double *result);

#endif
