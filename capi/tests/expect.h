// What the tests share. They run in the repository's root, and print only if they fail.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tosa_oracle.h>

#define EXPECT(condition)                                                                          \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      printf("%s:%d: not so: %s\n%s\n", __FILE__, __LINE__, #condition, tosa_oracle_message());    \
      exit(1);                                                                                     \
    }                                                                                              \
  } while (0)
#define SAYS(words) EXPECT(strstr(tosa_oracle_message(), words))
#define OK(call) EXPECT((call) == TOSA_ORACLE_OK)
#define FAILS(call, status, words)                                                                 \
  do {                                                                                             \
    EXPECT((call) == TOSA_ORACLE_##status);                                                        \
    SAYS(words);                                                                                   \
  } while (0)

// An array as a tensor of rank 1.
#define VECTOR(type, array)                                                                        \
  ((tosa_oracle_tensor){TOSA_ORACLE_##type, 1, {sizeof array / sizeof *array}, array, sizeof array})

// Adds its input to a total, which starts at 5 and is its output.
#define COUNTER                                                                                    \
  "tosa.variable @total = dense<5> : tensor<1xi32>\n"                                              \
  "func.func @main(%x: tensor<1xi32>) -> tensor<1xi32> {\n"                                        \
  "  %old = tosa.variable_read @total : tensor<1xi32>\n"                                           \
  "  %new = tosa.add %old, %x : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>\n"                 \
  "  tosa.variable_write @total, %new : tensor<1xi32>\n"                                           \
  "  return %new : tensor<1xi32>\n"                                                                \
  "}"

// x + x, for a vector of this size.
#define TWICE(size)                                                                                \
  "!T = tensor<" size "xi32>\n"                                                                    \
  "func.func @main(%x: !T) -> !T {\n"                                                              \
  "  %y = tosa.add %x, %x : (!T, !T) -> !T\n"                                                      \
  "  return %y : !T\n"                                                                             \
  "}"

static inline tosa_oracle_model *load_text(const char *text, const tosa_oracle_options *options) {
  tosa_oracle_model *model;
  OK(tosa_oracle_load_bytes(text, strlen(text), options, &model));
  return model;
}

// Options with one key set.
static inline tosa_oracle_options *options_with(const char *key, const char *value) {
  tosa_oracle_options *options;
  OK(tosa_oracle_options_new(&options));
  OK(tosa_oracle_options_set(options, key, value));
  return options;
}

// Reads a file of less than `capacity` bytes, and gives its size.
static inline size_t read_file(const char *path, void *bytes, size_t capacity) {
  FILE *file = fopen(path, "rb");
  EXPECT(file);
  size_t size = fread(bytes, 1, capacity, file);
  EXPECT(size < capacity && fclose(file) == 0);
  return size;
}

// The scores that Arm's model gives for examples/digits. They end its .npy file.
static inline void read_arms_scores(int8_t scores[10]) {
  char file[256];
  memcpy(scores, file + read_file("examples/digits/expected-0.npy", file, sizeof file) - 10, 10);
}
