/* A graph that ends only in checks and has no carry, as bytes for the same build of the compiler to read back. */
#ifndef NNC_IR_PACK_H
#define NNC_IR_PACK_H

#include "ir/graph/graph.h"
#include "ir/support/bytes.h"

/* Of the nodes that the checks need. It leaves out where they came from, and what the checks say. */
Bytes graph_pack_checks(Arena *arena, const Graph *graph);
/* Adds them to an empty graph, whose program has the same variables. A checksum has to vouch for the bytes. */
void graph_unpack_checks(Graph *graph, Bytes packed);

#endif
