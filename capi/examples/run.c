// Runs a test folder and writes its outputs, as `tosa-oracle run TEST -o DIR` does.

#include <stdio.h>
#include <stdlib.h>
#include <tosa_oracle.h>

// Shows what a call had to say, and ends the program as the command would if the call failed.
static void check(tosa_oracle_status status) {
  if (*tosa_oracle_message()) fprintf(stderr, "%s\n", tosa_oracle_message());
  if (status == TOSA_ORACLE_UNPREDICTABLE || status == TOSA_ORACLE_ILLEGAL) exit(status);
  if (status != TOSA_ORACLE_OK) exit(3);
}

static void *allocate(size_t size) {
  void *memory = malloc(size ? size : 1);
  if (!memory) {
    fputs("out of memory\n", stderr);
    exit(3);
  }
  return memory;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("usage: run TEST OUTPUT_FOLDER\n", stderr);
    return 3;
  }
  tosa_oracle_model *model;
  check(tosa_oracle_load(argv[1], NULL, &model));

  const tosa_oracle_tensor *inputs;
  size_t input_count, output_count;
  check(tosa_oracle_stored_inputs(model, &inputs, &input_count));
  check(tosa_oracle_count(model, TOSA_ORACLE_OUTPUT, &output_count));

  // The outputs' sizes may follow from those of the inputs.
  tosa_oracle_tensor *outputs = allocate(output_count * sizeof *outputs);
  check(tosa_oracle_describe_outputs(model, inputs, input_count, outputs, output_count));
  for (size_t i = 0; i < output_count; i++) outputs[i].data = allocate(outputs[i].size);

  check(tosa_oracle_run(model, inputs, input_count, outputs, output_count));
  check(tosa_oracle_write_outputs(model, outputs, output_count, argv[2]));

  for (size_t i = 0; i < output_count; i++) free(outputs[i].data);
  free(outputs);
  tosa_oracle_model_free(model);
  return 0;
}
