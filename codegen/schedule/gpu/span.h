/* How a tile's axes lie in the tensors that it touches. */
#ifndef NNC_CODEGEN_GPU_SPAN_H
#define NNC_CODEGEN_GPU_SPAN_H

#include "codegen/schedule/gpu/form.h"

/* Neighbouring positions of the span are as near as they can be in `access`, which is what coalesces. */
Span span_of(const Tile *tile, AxisSet axes, const Access *access);
/* The elements between the span's first two positions; INT64_MAX if the access does not move along it. */
int64_t span_step(const Tile *tile, const Span *span, const Access *access);
/* How many of the span's first positions are evenly spaced in `access`. */
int64_t span_run(const Tile *tile, const Span *span, const Access *access);
/* The most lanes that an item can take of the span. */
int span_lanes(const Tile *tile, const Span *span);
/* Whether one instruction would move such lanes of `access`. */
bool moves_whole_vectors(const Span *span, const Access *access);

#endif
