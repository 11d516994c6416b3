// | The graph is valid, but the transform made an unpredictable graph [concat.max_tensor_list_size].
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
// | unpredictable: CONCAT 'result-66' (<text>:3:10)
// |   input1 is longer than the 64 of level 8k  [concat.max_tensor_list_size]
// |   3 |     %0 = tosa.concat %arg0, %arg29, %arg30, %arg31, %arg1, %arg32, %arg33, %arg34, %arg35, %arg2, %arg3, %arg4, %arg5, %arg36, %arg6, %arg37, %arg38, %arg39, %arg7, %arg...
// |     |          ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-66', fp32[65]:
//   [0.2138618, 0.3381959, -0.58883524, 3.5280511, 0.4863518, 31.766567, -24.163187, 8.9016285, -1.1532272, -1.4845726, -0.4702682, -2.788177, -22.808134, -7.3417583, 27.428032, 15.628937, -8.71523, 21.73184, 0.33954322, 0.40401438, 0.26046723, 0.2550559, -5.5910444, 3.3234549, 30.218582, -0.1599569, 2.893285, 12.548951, -0.2800432, -2.8967218, -0.27204967, 0.24109906, 2.9346209, -11.2356825, 0.32282814, -29.59138, -0.14328398, 7.22333, 0.35588154, 16.121115, 1.864911, -9.895399, 8.036866, 2.5620756, 0.601732, 1.557561, -1.4043876, -0.4640723, 17.063723, 0.23419851, 2.2914577, -0.4185328, 0.17472912, -1.8624219, 5.589402, 2.375898, -0.8958738, -0.16184936, 2.0877247, 8.286934, -1.7368872, 17.061298, -2.6766722, 0.54887795, -20.442814]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1xf32> {tosa.tensor_name = "input-0"}, %input-4: tensor<1xf32> {tosa.tensor_name = "input-4"}, %input-9: tensor<1xf32> {tosa.tensor_name = "input-9"}, %input-10: tensor<1xf32> {tosa.tensor_name = "input-10"}, %input-11: tensor<1xf32> {tosa.tensor_name = "input-11"}, %input-12: tensor<1xf32> {tosa.tensor_name = "input-12"}, %input-14: tensor<1xf32> {tosa.tensor_name = "input-14"}, %input-18: tensor<1xf32> {tosa.tensor_name = "input-18"}, %input-20: tensor<1xf32> {tosa.tensor_name = "input-20"}, %input-24: tensor<1xf32> {tosa.tensor_name = "input-24"}, %input-29: tensor<1xf32> {tosa.tensor_name = "input-29"}, %input-31: tensor<1xf32> {tosa.tensor_name = "input-31"}, %input-32: tensor<1xf32> {tosa.tensor_name = "input-32"}, %input-33: tensor<1xf32> {tosa.tensor_name = "input-33"}, %input-37: tensor<1xf32> {tosa.tensor_name = "input-37"}, %input-40: tensor<1xf32> {tosa.tensor_name = "input-40"}, %input-42: tensor<1xf32> {tosa.tensor_name = "input-42"}, %input-43: tensor<1xf32> {tosa.tensor_name = "input-43"}, %input-44: tensor<1xf32> {tosa.tensor_name = "input-44"}, %input-46: tensor<1xf32> {tosa.tensor_name = "input-46"}, %input-48: tensor<1xf32> {tosa.tensor_name = "input-48"}, %input-50: tensor<1xf32> {tosa.tensor_name = "input-50"}, %input-52: tensor<1xf32> {tosa.tensor_name = "input-52"}, %input-54: tensor<1xf32> {tosa.tensor_name = "input-54"}, %input-55: tensor<1xf32> {tosa.tensor_name = "input-55"}, %input-56: tensor<1xf32> {tosa.tensor_name = "input-56"}, %input-59: tensor<1xf32> {tosa.tensor_name = "input-59"}, %input-60: tensor<1xf32> {tosa.tensor_name = "input-60"}, %input-63: tensor<1xf32> {tosa.tensor_name = "input-63"}, %const-1: tensor<1xf32> {tosa.tensor_name = "const-1"}, %const-2: tensor<1xf32> {tosa.tensor_name = "const-2"}, %const-3: tensor<1xf32> {tosa.tensor_name = "const-3"}, %const-5: tensor<1xf32> {tosa.tensor_name = "const-5"}, %const-6: tensor<1xf32> {tosa.tensor_name = "const-6"}, %const-7: tensor<1xf32> {tosa.tensor_name = "const-7"}, %const-8: tensor<1xf32> {tosa.tensor_name = "const-8"}, %const-13: tensor<1xf32> {tosa.tensor_name = "const-13"}, %const-15: tensor<1xf32> {tosa.tensor_name = "const-15"}, %const-16: tensor<1xf32> {tosa.tensor_name = "const-16"}, %const-17: tensor<1xf32> {tosa.tensor_name = "const-17"}, %const-19: tensor<1xf32> {tosa.tensor_name = "const-19"}, %const-21: tensor<1xf32> {tosa.tensor_name = "const-21"}, %const-22: tensor<1xf32> {tosa.tensor_name = "const-22"}, %const-23: tensor<1xf32> {tosa.tensor_name = "const-23"}, %const-25: tensor<1xf32> {tosa.tensor_name = "const-25"}, %const-26: tensor<1xf32> {tosa.tensor_name = "const-26"}, %const-27: tensor<1xf32> {tosa.tensor_name = "const-27"}, %const-28: tensor<1xf32> {tosa.tensor_name = "const-28"}, %const-30: tensor<1xf32> {tosa.tensor_name = "const-30"}, %const-34: tensor<1xf32> {tosa.tensor_name = "const-34"}, %const-35: tensor<1xf32> {tosa.tensor_name = "const-35"}, %const-36: tensor<1xf32> {tosa.tensor_name = "const-36"}, %const-38: tensor<1xf32> {tosa.tensor_name = "const-38"}, %const-39: tensor<1xf32> {tosa.tensor_name = "const-39"}, %const-41: tensor<1xf32> {tosa.tensor_name = "const-41"}, %const-45: tensor<1xf32> {tosa.tensor_name = "const-45"}, %const-47: tensor<1xf32> {tosa.tensor_name = "const-47"}, %const-49: tensor<1xf32> {tosa.tensor_name = "const-49"}, %const-51: tensor<1xf32> {tosa.tensor_name = "const-51"}, %const-53: tensor<1xf32> {tosa.tensor_name = "const-53"}, %const-57: tensor<1xf32> {tosa.tensor_name = "const-57"}, %const-58: tensor<1xf32> {tosa.tensor_name = "const-58"}, %const-61: tensor<1xf32> {tosa.tensor_name = "const-61"}, %const-62: tensor<1xf32> {tosa.tensor_name = "const-62"}, %const-65: tensor<1xf32> {tosa.tensor_name = "const-65"}) -> (tensor<65xf32> {tosa.tensor_name = "result-66"}) {
    %result-64 = tosa.concat %input-0, %const-1, %const-2, %const-3, %input-4, %const-5, %const-6, %const-7, %const-8, %input-9, %input-10, %input-11, %input-12, %const-13, %input-14, %const-15, %const-16, %const-17, %input-18, %const-19, %input-20, %const-21, %const-22, %const-23, %input-24, %const-25, %const-26, %const-27, %const-28, %input-29, %const-30, %input-31, %input-32, %input-33, %const-34, %const-35, %const-36, %input-37, %const-38, %const-39, %input-40, %const-41, %input-42, %input-43, %input-44, %const-45, %input-46, %const-47, %input-48, %const-49, %input-50, %const-51, %input-52, %const-53, %input-54, %input-55, %input-56, %const-57, %const-58, %input-59, %input-60, %const-61, %const-62, %input-63 {axis = 0 : i32} : (tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<64xf32>
    %result-66 = tosa.concat %result-64, %const-65 {axis = 0 : i32} : (tensor<64xf32>, tensor<1xf32>) -> tensor<65xf32>
    return %result-66 : tensor<65xf32>
  }
  func.func @main() -> (tensor<65xf32> {tosa.tensor_name = "result-66"}) {
    %input-0 = "tosa.const"() <{values = dense<0.2138618> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-4 = "tosa.const"() <{values = dense<0.4863518> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-9 = "tosa.const"() <{values = dense<-1.4845726> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-10 = "tosa.const"() <{values = dense<-0.4702682> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-11 = "tosa.const"() <{values = dense<-2.788177> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-12 = "tosa.const"() <{values = dense<-22.808134> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-14 = "tosa.const"() <{values = dense<27.428032> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-18 = "tosa.const"() <{values = dense<0.33954322> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-20 = "tosa.const"() <{values = dense<0.26046723> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-24 = "tosa.const"() <{values = dense<30.218582> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-29 = "tosa.const"() <{values = dense<-2.8967218> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-31 = "tosa.const"() <{values = dense<0.24109906> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-32 = "tosa.const"() <{values = dense<2.9346209> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-33 = "tosa.const"() <{values = dense<-11.2356825> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-37 = "tosa.const"() <{values = dense<7.22333> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-40 = "tosa.const"() <{values = dense<1.864911> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-42 = "tosa.const"() <{values = dense<8.036866> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-43 = "tosa.const"() <{values = dense<2.5620756> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-44 = "tosa.const"() <{values = dense<0.601732> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-46 = "tosa.const"() <{values = dense<-1.4043876> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-48 = "tosa.const"() <{values = dense<17.063723> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-50 = "tosa.const"() <{values = dense<2.2914577> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-52 = "tosa.const"() <{values = dense<0.17472912> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-54 = "tosa.const"() <{values = dense<5.589402> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-55 = "tosa.const"() <{values = dense<2.375898> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-56 = "tosa.const"() <{values = dense<-0.8958738> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-59 = "tosa.const"() <{values = dense<8.286934> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-60 = "tosa.const"() <{values = dense<-1.7368872> : tensor<1xf32>}> : () -> tensor<1xf32>
    %input-63 = "tosa.const"() <{values = dense<0.54887795> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-1 = "tosa.const"() <{values = dense<0.3381959> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-2 = "tosa.const"() <{values = dense<-0.58883524> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-3 = "tosa.const"() <{values = dense<3.5280511> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-5 = "tosa.const"() <{values = dense<31.766567> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-6 = "tosa.const"() <{values = dense<-24.163187> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-7 = "tosa.const"() <{values = dense<8.9016285> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-8 = "tosa.const"() <{values = dense<-1.1532272> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-13 = "tosa.const"() <{values = dense<-7.3417583> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-15 = "tosa.const"() <{values = dense<15.628937> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-16 = "tosa.const"() <{values = dense<-8.71523> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-17 = "tosa.const"() <{values = dense<21.73184> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-19 = "tosa.const"() <{values = dense<0.40401438> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-21 = "tosa.const"() <{values = dense<0.2550559> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-22 = "tosa.const"() <{values = dense<-5.5910444> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-23 = "tosa.const"() <{values = dense<3.3234549> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-25 = "tosa.const"() <{values = dense<-0.1599569> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-26 = "tosa.const"() <{values = dense<2.893285> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-27 = "tosa.const"() <{values = dense<12.548951> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-28 = "tosa.const"() <{values = dense<-0.2800432> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-30 = "tosa.const"() <{values = dense<-0.27204967> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-34 = "tosa.const"() <{values = dense<0.32282814> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-35 = "tosa.const"() <{values = dense<-29.59138> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-36 = "tosa.const"() <{values = dense<-0.14328398> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-38 = "tosa.const"() <{values = dense<0.35588154> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-39 = "tosa.const"() <{values = dense<16.121115> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-41 = "tosa.const"() <{values = dense<-9.895399> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-45 = "tosa.const"() <{values = dense<1.557561> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-47 = "tosa.const"() <{values = dense<-0.4640723> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-49 = "tosa.const"() <{values = dense<0.23419851> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-51 = "tosa.const"() <{values = dense<-0.4185328> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-53 = "tosa.const"() <{values = dense<-1.8624219> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-57 = "tosa.const"() <{values = dense<-0.16184936> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-58 = "tosa.const"() <{values = dense<2.0877247> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-61 = "tosa.const"() <{values = dense<17.061298> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-62 = "tosa.const"() <{values = dense<-2.6766722> : tensor<1xf32>}> : () -> tensor<1xf32>
    %const-65 = "tosa.const"() <{values = dense<-20.442814> : tensor<1xf32>}> : () -> tensor<1xf32>
    %result-66 = call @reproducer(%input-0, %input-4, %input-9, %input-10, %input-11, %input-12, %input-14, %input-18, %input-20, %input-24, %input-29, %input-31, %input-32, %input-33, %input-37, %input-40, %input-42, %input-43, %input-44, %input-46, %input-48, %input-50, %input-52, %input-54, %input-55, %input-56, %input-59, %input-60, %input-63, %const-1, %const-2, %const-3, %const-5, %const-6, %const-7, %const-8, %const-13, %const-15, %const-16, %const-17, %const-19, %const-21, %const-22, %const-23, %const-25, %const-26, %const-27, %const-28, %const-30, %const-34, %const-35, %const-36, %const-38, %const-39, %const-41, %const-45, %const-47, %const-49, %const-51, %const-53, %const-57, %const-58, %const-61, %const-62, %const-65) : (tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<65xf32>
    return %result-66 : tensor<65xf32>
  }
}
