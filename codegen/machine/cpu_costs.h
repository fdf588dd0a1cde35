/* All that the CPU's scheduler is tuned by. Times are in cycles, one of which is a multiply-add of 16 lanes. They are
   rough figures between those of Skylake and Zen; only their proportions matter. Most of them can change the order
   of a sum, and so the bits of results. */
#ifndef NNC_CODEGEN_CPU_COSTS_H
#define NNC_CODEGEN_CPU_COSTS_H

enum { LINE_ELEMENTS = 16 }; /* of a cache line */

typedef struct {
    double cycle_ns;

    /* Memory. */
    double cache_bytes, shared_cache_bytes;  /* a core's own second level, and its share of the third */
    double near_byte, far_byte, memory_byte; /* from each of those, and from beyond */
    double run_bytes;                        /* that could have streamed while a new run of memory was started */
    double moved_byte;                       /* from another core */
    double fewest_streamed, most_streamed;   /* bytes of a result that is worth writing past the caches */
    double cold_bytes;                       /* that go through a core before a line has surely left its cache */
    double fetched_byte;                     /* the multiply-adds that hide the fetching of one */
    double fewest_fetched; /* bytes of a tensor; smaller ones would only make equal layers differ in their code */
    int burst_lines;       /* that a core can ask for at once */

    /* Threads. */
    double call, sharing, barrier; /* of a kernel, of handing out a job, and of ending a stage on two cores */
    double straggling;             /* the share of a tile by which the last thread ends late */
    double serial_cycles;          /* a step that is shorter gains nothing from a second thread */
    double cut_vectors, cut_pairs; /* how many times as slow a tile is that cuts vectors, or pairs of lines, in two */

    /* Vectors. */
    double instruction, addition;                        /* a simple one, and the wait for one that the next needs */
    double register_tile;                                /* to start and end one */
    double chains_wanted, rows_wanted;                   /* in one, to keep the multipliers busy */
    double shared_vector, broadcast, embedded_broadcast; /* to load those of a product's factors */
    double dot_product, fold; /* a multiply-add that loads both factors, and folding a row's lanes */
    double scattered_lane;    /* to load or store it apart from its neighbours */
    double transposed_vector, widened_vector, packed_element, hashed_key, scattered_row;

    /* The length of the code. */
    int unrolled_work; /* of a loop's body: more would cost compile time and gain nothing */
    int small_tile;    /* vectors; so few multiply-adds would not cover a loop's own instructions */

    /* Other ways to the same sum. */
    double winograd_products;         /* for each element of a convolution's tensors, from which its transforms pay */
    double tables_share, most_tables; /* of a split scatter: what they may add to its cost, and how many */
    double touched_share;             /* of a large table's rows: a scatter to no more keeps only those */

    /* The chunks of a split sum. */
    double chunk_cycles; /* the fewest in one */
    int most_chunks;
    int chunk_depth, chunk_summands; /* the fewest summands in one, of a product and of another sum */
    int operands_of_a_partial;       /* the fewest elements read for each partial result past the first */
    int deep_product;                /* summands; with more, a product is split however many results it has */
    double rigid_share; /* of a step; if more cannot spread a short batch over its tiles, neither do the chunks */

    /* The blocks of a product. */
    int block_depth, strided_depth; /* summands: where the rows lie along the sum, and where they do not */
    int block_rows, block_bytes;
    int widened_rows; /* the fewest that pay for widening a panel of an encoded factor into scratch */
    int repacked_depth, repacked_reuses; /* the fewest summands, and uses of each element, that pay for a copy */
} CpuCosts;

extern const CpuCosts CPU_COSTS;
/* For an OpenCL driver, whose launches are slow, and whose compiler is slower. */
CpuCosts cpu_costs_for_driver(void);

/* The same, but for what this machine is known to do otherwise. That changes no bits. */
CpuCosts cpu_costs_here(CpuCosts costs);

#endif
