// Each function of the header, on good input and on bad. Its argument is a folder to write in.

#include <fenv.h>
#include <math.h>
#include <unistd.h>

#include "expect.h"

_Static_assert(sizeof(tosa_oracle_tensor) == 280, "callers make arrays of these");

static tosa_oracle_verdict judge(tosa_oracle_model *model, tosa_oracle_tensor x, tosa_oracle_tensor y) {
  tosa_oracle_verdict verdict;
  OK(tosa_oracle_judge(model, &x, 1, &y, 1, &verdict));
  return verdict;
}

static void a_network_gives_arms_scores_from_every_source(void) {
  static char bytes[1 << 16];
  tosa_oracle_model *test, *models[2];
  OK(tosa_oracle_load("examples/digits", NULL, &test));
  tosa_oracle_options *reference = options_with("executor", "reference");
  OK(tosa_oracle_load("examples/digits/model.tosa", reference, &models[0]));
  tosa_oracle_options_free(reference);
  size_t size = read_file("examples/digits/model.tosa", bytes, sizeof bytes), count;
  OK(tosa_oracle_load_bytes(bytes, size, NULL, &models[1]));

  // No part of a graph is a graph.
  for (size_t cut = 0; cut < size; cut += 97) {
    tosa_oracle_model *damaged = test;
    EXPECT(tosa_oracle_load_bytes(bytes, cut, NULL, &damaged) == TOSA_ORACLE_BAD_FORMAT);
    EXPECT(!damaged && *tosa_oracle_message());
  }
  memset(bytes, 0, size);

  const tosa_oracle_tensor *image;
  // The test was loaded by a relative path, and is still found from another folder.
  EXPECT(chdir("examples") == 0);
  OK(tosa_oracle_stored_inputs(test, &image, &count));
  EXPECT(chdir("..") == 0);
  EXPECT(count == 1 && image->size == 64);
  int8_t expected[10];
  read_arms_scores(expected);
  for (int i = 0; i < 2; i++) {
    const char *name;
    tosa_oracle_tensor output;
    OK(tosa_oracle_describe(models[i], TOSA_ORACLE_OUTPUT, 0, &name, &output));
    EXPECT(!strcmp(name, "tosa_reshape_default_2") && output.dtype == TOSA_ORACLE_INT8);
    EXPECT(output.rank == 2 && output.shape[1] == 10 && output.size == 10 && !output.data);
    int8_t scores[10] = {0};
    output.data = scores;
    OK(tosa_oracle_run(models[i], image, 1, &output, 1));
    EXPECT(!memcmp(scores, expected, 10));
    EXPECT(judge(models[i], *image, output) == TOSA_ORACLE_PASS);
    scores[3] ^= 1;
    EXPECT(judge(models[i], *image, output) == TOSA_ORACLE_FAIL);
    SAYS("[0, 3] =");
    tosa_oracle_model_free(models[i]);
  }
  tosa_oracle_model_free(test);
}

static void options_choose_a_part_of_a_file_and_intermediates(void) {
  tosa_oracle_model *model;
  const char *program = "tests/data/executorch/two_partitions.pte";
  FAILS(tosa_oracle_load(program, NULL, &model), BAD_ARGUMENT, "partition");
  tosa_oracle_options *options = options_with("partition", "1");
  OK(tosa_oracle_load(program, options, &model));
  tosa_oracle_model_free(model);
  tosa_oracle_options_free(options);

  options = options_with("tensor", "si*");
  FAILS(tosa_oracle_load("examples/digits", options, &model), BAD_ARGUMENT, "no tensor 'si*'");
  tosa_oracle_options_free(options);

  options = options_with("function", "second");
  OK(tosa_oracle_options_set(options, "tensor", "*"));
  model = load_text("!T = tensor<2xi32>\n"
                    "func.func @first(%x: !T) -> !T { return %x : !T }\n"
                    "func.func @second(%x: !T) -> !T {\n"
                    "  %size = tosa.abs %x : (!T) -> !T\n"
                    "  %y = tosa.add %size, %x : (!T, !T) -> !T\n"
                    "  return %y : !T\n"
                    "}", options);
  tosa_oracle_options_free(options);
  int32_t x[] = {-3, 4}, y[2], again[2], size[2];
  tosa_oracle_tensor outputs[] = {VECTOR(INT32, y), VECTOR(INT32, again), VECTOR(INT32, size)};
  OK(tosa_oracle_run(model, &VECTOR(INT32, x), 1, outputs, 3));
  EXPECT(y[0] == 0 && y[1] == 8 && again[0] == -3 && size[0] == 3 && size[1] == 4);
  const char *name;
  OK(tosa_oracle_describe(model, TOSA_ORACLE_OUTPUT, 2, &name, outputs));
  EXPECT(strstr(name, "size"));
  tosa_oracle_model_free(model);
}

