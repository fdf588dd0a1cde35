/* What the fuzz targets share. Beyond what the sanitizers see, a target aborts when a parser breaks its promises. */
#ifndef NNC_TESTS_FUZZ_H
#define NNC_TESTS_FUZZ_H

#include "frontend/data/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void require(bool holds, const char *promise);

typedef bool Reader(const Source *source, Error *error);

/* Reads the bytes as the one file of a request. If they are accepted, it gathers and checks every row. */
void fuzz_reader(Reader *read, const DataRequest *request, const uint8_t *data, size_t size);
/* The same for a field "x" of each kind in turn. */
void fuzz_array_reader(Reader *read, const uint8_t *data, size_t size);

#endif
