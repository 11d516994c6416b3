// Eight threads make about 400,000 calls, on models that they share and on their own.

#include <pthread.h>

#include "expect.h"

enum { kThreads = 8, kRounds = 16000 };

static tosa_oracle_model *network, *twice, *counter;
static int8_t arms_scores[10];

static void run_network(void) {
  const tosa_oracle_tensor *image;
  size_t count;
  int8_t scores[10];
  const tosa_oracle_tensor output = {TOSA_ORACLE_INT8, 2, {1, 10}, scores, sizeof scores};
  OK(tosa_oracle_stored_inputs(network, &image, &count));
  OK(tosa_oracle_run(network, image, count, &output, 1));
  EXPECT(!memcmp(scores, arms_scores, sizeof scores));
}

static void *work(void *argument) {
  const int number = *(int *)argument;
  char own_message[32];
  snprintf(own_message, sizeof own_message, "but size is %d", 100 + number);
  for (int round = 0; round < kRounds; round++) {
    int32_t x[] = {number, round}, y[2], one[] = {1}, total[1];
    tosa_oracle_tensor input = VECTOR(INT32, x);
    OK(tosa_oracle_run(twice, &input, 1, &VECTOR(INT32, y), 1));
    EXPECT(y[0] == 2 * number && y[1] == 2 * round);
    OK(tosa_oracle_run(counter, &VECTOR(INT32, one), 1, &VECTOR(INT32, total), 1));
    if (round % 100 == 0) {
      run_network();
      tosa_oracle_model *own = load_text(TWICE("2"), NULL);
      tosa_oracle_verdict verdict;
      OK(tosa_oracle_judge(own, &input, 1, &VECTOR(INT32, y), 1, &verdict));
      EXPECT(verdict == TOSA_ORACLE_PASS);
      tosa_oracle_model_free(own);
    }
    input.size = 100 + number;
    FAILS(tosa_oracle_run(twice, &input, 1, &VECTOR(INT32, y), 1), BAD_ARGUMENT, own_message);
  }
  return NULL;
}

int main(void) {
  read_arms_scores(arms_scores);
  OK(tosa_oracle_load("examples/digits", NULL, &network));
  twice = load_text(TWICE("?"), NULL);
  counter = load_text(COUNTER, NULL);

  pthread_t threads[kThreads];
  int numbers[kThreads];
  for (int i = 0; i < kThreads; i++) {
    numbers[i] = i;
    EXPECT(pthread_create(&threads[i], NULL, work, &numbers[i]) == 0);
  }
  for (int i = 0; i < kThreads; i++) EXPECT(pthread_join(threads[i], NULL) == 0);

  int32_t total[1];
  OK(tosa_oracle_get_variable(counter, 0, &VECTOR(INT32, total)));
  EXPECT(total[0] == 5 + kThreads * kRounds);
  tosa_oracle_model_free(network);
  tosa_oracle_model_free(twice);
  tosa_oracle_model_free(counter);
  // The sanitizer takes no memory for lost that a global still points to.
  network = twice = counter = NULL;
  return 0;
}