static void unknown_sizes_follow_from_the_inputs(void) {
  tosa_oracle_model *model = load_text(TWICE("?"), NULL);
  int32_t x[] = {1, 2, 3}, short_one[2];
  tosa_oracle_tensor output;
  OK(tosa_oracle_describe(model, TOSA_ORACLE_OUTPUT, 0, NULL, &output));
  EXPECT(output.shape[0] == TOSA_ORACLE_UNKNOWN && output.size == 0);
  FAILS(tosa_oracle_run(model, &VECTOR(INT32, x), 1, &VECTOR(INT32, short_one), 1), BAD_ARGUMENT,
        "outputs[0]: the tensor is int32[3], but the buffer is for int32[2]");
  OK(tosa_oracle_describe_outputs(model, &VECTOR(INT32, x), 1, &output, 1));
  EXPECT(output.shape[0] == 3 && output.size == sizeof x);
  output.data = x;
  OK(tosa_oracle_run(model, &VECTOR(INT32, x), 1, &output, 1));
  EXPECT(x[0] == 2 && x[2] == 6);
  tosa_oracle_model_free(model);
}

static void variables_last_and_a_failed_call_leaves_them(void) {
  tosa_oracle_model *model = load_text(COUNTER, NULL);
  int32_t x[] = {2}, y[1], total[1], two[2], huge[] = {INT32_MAX};
  OK(tosa_oracle_run(model, &VECTOR(INT32, x), 1, &VECTOR(INT32, y), 1));
  EXPECT(y[0] == 7);
  FAILS(tosa_oracle_run(model, &VECTOR(INT32, x), 1, &VECTOR(INT32, two), 1), BAD_ARGUMENT, "int32[2]");
  FAILS(tosa_oracle_run(model, &VECTOR(INT32, huge), 1, &VECTOR(INT32, y), 1), UNPREDICTABLE,
        "add.no_overflow");
  EXPECT(y[0] == 7 && judge(model, VECTOR(INT32, x), VECTOR(INT32, y)) == TOSA_ORACLE_FAIL);
  y[0] = 9;
  EXPECT(judge(model, VECTOR(INT32, x), VECTOR(INT32, y)) == TOSA_ORACLE_PASS);
  OK(tosa_oracle_get_variable(model, 0, &VECTOR(INT32, total)));
  EXPECT(total[0] == 7);

  total[0] = 40;
  OK(tosa_oracle_set_variable(model, 0, &VECTOR(INT32, total)));
  OK(tosa_oracle_run(model, &VECTOR(INT32, x), 1, &VECTOR(INT32, y), 1));
  OK(tosa_oracle_reset_variables(model));
  OK(tosa_oracle_get_variable(model, 0, &VECTOR(INT32, total)));
  EXPECT(y[0] == 42 && total[0] == 5);
  FAILS(tosa_oracle_get_variable(model, 1, &VECTOR(INT32, total)), BAD_ARGUMENT, "index is 1");
  FAILS(tosa_oracle_get_variable(model, 0, &VECTOR(INT32, two)), BAD_ARGUMENT, "int32[2]");
  FAILS(tosa_oracle_set_variable(model, 0, &VECTOR(FP32, total)), BAD_ARGUMENT, "fp32[1]");
  tosa_oracle_model_free(model);
}

static tosa_oracle_status unary(const char *name, const char *attributes, tosa_oracle_tensor x,
                                tosa_oracle_tensor y) {
  return tosa_oracle_run_operator(name, attributes, &x, 1, &y, 1, NULL);
}

