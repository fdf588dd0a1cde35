/* Memory that lives as long as one compilation, and the lists that grow in it. */
#ifndef NNC_IR_ARENA_H
#define NNC_IR_ARENA_H

#include <stddef.h>

/* A zeroed Arena is empty. Allocations are zeroed and never fail: the limits on graphs bound them. */
typedef struct {
    struct ArenaBlock *newest;
} Arena;

void *arena_alloc(Arena *arena, size_t bytes) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t bytes) __attribute__((returns_nonnull));
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
void arena_free(Arena *arena);

#define NEW(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (size_t)(count)))

/* A zeroed list is empty. PUSH may move the items, and its value must not itself push to the same list. */
#define LIST(Type)                                                                                                     \
    struct {                                                                                                           \
        Type *items;                                                                                                   \
        int count, capacity;                                                                                           \
    }
#define PUSH(arena, list, ...)                                                                                         \
    ((list).items = list_reserve(arena, (list).items, (list).count, &(list).capacity, sizeof *(list).items),           \
     (list).items[(list).count] = (__VA_ARGS__), (list).count++)
#define EACH(item, list)                                                                                               \
    for (__typeof__((list).items + 0) item = (list).items; item && item < (list).items + (list).count; item++)

typedef LIST(int) IntList;

void *list_reserve(Arena *arena, void *items, int count, int *capacity, size_t item_size)
    __attribute__((returns_nonnull));

#endif
