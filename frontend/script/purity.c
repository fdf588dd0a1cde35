/* Watches whether Lua code stays pure. It can learn of the world or change it only by calling a C function, so a hook
   checks each such call against the list of those that are known to do neither. */
#include "frontend/script/memo.h"
#include "ir/support/integers.h"

#include <lualib.h>
#include <string.h>

static const char *const PURE_GLOBALS[] = {"assert",       "error",    "getmetatable", "ipairs",   "next",   "pairs",
                                           "pcall",        "rawequal", "rawget",       "rawlen",   "rawset", "select",
                                           "setmetatable", "tonumber", "type",         "tostring", "xpcall", NULL};
/* Each trace seeds math.random. */
static const char *const PURE_MODULES[] = {LUA_STRLIBNAME,  LUA_TABLIBNAME, LUA_MATHLIBNAME,
                                           LUA_UTF8LIBNAME, "nnc.native",   NULL};

static int *number_at(Script *script, lua_CFunction function) {
    return table_at(&script->arena, &script->purity.numbers, (const void *)&function, sizeof function);
}

int pure_function_number(lua_State *lua, lua_CFunction function) { return *number_at(script_of(lua), function); }

/* A function with two names, as math.atan may be, gets the same number whichever comes first. */
void declare_pure(lua_State *lua, lua_CFunction function, const char *name) {
    Digest digest = 0;
    digest_text(&digest, name);
    int *number = number_at(script_of(lua), function);
    *number = (int)max_of(*number, (int64_t)(digest & INT32_MAX));
}

static lua_CFunction function_at(lua_State *lua, const char *module, const char *name) {
    push_module(lua, module);
    lua_getfield(lua, -1, name);
    lua_CFunction function = lua_tocfunction(lua, -1);
    lua_pop(lua, 2);
    return function;
}

/* Pops the table. */
static void declare_members_pure(lua_State *lua, const char *owner) {
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 2)) {
        lua_CFunction function = lua_tocfunction(lua, -1);
        declare_pure(lua, function, lua_pushfstring(lua, "%s.%s", owner, lua_tostring(lua, -2)));
    }
    lua_pop(lua, 1);
}

static lua_CFunction declare_iterator_pure(lua_State *lua, const char *code) {
    if (luaL_loadstring(lua, code) != LUA_OK) lua_error(lua);
    lua_call(lua, 0, 1);
    lua_CFunction iterator = lua_tocfunction(lua, -1);
    lua_pop(lua, 1);
    declare_pure(lua, iterator, code);
    return iterator;
}

void purity_open(lua_State *lua) {
    for (const char *const *name = PURE_GLOBALS; *name; name++)
        declare_pure(lua, function_at(lua, LUA_GNAME, *name), *name);
    for (const char *const *module = PURE_MODULES; *module; module++) {
        push_module(lua, *module);
        declare_members_pure(lua, *module);
    }
    declare_pure(lua, function_at(lua, LUA_DBLIBNAME, "getmetatable"), "debug.getmetatable");

    Purity *purity = &script_of(lua)->purity;
    declare_iterator_pure(lua, "return ipairs {}");
    declare_iterator_pure(lua, "return utf8.codes ''");
    purity->next_match = declare_iterator_pure(lua, "return string.gmatch('', '')");
    purity->randomseed = function_at(lua, LUA_MATHLIBNAME, "randomseed");
    purity->format = function_at(lua, LUA_STRLIBNAME, "format");
    purity->tostring = function_at(lua, LUA_GNAME, "tostring");
}

/* An address, which differs from run to run, is how Lua spells an object, and what "%p" asks for. */
static bool may_show_address(lua_State *lua, int slot) {
    if (lua_type(lua, slot) == LUA_TSTRING) return strstr(lua_tostring(lua, slot), "%p") != NULL;
    if (lua_isnil(lua, slot) || lua_isboolean(lua, slot) || lua_type(lua, slot) == LUA_TNUMBER) return false;
    if (luaL_getmetafield(lua, slot, "__tostring") == LUA_TNIL) return true;
    lua_pop(lua, 1);
    return false;
}

static bool is_pure_call(lua_State *lua, lua_Debug *call, lua_CFunction function) {
    const Purity *purity = &script_of(lua)->purity;
    if (pure_function_number(lua, function) < 0) return false;
    if (function == purity->randomseed) return call->ntransfer > 0; /* or it takes the time */
    if (function != purity->format && function != purity->tostring) return true;
    bool shows_address = false;
    for (int k = 0; k < call->ntransfer && lua_getlocal(lua, call, call->ftransfer + k); k++, lua_pop(lua, 1))
        shows_address |= may_show_address(lua, -1);
    return !shows_address;
}

static void check_call(lua_State *lua, lua_Debug *call) {
    lua_getinfo(lua, "fr", call);
    lua_CFunction function = lua_tocfunction(lua, -1);
    lua_pop(lua, 1);
    if (function && !is_pure_call(lua, call, function)) lua_sethook(lua, NULL, 0, 0);
}

void purity_watch(lua_State *lua) {
    if (!lua_gethook(lua)) lua_sethook(lua, check_call, LUA_MASKCALL, 0);
}

/* The hook takes itself off at the first impure call. */
bool purity_verdict(lua_State *lua) {
    if (lua_gethook(lua) != check_call) return false;
    lua_sethook(lua, NULL, 0, 0);
    return true;
}

void purity_break(lua_State *lua) {
    if (lua_gethook(lua) == check_call) lua_sethook(lua, NULL, 0, 0);
}