static void one_operator_needs_no_file(void) {
  int8_t codes[] = {-9, 3, 9}, out[3];
  const tosa_oracle_tensor x = VECTOR(INT8, codes), y = VECTOR(INT8, out);
  OK(unary("CLAMP", "{min_val: -2, \"max_val\": 5}", x, y));
  EXPECT(out[0] == -2 && out[1] == 3 && out[2] == 5);
  FAILS(unary("CLAMP", "{min_val: 5, max_val: -2}", x, y), ILLEGAL, "[clamp.");
  FAILS(unary("CLAMP", "{min_val: 0, max_val: 300}", x, y), BAD_ARGUMENT, "max_val of CLAMP");
  FAILS(unary("CLAMP", "{min_val: 0}", x, y), BAD_ARGUMENT, "needs the attribute max_val");
  FAILS(unary("CLAMP", "{min: 0}", x, y), BAD_ARGUMENT, "no attribute 'min'");
  FAILS(unary("CLAMP", "{min_val", x, y), BAD_ARGUMENT, "no JSON object");
  FAILS(unary("CLAMPS", NULL, x, y), BAD_ARGUMENT, "the nearest are CLAMP");
  FAILS(unary("WHILE_LOOP", NULL, x, y), BAD_ARGUMENT, "whole graph");
  FAILS(unary("ADD", NULL, x, y), ILLEGAL, "ADD");
  FAILS(tosa_oracle_run_operator("BITWISE_NOT", NULL, &x, 1, NULL, 0, NULL), ILLEGAL, "BITWISE_NOT");

  float wide[] = {-INFINITY, 1}, clamped[2];
  OK(unary("CLAMP", "{min_val: '-inf', max_val: 0.1}", VECTOR(FP32, wide), VECTOR(FP32, clamped)));
  EXPECT(clamped[0] == -INFINITY && clamped[1] == 0.1f);

  int64_t dims[] = {3, 1};
  tosa_oracle_tensor operands[] = {x, VECTOR(SHAPE, dims)};
  tosa_oracle_tensor derived = {TOSA_ORACLE_INT8, TOSA_ORACLE_UNKNOWN, {0}, NULL, 0};
  operands[0].data = NULL;
  tosa_oracle_model *model;
  OK(tosa_oracle_load_operator("RESHAPE", "", operands, 2, &derived, 1, NULL, &model));
  OK(tosa_oracle_describe(model, TOSA_ORACLE_OUTPUT, 0, NULL, &derived));
  EXPECT(derived.rank == 2 && derived.shape[0] == 3 && derived.shape[1] == 1);
  tosa_oracle_model_free(model);
}

static void a_block_scaled_tensor_has_its_values_and_then_its_scales(void) {
  // In fp8e4m3, 0x38 is 1. In fp8ue8m0, 127 + n is 2 to the n.
  uint8_t stored[66], copy[66];
  memset(stored, 0x38, 64);
  stored[64] = 127 + 3;
  stored[65] = 127 - 1;
  float values[64];
  tosa_oracle_tensor blocks = {TOSA_ORACLE_BS32_FP8E4M3, 1, {64}, stored, sizeof stored}, same = blocks;
  same.data = copy;
  OK(unary("CAST", NULL, blocks, VECTOR(FP32, values)));
  EXPECT(values[0] == 8 && values[31] == 8 && values[32] == 0.5);
  OK(unary("IDENTITY", NULL, blocks, same));
  EXPECT(!memcmp(stored, copy, sizeof copy));
}

static tosa_oracle_status check_root(tosa_oracle_custom_call *call) {
  if (call->input_count != 1 || call->output_count != 1 || call->inputs->dtype != TOSA_ORACLE_FP32) {
    strcpy(call->message, "it takes one fp32 tensor");
    return TOSA_ORACLE_ILLEGAL;
  }
  EXPECT(call->attributes_size == 2 && !memcmp(call->attributes, "hi", 2));
  *call->outputs = *call->inputs;
  return TOSA_ORACLE_OK;
}

