// The golden model of the RESCALE unit, for DPI-C: SystemVerilog's int is C's, its byte is char,
// and an output is a pointer.

#include <tosa_oracle.h>

// Verilator compiles this as C++.
#ifdef __cplusplus
extern "C"
#endif
int golden_rescale(int value, int multiplier, char shift, char output_zp, char *result) {
  int32_t input_zp = 0;
  const tosa_oracle_tensor inputs[] = {
      {TOSA_ORACLE_INT32, 1, {1}, &value, sizeof value},
      {TOSA_ORACLE_INT32, 1, {1}, &multiplier, sizeof multiplier},
      {TOSA_ORACLE_INT8, 1, {1}, &shift, sizeof shift},
      {TOSA_ORACLE_INT32, 1, {1}, &input_zp, sizeof input_zp},
      {TOSA_ORACLE_INT8, 1, {1}, &output_zp, sizeof output_zp},
  };
  const tosa_oracle_tensor output = {TOSA_ORACLE_INT8, 1, {1}, result, sizeof *result};
  const char *attributes =
      "{scale32: true, rounding_mode: 'SINGLE_ROUND', per_channel: false,"
      " input_unsigned: false, output_unsigned: false}";
  return tosa_oracle_run_operator("RESCALE", attributes, inputs, 5, &output, 1, NULL);
}
