// Checks the RESCALE unit against tosa-oracle on seeded random operands. With +plant_fault the
// unit has a rounding fault, which this bench must catch.
module bench;
  // In golden.c. It returns a tosa_oracle_status.
  import "DPI-C" function int golden_rescale(
    input int value, input int multiplier, input byte shift, input byte output_zp, output byte result
  );
  import "DPI-C" function string tosa_oracle_message();

  localparam int Ok = 0, Unpredictable = 1;
  localparam int Rounds = 5000;

  logic clock = 0, plant_fault;
  int value, multiplier;
  byte shift, output_zp, result, expected;

  rescale unit (.shift(shift[5:0]), .*);

  initial begin
    int status, compared = 0;
    plant_fault = $test$plusargs("plant_fault") != 0;
    repeat (Rounds) begin
      // Most results are in the range of int8. Multipliers with few bits make ties.
      shift = 8'($urandom_range(50, 28));
      value = $signed($urandom) >>> (55 - shift);
      multiplier = $urandom_range(32'h7fff_ffff, 32'h4000_0000) & (-1 << $urandom_range(30, 0));
      output_zp = 8'($urandom);
      // These are often too large for the shift, which the specification leaves unpredictable.
      if ($urandom_range(19, 0) == 0) value = $urandom;
      #1 clock = 1;
      #1 clock = 0;

      status = golden_rescale(value, multiplier, shift, output_zp, expected);
      if (status == Unpredictable) continue;
      if (status != Ok) $fatal(1, "%s", tosa_oracle_message());
      if (result != expected)
        $fatal(1, "MISMATCH: %0d * %0d >> %0d, plus %0d, is %0d, but the unit gave %0d",
               value, multiplier, shift, output_zp, expected, result);
      compared++;
    end
    $display("PASS: %0d results agree, and %0d were unpredictable", compared, Rounds - compared);
    $finish;
  end
endmodule