static tosa_oracle_status eval_root(tosa_oracle_custom_call *call) {
  ++*(int *)call->user_data;
  EXPECT(call->inputs->dtype == TOSA_ORACLE_FP32 && call->outputs->dtype == TOSA_ORACLE_FP32);
  const float *x = call->inputs->data;
  for (size_t i = 0; i < call->inputs->size / sizeof *x; i++) {
    if (isnan(x[i])) return TOSA_ORACLE_IO_ERROR;
    if (x[i] < 0) {
      snprintf(call->message, sizeof call->message, "x[%d] is negative", (int)i);
      return TOSA_ORACLE_UNPREDICTABLE;
    }
    ((float *)call->outputs->data)[i] = sqrtf(x[i]);
  }
  return TOSA_ORACLE_OK;
}

static void a_custom_operator_is_checked_run_and_judged(bool is_exact) {
  const char *root = "{domain_name: 'test', operator_name: 'root', implementation_attrs: 'hi'}";
  float x[] = {4, 9}, y[2];
  FAILS(unary("CUSTOM", root, VECTOR(FP32, x), VECTOR(FP32, y)), UNSUPPORTED, "not registered");

  int calls = 0;
  tosa_oracle_options *options = options_with("threads", "1");
  FAILS(tosa_oracle_options_add_operator(options, "test", "root", NULL, NULL, true, NULL),
        BAD_ARGUMENT, "eval is null");
  OK(tosa_oracle_options_add_operator(options, "test", "root", check_root, eval_root, is_exact, &calls));
  FAILS(tosa_oracle_run_operator("CUSTOM", root, &VECTOR(INT32, x), 1, &VECTOR(FP32, y), 1, options),
        ILLEGAL, "it takes one fp32 tensor  [custom.root.check]");
  tosa_oracle_tensor open = {TOSA_ORACLE_FP32, 1, {TOSA_ORACLE_UNKNOWN}, NULL, 0};
  tosa_oracle_model *model;
  OK(tosa_oracle_load_operator("CUSTOM", root, &open, 1, &open, 1, options, &model));
  tosa_oracle_options_free(options);

  OK(tosa_oracle_run(model, &VECTOR(FP32, x), 1, &VECTOR(FP32, y), 1));
  EXPECT(y[0] == 2 && y[1] == 3 && calls == 1);
  EXPECT(judge(model, VECTOR(FP32, x), VECTOR(FP32, y)) == TOSA_ORACLE_PASS);
  y[1] = 3.5;
  EXPECT(judge(model, VECTOR(FP32, x), VECTOR(FP32, y)) ==
         (is_exact ? TOSA_ORACLE_FAIL : TOSA_ORACLE_INCONCLUSIVE));
  x[1] = -1;
  FAILS(tosa_oracle_run(model, &VECTOR(FP32, x), 1, &VECTOR(FP32, y), 1), UNPREDICTABLE, "x[1] is negative");
  x[1] = NAN;
  FAILS(tosa_oracle_run(model, &VECTOR(FP32, x), 1, &VECTOR(FP32, y), 1), EXECUTOR_FAILED, "status 5");
  tosa_oracle_model_free(model);
}

static void the_callers_rounding_mode_has_no_effect_and_stays(void) {
  float ones[] = {1}, tiny[] = {1e-10f}, sum[1];
  tosa_oracle_tensor operands[] = {VECTOR(FP32, ones), VECTOR(FP32, tiny)};
  fesetround(FE_UPWARD);
  OK(tosa_oracle_run_operator("ADD", NULL, operands, 2, &VECTOR(FP32, sum), 1, NULL));
  volatile float one = 1, own = one + tiny[0];
  fesetround(FE_TONEAREST);
  EXPECT(sum[0] == 1 && own > 1);
}

