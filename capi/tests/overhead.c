// Prints what a call costs on an ADD of four elements: the least of 20 batches, in CPU time.

#include <time.h>

#include "expect.h"

enum { kBatches = 20, kCalls = 5000 };

int main(void) {
  tosa_oracle_model *model = load_text(TWICE("4"), NULL);
  int32_t elements[] = {1, 2, 3, 4}, results[4];
  const tosa_oracle_tensor x[] = {VECTOR(INT32, elements), VECTOR(INT32, elements)};
  const tosa_oracle_tensor y = VECTOR(INT32, results);
  const char *names[] = {"run", "judge", "run_operator"};
  for (int function = 0; function < 3; function++) {
    clock_t least = 0;
    for (int batch = 0; batch < kBatches; batch++) {
      const clock_t start = clock();
      for (int call = 0; call < kCalls; call++) {
        tosa_oracle_verdict verdict;
        if (function == 0) OK(tosa_oracle_run(model, x, 1, &y, 1));
        if (function == 1) OK(tosa_oracle_judge(model, x, 1, &y, 1, &verdict));
        if (function == 2) OK(tosa_oracle_run_operator("ADD", NULL, x, 2, &y, 1, NULL));
      }
      const clock_t time = clock() - start;
      if (batch == 0 || time < least) least = time;
    }
    printf("tosa_oracle_%s: %.2f microseconds\n", names[function], 1e6 * least / CLOCKS_PER_SEC / kCalls);
  }
  tosa_oracle_model_free(model);
  return 0;
}
