/* A digest of all the Lua values that a program's functions can reach: tables, closures and what they capture.
   Objects are numbered as they are met, so that it follows their contents and their sharing, but not their addresses.
   The stack is the queue of the search. It makes no Lua object, so the collector does not run meanwhile. */
#include "frontend/script/memo.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* An entry of a table that has an object on either side, copied to `slot` and the one after it. */
typedef struct {
    Digest order;
    int slot;
} Pair;

typedef struct {
    lua_State *lua;
    Digest digest;
    Arena arena;
    Table numbers; /* by address */
    int objects;
    int attributes;  /* their slot */
    LIST(int) queue; /* of slots */
    LIST(Pair) pairs;
} Search;

enum { SPARE_SLOTS = 8 }; /* more than any one step below pushes */

void push_trace_notes(lua_State *lua) { luaL_getsubtable(lua, LUA_REGISTRYINDEX, "nnc.notes"); }

void push_attributes(lua_State *lua) { luaL_getsubtable(lua, LUA_REGISTRYINDEX, "nnc.attributes"); }

static bool is_object(lua_State *lua, int slot) { return lua_type(lua, slot) > LUA_TSTRING; }

/* Of an object or a light userdata, only the type. */
static Digest plain_digest(lua_State *lua, int slot) {
    Digest digest = 0;
    digest_number(&digest, lua_isinteger(lua, slot) ? LUA_NUMTYPES : lua_type(lua, slot));
    if (lua_isinteger(lua, slot)) {
        digest_number(&digest, lua_tointeger(lua, slot));
    } else if (lua_type(lua, slot) == LUA_TNUMBER) {
        digest_bytes(&digest, &(lua_Number){lua_tonumber(lua, slot)}, sizeof(lua_Number));
    } else if (lua_type(lua, slot) == LUA_TSTRING) {
        digest_bytes(&digest, lua_tostring(lua, slot), lua_rawlen(lua, slot));
    } else if (lua_isboolean(lua, slot)) {
        digest_number(&digest, lua_toboolean(lua, slot));
    }
    return digest;
}

static int *number_at(Search *s, const void *address) {
    return table_at(&s->arena, &s->numbers, (const void *)&address, sizeof address);
}

/* Adds the object's number, and says whether it is new. */
static bool meet(Search *s, const void *address) {
    int *number = number_at(s, address);
    bool is_new = *number < 0;
    if (is_new) *number = s->objects++;
    digest_number(&s->digest, *number);
    return is_new;
}

/* Says whether the value has joined the queue, and so must stay in its slot. */
static bool add_value(Search *s, int slot) {
    digest_number(&s->digest, (int64_t)plain_digest(s->lua, slot));
    if (!is_object(s->lua, slot) || !meet(s, lua_topointer(s->lua, slot))) return false;
    PUSH(&s->arena, s->queue, slot);
    return true;
}

static void add_top(Search *s) {
    if (!add_value(s, lua_gettop(s->lua))) lua_pop(s->lua, 1);
}

static void add_metatable(Search *s, int slot) {
    if (!lua_getmetatable(s->lua, slot)) lua_pushnil(s->lua);
    add_top(s);
}

static int compare_pairs(const void *a, const void *b) {
    Digest first = ((const Pair *)a)->order, second = ((const Pair *)b)->order;
    return (first > second) - (first < second);
}

/* Lua's order of keys changes from run to run. So plain entries are summed, and the others sorted. Keys that are new
   objects stay in no order, which can make equal states look different, but never the reverse. */