static void a_tensor_that_does_not_fit_is_refused(void) {
  tosa_oracle_model *model = load_text(TWICE("2"), NULL);
  int32_t elements[] = {1, 2}, results[] = {-1, -1};
  const int32_t int32 = TOSA_ORACLE_INT32;
  const struct {
    tosa_oracle_tensor tensor;
    const char *words;
  } cases[] = {
      {{int32, 1, {2}, elements, 7}, "[0]: int32[2] takes 8 bytes, but size is 7"},
      {{int32, 1, {2}, NULL, 8}, "[0]: data is null"},
      {{int32, 1, {1}, elements, 4}, "int32[1]"},
      {{int32, 2, {1, 2}, elements, 8}, "int32[1, 2]"},
      {{TOSA_ORACLE_FP32, 1, {2}, elements, 8}, "fp32[2]"},
      {{0, 1, {2}, elements, 8}, "dtype 0 is no type"},
      {{int32, 33, {2}, elements, 8}, "rank 33"},
      {{int32, -1, {2}, elements, 8}, "rank -1"},
      {{int32, 1, {-2}, elements, 8}, "negative size"},
      {{int32, 2, {INT64_MAX, INT64_MAX}, elements, SIZE_MAX}, "impossible size"},
  };
  const tosa_oracle_tensor x = VECTOR(INT32, elements), y = VECTOR(INT32, results);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    FAILS(tosa_oracle_run(model, &cases[i].tensor, 1, &y, 1), BAD_ARGUMENT, cases[i].words);
    FAILS(tosa_oracle_run(model, &x, 1, &cases[i].tensor, 1), BAD_ARGUMENT, cases[i].words);
  }
  FAILS(tosa_oracle_run(model, &x, 0, &y, 1), BAD_ARGUMENT, "has 1 inputs, but 0");
  FAILS(tosa_oracle_run(model, &x, 1, &y, 2), BAD_ARGUMENT, "has 1 outputs, but 2");
  EXPECT(results[0] == -1 && elements[0] == 1);
  OK(tosa_oracle_run(model, &x, 1, &y, 1));
  EXPECT(results[1] == 4 && !*tosa_oracle_message());
  tosa_oracle_model_free(model);
}

#define NULL_IS_REFUSED(call, name) FAILS(tosa_oracle_##call, BAD_ARGUMENT, name " is null")

static void a_null_pointer_is_refused(void) {
  tosa_oracle_model *model = load_text(COUNTER, NULL), *other;
  tosa_oracle_options *options = options_with("level", "none");
  int32_t element[] = {1};
  tosa_oracle_tensor x = VECTOR(INT32, element);
  const tosa_oracle_tensor *list;
  tosa_oracle_verdict verdict = TOSA_ORACLE_PASS;
  size_t count;
  NULL_IS_REFUSED(options_new(NULL), "options");
  NULL_IS_REFUSED(options_set(NULL, "level", "none"), "options");
  NULL_IS_REFUSED(options_set(options, NULL, "none"), "key");
  NULL_IS_REFUSED(options_set(options, "level", NULL), "value");
  NULL_IS_REFUSED(options_add_operator(NULL, "a", "b", NULL, eval_root, true, NULL), "options");
  NULL_IS_REFUSED(options_add_operator(options, NULL, "b", NULL, eval_root, true, NULL), "domain");
  NULL_IS_REFUSED(options_add_operator(options, "a", NULL, NULL, eval_root, true, NULL), "name");
  NULL_IS_REFUSED(load(NULL, NULL, &other), "path");
  NULL_IS_REFUSED(load("examples/digits", NULL, NULL), "model");
  NULL_IS_REFUSED(load_bytes(NULL, 4, NULL, &other), "bytes");
  NULL_IS_REFUSED(load_operator(NULL, NULL, &x, 1, &x, 1, NULL, &other), "name");
  NULL_IS_REFUSED(load_operator("ABS", NULL, NULL, 1, &x, 1, NULL, &other), "inputs");
  NULL_IS_REFUSED(run_operator("ABS", NULL, &x, 1, NULL, 1, NULL), "outputs");
  NULL_IS_REFUSED(count(NULL, TOSA_ORACLE_INPUT, &count), "model");
  NULL_IS_REFUSED(count(model, TOSA_ORACLE_INPUT, NULL), "count");
  NULL_IS_REFUSED(describe(NULL, TOSA_ORACLE_INPUT, 0, NULL, &x), "model");
  NULL_IS_REFUSED(describe(model, TOSA_ORACLE_INPUT, 0, NULL, NULL), "tensor");
  NULL_IS_REFUSED(describe_outputs(NULL, &x, 1, &x, 1), "model");
  NULL_IS_REFUSED(describe_outputs(model, &x, 1, NULL, 1), "outputs");
  NULL_IS_REFUSED(run(NULL, &x, 1, &x, 1), "model");
  NULL_IS_REFUSED(run(model, NULL, 1, &x, 1), "inputs");
  NULL_IS_REFUSED(run(model, &x, 1, NULL, 1), "outputs");
  NULL_IS_REFUSED(judge(model, &x, 1, &x, 1, NULL), "verdict");
  NULL_IS_REFUSED(judge(NULL, &x, 1, &x, 1, &verdict), "model");
  EXPECT(verdict == TOSA_ORACLE_INCONCLUSIVE);
  NULL_IS_REFUSED(stored_inputs(NULL, &list, &count), "model");
  NULL_IS_REFUSED(stored_inputs(model, NULL, &count), "inputs");
  NULL_IS_REFUSED(stored_inputs(model, &list, NULL), "input_count");
  NULL_IS_REFUSED(write_outputs(NULL, &x, 1, "out"), "model");
  NULL_IS_REFUSED(write_outputs(model, &x, 1, NULL), "folder");
  NULL_IS_REFUSED(get_variable(NULL, 0, &x), "model");
  NULL_IS_REFUSED(get_variable(model, 0, NULL), "tensor");
  NULL_IS_REFUSED(set_variable(NULL, 0, &x), "model");
  NULL_IS_REFUSED(set_variable(model, 0, NULL), "tensor");
  NULL_IS_REFUSED(reset_variables(NULL), "model");
  FAILS(tosa_oracle_count(model, 3, &count), BAD_ARGUMENT, "no role");
  FAILS(tosa_oracle_stored_inputs(model, &list, &count), BAD_ARGUMENT, "not loaded from a path");
  tosa_oracle_model_free(NULL);
  tosa_oracle_options_free(NULL);
  tosa_oracle_model_free(model);
  tosa_oracle_options_free(options);
}

