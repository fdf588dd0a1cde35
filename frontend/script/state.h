/* What the parts of frontend/script share. The library in lua/ reaches them as the module "nnc.native". */
#ifndef NNC_FRONTEND_SCRIPT_STATE_H
#define NNC_FRONTEND_SCRIPT_STATE_H

#include "frontend/script/script.h"

#include <lauxlib.h>

struct Script {
    lua_State *lua;
    Arena arena; /* holds the definitions, their tried graphs, and the text of origins */
    Table text_numbers;
    LIST(const char *) texts;
    Origin origin;    /* of the user's call that is in progress */
    Program *program; /* being traced, or NULL */
    Graph *graph;
    struct Differentiation *differentiation; /* the innermost that is in progress */
};

/* How the names of the library's chunks begin in Lua's messages. */
#define LIBRARY_MARK "[nnc]"

static inline Script *script_of(lua_State *lua) { return *(Script **)lua_getextraspace(lua); }
/* A copy that lives as long as the script. */
const char *script_text(Script *script, const char *text);

/* Calls `body` with `context` as a light userdata, and turns what it raises into `error`. */
bool script_protect(Script *script, lua_CFunction body, void *context, Error *error);
/* Pushes a function of the module "nnc.host". */
void push_host_function(lua_State *lua, const char *name);

/* Pushes "FILE:LINE: OPERATION: message", for the user's call in progress. */
const char *push_located(lua_State *lua, const char *message);
int raise_located(lua_State *lua, const char *message);

/* Arguments of the native functions. */
Graph *check_graph(lua_State *lua);
Node *check_node(lua_State *lua, int index);
Shape check_shape(lua_State *lua, int index);
DType check_dtype(lua_State *lua, int index);
int check_int(lua_State *lua, int index);

/* Traces the entries of the program at the absolute `index`, and pushes its description, or raises its mistake. */
void try_program(lua_State *lua, int index);
/* From the list on top of the stack. */
LayerList read_layers(lua_State *lua);

extern const luaL_Reg ORIGIN_FUNCTIONS[], PRIMITIVE_FUNCTIONS[], TRACE_FUNCTIONS[];

#endif