static bool search_table(Search *s, int table) {
    lua_State *lua = s->lua;
    Digest sum = 0;
    s->pairs.count = 0;
    for (lua_pushnil(lua); lua_next(lua, table);) {
        Digest entry = plain_digest(lua, -2);
        if (is_object(lua, -2) || is_object(lua, -1)) {
            if (!lua_checkstack(lua, SPARE_SLOTS)) return false;
            if (is_object(lua, -2)) digest_number(&entry, *number_at(s, lua_topointer(lua, -2)));
            PUSH(&s->arena, s->pairs, (Pair){entry, lua_gettop(lua) - 1});
            lua_pushvalue(lua, -2);
        } else {
            digest_number(&entry, (int64_t)plain_digest(lua, -1));
            sum += entry;
            lua_pop(lua, 1);
        }
    }
    int64_t head[] = {(int64_t)sum, s->pairs.count, (int64_t)lua_rawlen(lua, table)};
    digest_bytes(&s->digest, head, sizeof head);
    if (s->pairs.count) qsort(s->pairs.items, s->pairs.count, sizeof(Pair), compare_pairs);
    EACH (pair, s->pairs) {
        add_value(s, pair->slot);
        add_value(s, pair->slot + 1);
    }
    add_metatable(s, table);
    lua_pushvalue(lua, table);
    lua_rawget(lua, s->attributes);
    add_top(s);
    return true;
}

static int add_code(lua_State *lua, const void *code, size_t bytes, void *digest) {
    (void)lua;
    digest_bytes(digest, code, bytes);
    return 0;
}

/* The library's files are the compiler's own, so their names say all. Other functions are dumped. */
static void add_function_body(Search *s, int function) {
    lua_State *lua = s->lua;
    if (lua_iscfunction(lua, function)) {
        digest_number(&s->digest, pure_function_number(lua, lua_tocfunction(lua, function)));
        return;
    }
    lua_Debug info;
    lua_pushvalue(lua, function);
    lua_pushvalue(lua, function);
    lua_getinfo(lua, ">S", &info);
    if (info.linedefined == 0 && is_library_source(info.source)) digest_text(&s->digest, info.source);
    else lua_dump(lua, add_code, &s->digest, is_library_source(info.source));
    lua_pop(lua, 1);
}

static bool search_function(Search *s, int function) {
    if (lua_tocfunction(s->lua, function) == script_of(s->lua)->purity.next_match) return false;
    add_function_body(s, function);
    for (int k = 1; lua_checkstack(s->lua, SPARE_SLOTS); k++) {
        if (!lua_getupvalue(s->lua, function, k)) return true;
        meet(s, lua_upvalueid(s->lua, function, k)); /* closures may share it */
        add_top(s);
    }
    return false;
}

/* What a userdata or a coroutine holds is left out, since no pure function reads it. */
static bool search_object(Search *s, int slot) {
    if (!lua_checkstack(s->lua, SPARE_SLOTS)) return false;
    if (lua_istable(s->lua, slot)) return search_table(s, slot);
    if (lua_isfunction(s->lua, slot)) return search_function(s, slot);
    add_metatable(s, slot);
    return true;
}

/* Values of these types share one metatable for each type. */
static void add_shared_metatables(Search *s) {
    lua_State *lua = s->lua;
    int first = lua_gettop(lua) + 1;
    lua_pushnil(lua);
    lua_pushboolean(lua, true);
    lua_pushinteger(lua, 0);
    lua_pushliteral(lua, "");
    lua_pushcfunction(lua, lua_error);
    lua_pushlightuserdata(lua, NULL);
    for (int last = lua_gettop(lua); first <= last; first++) add_metatable(s, first);
}

Digest fingerprint(lua_State *lua, int program) {
    if (!lua_checkstack(lua, 2 * LUA_MINSTACK)) return NO_FINGERPRINT;
    int top = lua_gettop(lua);
    Search s = {.lua = lua};
    digest_text(&s.digest, setlocale(LC_ALL, NULL)); /* it orders strings, and spells numbers */
    push_trace_notes(lua);
    meet(&s, lua_topointer(lua, -1));
    push_attributes(lua);
    meet(&s, lua_topointer(lua, -1));
    s.attributes = lua_gettop(lua);
    add_value(&s, program);
    lua_getfield(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    add_top(&s);
    add_shared_metatables(&s);

    bool complete = true;
    for (int next = 0; complete && next < s.queue.count; next++) complete = search_object(&s, s.queue.items[next]);
    lua_settop(lua, top);
    arena_free(&s.arena);
    return complete ? s.digest : NO_FINGERPRINT;
}
