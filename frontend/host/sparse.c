/* nnc.sparse: the runtime's log-domain accumulator. */
#include "frontend/host/library.h"

enum { TYPICAL_KILOBYTES = 16 };
static const char sparse_class[] = "nnc.sparse";

static nnc_sparse *check_sparse(lua_State *lua, int index) {
    nnc_sparse *sparse = *(nnc_sparse **)luaL_checkudata(lua, index, sparse_class);
    luaL_argcheck(lua, sparse != NULL, index, "it has been freed");
    return sparse;
}

static nnc_sparse *push_sparse(lua_State *lua) {
    if (lua_gc(lua, LUA_GCISRUNNING)) lua_gc(lua, LUA_GCSTEP, TYPICAL_KILOBYTES); /* Lua sees only the box */
    nnc_sparse **box = lua_newuserdatauv(lua, sizeof *box, 0);
    *box = nnc_sparse_new();
    luaL_setmetatable(lua, sparse_class);
    if (!*box) raise_error(lua, "out of memory");
    return *box;
}

static void expect(lua_State *lua, const nnc_sparse *sparse, nnc_status status) {
    if (status != NNC_OK) raise_error(lua, "%s", nnc_sparse_error(sparse));
}

static int release(lua_State *lua) {
    nnc_sparse **box = luaL_checkudata(lua, 1, sparse_class);
    nnc_sparse_free(*box);
    *box = NULL;
    return 0;
}

static int add(lua_State *lua) {
    nnc_sparse *sparse = check_sparse(lua, 1);
    expect(lua, sparse, nnc_sparse_add(sparse, luaL_checkinteger(lua, 2), luaL_checknumber(lua, 3)));
    return 0;
}

static int add_log(lua_State *lua) {
    nnc_sparse *sparse = check_sparse(lua, 1);
    lua_Integer index = luaL_checkinteger(lua, 2);
    expect(lua, sparse, nnc_sparse_add_log(sparse, index, luaL_checknumber(lua, 3), luaL_checknumber(lua, 4)));
    return 0;
}

static int list(lua_State *lua) {
    nnc_sparse *sparse = check_sparse(lua, 1);
    const nnc_sparse_item *items;
    size_t count;
    expect(lua, sparse, nnc_sparse_list(sparse, &items, &count));
    lua_newtable(lua);
    for (size_t i = 0; i < count; i++) {
        lua_createtable(lua, 2, 0);
        lua_pushinteger(lua, items[i].index);
        lua_rawseti(lua, -2, 1);
        lua_pushnumber(lua, items[i].value);
        lua_rawseti(lua, -2, 2);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int create(lua_State *lua) {
    push_sparse(lua);
    return 1;
}

/* Pushes the members of the item on top of the stack, if it is an index followed by `numbers` numbers. */
static bool unpack_item(lua_State *lua, int numbers) {
    int item = lua_gettop(lua), is_whole;
    if (!lua_istable(lua, item) || lua_rawlen(lua, item) != (size_t)numbers + 1) return false;
    for (int i = 1; i <= numbers + 1; i++)
        if (lua_rawgeti(lua, item, i) != LUA_TNUMBER) return false;
    lua_tointegerx(lua, item + 1, &is_whole);
    return is_whole;
}

static int from_items(lua_State *lua, bool logarithms) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 1);
    nnc_sparse *sparse = push_sparse(lua);
    for (lua_Integer i = 1, count = luaL_len(lua, 1); i <= count; i++, lua_settop(lua, 2)) {
        lua_geti(lua, 1, i);
        if (!unpack_item(lua, logarithms ? 2 : 1))
            raise_error(lua, "item %lld: expected { whole index, %s }", i, logarithms ? "p, n" : "value");
        lua_Integer index = lua_tointeger(lua, 4);
        nnc_status status = logarithms ? nnc_sparse_add_log(sparse, index, lua_tonumber(lua, 5), lua_tonumber(lua, 6))
                                       : nnc_sparse_add(sparse, index, lua_tonumber(lua, 5));
        if (status != NNC_OK) raise_error(lua, "item %lld: %s", i, nnc_sparse_error(sparse));
    }
    return 1;
}

static int from_list(lua_State *lua) { return from_items(lua, false); }
static int from_log_list(lua_State *lua) { return from_items(lua, true); }

static int sum_all(lua_State *lua) {
    if (lua_isnoneornil(lua, 1)) return create(lua);
    luaL_checktype(lua, 1, LUA_TTABLE);
    size_t count = lua_rawlen(lua, 1);
    nnc_sparse **parts = lua_newuserdatauv(lua, count * sizeof *parts, 0);
    for (size_t i = 0; i < count; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, 1, (lua_Integer)i + 1);
        if (!luaL_testudata(lua, -1, sparse_class))
            raise_error(lua, "item %zu: expected an accumulator, found %s", i + 1, luaL_typename(lua, -1));
        parts[i] = check_sparse(lua, -1);
    }
    nnc_sparse *sum = push_sparse(lua);
    expect(lua, sum, nnc_sparse_union(sum, parts, count, (int)lua_tointeger(lua, lua_upvalueindex(1))));
    return 1;
}

int instance_apply(lua_State *lua) {
    const Handle *handle = handle_check(lua);
    nnc_model *model = handle->instance->model;
    nnc_status status =
        nnc_sparse_apply(model, luaL_checkstring(lua, 2), check_sparse(lua, 3), luaL_checknumber(lua, 4));
    if (status == NNC_REJECTED) {
        lua_pushnil(lua);
        lua_pushstring(lua, nnc_error(model));
        return 2;
    }
    handle_expect(lua, handle, status);
    lua_pushboolean(lua, true);
    return 1;
}

void sparse_push_library(lua_State *lua, int threads) {
    static const luaL_Reg methods[] = {{"add", add}, {"add_log", add_log}, {"list", list}, {"__gc", release}, {0}};
    static const luaL_Reg functions[] = {
        {"new", create}, {"from_list", from_list}, {"from_log_list", from_log_list}, {"union", sum_all}, {0}};
    register_class(lua, sparse_class, methods);
    lua_newtable(lua);
    lua_pushinteger(lua, threads);
    luaL_setfuncs(lua, functions, 1);
}
