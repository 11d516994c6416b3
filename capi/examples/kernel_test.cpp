// A unit test of a hand-written fp32 MATMUL kernel.
//
// The kernel sums in another order than the specification does, so its bits differ from the
// reference's. The judge allows just what the specification allows, and no tolerance is guessed.

#include <tosa_oracle.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

constexpr int64_t kRows = 7, kDepth = 67, kColumns = 5;

// The kernel under test. It keeps four partial sums, as vector code would. `load` stands for the
// way in which the hardware reads an operand.
void matmul(const float *a, const float *b, float *c, float (*load)(float)) {
  for (int row = 0; row < kRows; row++) {
    for (int column = 0; column < kColumns; column++) {
      float sums[4] = {};
      for (int k = 0; k < kDepth; k++) {
        sums[k % 4] += load(a[row * kDepth + k]) * load(b[k * kColumns + column]);
      }
      c[row * kColumns + column] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
  }
}

float exactly(float x) { return x; }

// A shortcut that TOSA does not allow for fp32: only 10 bits of the fraction are kept.
float as_tf32(float x) {
  uint32_t bits;
  std::memcpy(&bits, &x, sizeof bits);
  bits &= 0xffffe000;
  std::memcpy(&x, &bits, sizeof bits);
  return x;
}

void check(tosa_oracle_status status) {
  if (status != TOSA_ORACLE_OK) throw std::runtime_error(tosa_oracle_message());
}

tosa_oracle_tensor fp32(std::vector<int64_t> shape, std::vector<float> &elements) {
  tosa_oracle_tensor tensor = {TOSA_ORACLE_FP32, static_cast<int32_t>(shape.size()), {},
                               elements.data(), elements.size() * sizeof(float)};
  std::copy(shape.begin(), shape.end(), tensor.shape);
  return tensor;
}

tosa_oracle_verdict judge_kernel(float (*load)(float)) {
  std::vector<float> a(kRows * kDepth), b(kDepth * kColumns), c(kRows * kColumns), zero = {0};
  const tosa_oracle_tensor inputs[] = {fp32({1, kRows, kDepth}, a), fp32({1, kDepth, kColumns}, b)};
  const tosa_oracle_tensor output = fp32({1, kRows, kColumns}, c);

  // The zero points have data, and so are constants. A and B have none, and so are the inputs.
  tosa_oracle_tensor operands[] = {inputs[0], inputs[1], fp32({1}, zero), fp32({1}, zero)};
  operands[0].data = operands[1].data = nullptr;
  tosa_oracle_model *loaded;
  check(tosa_oracle_load_operator("MATMUL", nullptr, operands, 4, &output, 1, nullptr, &loaded));
  const std::unique_ptr<tosa_oracle_model, void (*)(tosa_oracle_model *)> model(
      loaded, tosa_oracle_model_free);

  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  tosa_oracle_verdict verdict = TOSA_ORACLE_PASS;
  for (int round = 0; round < 100 && verdict == TOSA_ORACLE_PASS; round++) {
    for (auto *operand : {&a, &b}) {
      for (float &x : *operand) x = uniform(random);
    }
    matmul(a.data(), b.data(), c.data(), load);
    check(tosa_oracle_judge(model.get(), inputs, 2, &output, 1, &verdict));
  }
  std::puts(tosa_oracle_message());
  return verdict;
}

}  // namespace

int main() {
  const bool good_one_passes = judge_kernel(exactly) == TOSA_ORACLE_PASS;
  const bool shortcut_fails = judge_kernel(as_tf32) == TOSA_ORACLE_FAIL;
  return good_one_passes && shortcut_fails ? 0 : 1;
}
