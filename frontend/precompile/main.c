/* A step of the build: compiles the Lua library, so that nnc does not parse it at each start.
   usage: precompile OUTPUT.c FOLDER NAME... */
#include "frontend/script/state.h"

#include <stdlib.h>

typedef struct {
    FILE *file;
    size_t bytes;
} Literal;

static int write_escaped(lua_State *lua, const void *data, size_t bytes, void *context) {
    (void)lua;
    Literal *literal = context;
    for (size_t k = 0; k < bytes; k++) fprintf(literal->file, "\\x%02x", ((const unsigned char *)data)[k]);
    literal->bytes += bytes;
    return 0;
}

static const char *read_piece(lua_State *lua, void *file, size_t *bytes) {
    (void)lua;
    static char piece[BUFSIZ];
    *bytes = fread(piece, 1, sizeof piece, file);
    return piece;
}

static bool write_module(lua_State *lua, const char *folder, const char *name, FILE *out) {
    const char *path = lua_pushfstring(lua, "%s/%s", folder, name);
    FILE *source = fopen(path, "r");
    if (!source) return perror(path), false;
    int status = lua_load(lua, read_piece, source, lua_pushfstring(lua, "=" LIBRARY_MARK "%s", name), "t");
    fclose(source);
    if (status != LUA_OK) return fprintf(stderr, "%s\n", lua_tostring(lua, -1)), false;
    Literal literal = {out, 0};
    fprintf(out, "    {\"%s\", \"", name);
    lua_dump(lua, write_escaped, &literal, false);
    fprintf(out, "\", %zu},\n", literal.bytes);
    lua_settop(lua, 0);
    return true;
}

int main(int argc, char **argv) {
    FILE *out = argc > 2 ? fopen(argv[1], "w") : NULL;
    if (!out) return fputs("precompile: cannot open the output\n", stderr), EXIT_FAILURE;
    lua_State *lua = luaL_newstate();
    fputs("#include \"frontend/support/embedded.h\"\n\nconst EmbeddedFile library_files[] = {\n", out);
    bool written = true;
    for (int k = 3; written && k < argc; k++) written = write_module(lua, argv[2], argv[k], out);
    fputs("    {0},\n};\n", out);
    lua_close(lua);
    return fclose(out) == 0 && written ? EXIT_SUCCESS : EXIT_FAILURE;
}