static void each_trouble_has_its_status_and_a_warning_is_not_printed(const char *folder) {
  tosa_oracle_model *model;
  tosa_oracle_options *options = options_with("max-memory", "1K");
  FAILS(tosa_oracle_options_set(options, "thread", "2"), BAD_ARGUMENT, "no such option");
  FAILS(tosa_oracle_options_set(options, "threads", "0"), BAD_ARGUMENT, "expected 1 to");
  FAILS(tosa_oracle_options_set(options, "level", "\xff"), BAD_ARGUMENT, "not UTF-8");
  FAILS(tosa_oracle_load_bytes(TWICE("999"), strlen(TWICE("999")), options, &model), LIMIT, "limit");
  tosa_oracle_options_free(options);
  FAILS(tosa_oracle_load("no/such.tosa", NULL, &model), IO_ERROR, "no/such.tosa");
  FAILS(tosa_oracle_load("examples/digits/input-0.npy", NULL, &model), BAD_FORMAT, "no graph");

  char path[4096];
  snprintf(path, sizeof path, "%s/graph.mlir", folder);
  FILE *file = fopen(path, "w");
  EXPECT(file && fputs(TWICE("2"), file) >= 0 && fclose(file) == 0);
  snprintf(path, sizeof path, "%s/desc.json", folder);
  file = fopen(path, "w");
  EXPECT(file && fputs("{\"tosa_file\": \"graph.mlir\", \"ofm_nmae\": []}", file) >= 0);
  EXPECT(fclose(file) == 0);
  OK(tosa_oracle_load(folder, NULL, &model));
  SAYS("warning: ");
  int32_t three[3] = {0};
  FAILS(tosa_oracle_write_outputs(model, &VECTOR(INT32, three), 1, folder), BAD_ARGUMENT, "int32[3]");
  tosa_oracle_model_free(model);
}

int main(int argc, char **argv) {
  EXPECT(argc == 2);
  a_network_gives_arms_scores_from_every_source();
  options_choose_a_part_of_a_file_and_intermediates();
  unknown_sizes_follow_from_the_inputs();
  variables_last_and_a_failed_call_leaves_them();
  one_operator_needs_no_file();
  a_block_scaled_tensor_has_its_values_and_then_its_scales();
  a_custom_operator_is_checked_run_and_judged(true);
  a_custom_operator_is_checked_run_and_judged(false);
  the_callers_rounding_mode_has_no_effect_and_stays();
  a_tensor_that_does_not_fit_is_refused();
  a_null_pointer_is_refused();
  each_trouble_has_its_status_and_a_warning_is_not_printed(argv[1]);
  return 0;
}
