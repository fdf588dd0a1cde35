/* A network saved by libfann, as dense layers that compute what fann_run does. */
#ifndef NNC_FRONTEND_DATA_FANN_NET_H
#define NNC_FRONTEND_DATA_FANN_NET_H

#include "frontend/data/bytes.h"
#include "ir/support/arena.h"

enum { MAX_FANN_LAYERS = 1024, MAX_FANN_WEIGHTS = 1 << 26 };

typedef struct {
    const char *activation; /* a name that nn.Activation takes */
    float steepness;
} FannNeuron;

typedef struct {
    int inputs, size; /* neither counts a bias neuron */
    FannNeuron *neurons;
    float *weight, *bias; /* [size, inputs] and [size] */
    float *mask;          /* 1 for each weight that is a connection; NULL if all are */
} FannLayer;

typedef struct {
    int inputs;
    bool is_shortcut; /* a layer takes the inputs and all earlier layers, in order, and not just the one before */
    bool has_scaling; /* for fann_scale_input and fann_descale_output; fann_run ignores it */
    LIST(FannLayer) layers;
} FannNet;

/* The caller puts the path before the error. */
bool fann_net_read(Arena *arena, Span text, FannNet *net, Error *error);

#endif
