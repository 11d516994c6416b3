// The unit under test: RESCALE from int32 to int8, with a 32-bit multiplier and SINGLE_ROUND.
// A result comes one clock after its operands.
module rescale (
    input logic clock,
    // The planted fault: a negative tie is rounded away from zero, and not upwards.
    input logic plant_fault,
    input logic signed [31:0] value,
    input logic signed [31:0] multiplier,
    input logic [5:0] shift,
    input logic signed [7:0] output_zp,
    output logic signed [7:0] result
);
  logic signed [63:0] half, scaled;

  always_comb begin
    half = 64'sd1 <<< (shift - 1);
    if (plant_fault && value < 0) half = half - 1;
    scaled = ((64'(value) * 64'(multiplier) + half) >>> shift) + 64'(output_zp);
  end

  always_ff @(posedge clock) result <= scaled > 127 ? 8'h7f : scaled < -128 ? 8'h80 : 8'(scaled);
endmodule
