/* An instance's life: open, move, save, load and close. */
#include "frontend/host/library.h"
#include "frontend/support/machine.h"
#include "frontend/support/spelling.h"

#include <string.h>

static const char instance_class[] = "nnc.instance";

Handle *handle_check(lua_State *lua) {
    Handle *handle = luaL_checkudata(lua, 1, instance_class);
    if (!handle->instance) raise_error(lua, "the instance is closed");
    return handle;
}

void handle_expect(lua_State *lua, const Handle *handle, nnc_status status) {
    if (status != NNC_OK) raise_error(lua, "%s", nnc_error(handle->instance->model));
}

static void compile(lua_State *lua, Handle *handle, const Definition *definition, InstanceOptions options) {
    Error error;
    if (!elastic_compile(handle, definition, options, &error)) raise_error(lua, "%s", error.message);
}

/* The value on top of the stack must be one of `choices`, which end with NULL. */
static int check_choice(lua_State *lua, const char *what, const char *const *choices) {
    Spelling spelling = {.typed = lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : luaL_typename(lua, -1)};
    Error error;
    fail(&error, "there is no %s '%s', only", what, spelling.typed);
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], spelling.typed) == 0) return i;
        spelling_offer(&spelling, choices[i]);
        fail(&error, "%s%s %s", error.message, i ? "," : "", choices[i]);
    }
    spelling_suggest(&spelling, "", &error);
    raise_error(lua, "%s", error.message);
}

/* Options are the argument at 2, which may be absent. */
static void check_options(lua_State *lua, const char *const *known) {
    lua_settop(lua, 2);
    if (lua_isnil(lua, 2)) {
        lua_newtable(lua);
        lua_replace(lua, 2);
    }
    luaL_checktype(lua, 2, LUA_TTABLE);
    for (lua_pushnil(lua); lua_next(lua, 2);) {
        lua_pop(lua, 1);
        check_choice(lua, "option", known);
    }
}

static lua_Integer number_option(lua_State *lua, const char *name, lua_Integer fallback, lua_Integer least,
                                 lua_Integer most) {
    if (lua_getfield(lua, 2, name) == LUA_TNIL) return fallback;
    int is_whole;
    lua_Integer number = lua_tointegerx(lua, -1, &is_whole);
    if (!is_whole || number < least || number > most)
        raise_error(lua, "%s: expected a whole number from %lld to %lld, found %s", name, least, most,
                    luaL_tolstring(lua, -1, NULL));
    return number;
}

static Device device_option(lua_State *lua, Device device) {
    if (lua_getfield(lua, 2, "backend") != LUA_TNIL) device.backend = check_choice(lua, "backend", backend_names);
    device.number = (int)number_option(lua, "device", device.number, 0, INT32_MAX);
    return device;
}

int program_open(lua_State *lua) {
    const HostDefaults *defaults = lua_touserdata(lua, lua_upvalueindex(1));
    const Definition *definition = script_check_program(lua, 1);
    check_options(lua, (const char *const[]){"backend", "device", "threads", "seed", "batch", NULL});
    InstanceOptions options = defaults->options;
    options.device = device_option(lua, options.device);
    options.threads = (int)number_option(lua, "threads", options.threads, 1, MOST_THREADS);
    options.seed =
        number_option(lua, "seed", (lua_Integer)(defaults->has_seed ? options.seed : definition->seed), 0, INT64_MAX);
    int batch = (int)number_option(lua, "batch", defaults->batch, 1, INT32_MAX);

    Handle *handle = lua_newuserdatauv(lua, sizeof *handle, 1);
    *handle = (Handle){.batch = batch};
    luaL_setmetatable(lua, instance_class);
    lua_newtable(lua);
    lua_setiuservalue(lua, -2, 1);
    compile(lua, handle, definition, options);
    return 1;
}

static int succeed(lua_State *lua) {
    lua_pushboolean(lua, true);
    return 1;
}

static int move(lua_State *lua) {
    Handle *handle = handle_check(lua);
    check_options(lua, (const char *const[]){"backend", "device", NULL});
    InstanceOptions options = handle->instance->options;
    options.device = device_option(lua, options.device);
    compile(lua, handle, handle->instance->definition, options);
    return succeed(lua);
}

static int save(lua_State *lua) {
    const Handle *handle = handle_check(lua);
    handle_expect(lua, handle, nnc_save(handle->instance->model, luaL_checkstring(lua, 2)));
    return succeed(lua);
}

static int load(lua_State *lua) {
    const Handle *handle = handle_check(lua);
    handle_expect(lua, handle, nnc_load(handle->instance->model, luaL_checkstring(lua, 2)));
    return succeed(lua);
}

static int release(lua_State *lua) {
    Handle *handle = luaL_checkudata(lua, 1, instance_class);
    instance_close(handle->instance);
    handle->instance = NULL;
    return 0;
}

void handle_register(lua_State *lua) {
    static const luaL_Reg methods[] = {{"run", instance_run},
                                       {"read", instance_read},
                                       {"write", instance_write},
                                       {"apply", instance_apply},
                                       {"save", save},
                                       {"load", load},
                                       {"move", move},
                                       {"close", release},
                                       {"__close", release},
                                       {"__gc", release},
                                       {0}};
    register_class(lua, instance_class, methods);
}
