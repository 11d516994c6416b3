// | The graph is valid, but the back end reported a crash.
// | Found on: IREE 3.14.0
// | test.mlir:2:3: error: circular dependency: input operation uses partition output %27:2 = "stream.async.dispatch"(%20, %16, %26, %17, %5, %15, %2, %3, %14, %14, %14, %14, %5, %15, %2, %3, %5, %15, %2, %3, %1, %1) <{affinity = #hal.device.affinity<@__device_0>, entry_points = [@main_dispatch_1::@main_dispatch_1_batch_matmul_6x4x5x17_i8xi8xi32], operandSegmentSizes = array<i32: 0, 4, 4, 4, 4, 4, 2>, tied_operands = [-1 : index, -1 : index]}> : (!stream.resource<external>, !stream.resource<constant>, !stream.resource<transient>, !stream.resource<constant>, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index) -> (!stream.resource<transient>, !stream.resource<transient>) - this indicates the operation should be inside the partition
// |   func.func @main(%input-0: tensor<6x4x17xi8> {tosa.tensor_name = "input-0"}, %input-12: tensor<6x8x8xi32> {tosa.tensor_name = "input-12"}, %input-18: tensor<6x1x5xi32> {tosa.tensor_name = "input-18"}, %input-20: tensor<1x1x1xi1> {tosa.tensor_name = "input-20"}) -> (tensor<6x8x8xi32> {tosa.tensor_name = "result-11"}, tensor<6x8x8xi1> {tosa.tensor_name = "result-13"}, tensor<6x4x5xi1> {tosa.tensor_name = "result-21"}) {
// |   ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-11', int32[6, 4, 6]:
//   [[[-25012, 0, 0, 0, -4108, 556858820],
//     [-25012, 0, 0, 0, -4108, 556858820],
//     [-25012, 0, 0, 0, -4108, 556858820],
//     [-25012, 0, 0, 0, -4108, 556858820]],
//    [[0, 0, 0, 0, -50700, 556858820],
//     [0, 0, 0, 0, -50700, 556858820],
//     [0, 0, 0, 0, -50700, 556858820],
//     [0, 0, 0, 0, -50700, 556858820]],
//    [[-13884, -14508, 0, -14508, -6656, 556858820],
//     [-13884, -14508, 0, -14508, -6656, 556858820],
//     [-13884, -14508, 0, -14508, -6656, 556858820],
//     [-13884, -14508, 0, -14508, -6656, 556858820]],
//    [[-2912, -17264, 0, 0, -1040, 556858820],
//     [-2912, -17264, 0, 0, -1040, 556858820],
//     [-2912, -17264, 0, 0, -1040, 556858820],
//     [-2912, -17264, 0, 0, -1040, 556858820]],
//    [[-5356, -41548, 0, 0, -14612, 556858820],
//     [-5356, -41548, 0, 0, -14612, 556858820],
//     [-5356, -41548, 0, 0, -14612, 556858820],
//     [-5356, -41548, 0, 0, -14612, 556858820]],
//    [[-19448, 0, -29172, -14820, -14248, 556858820],
//     [-19448, 0, -29172, -14820, -14248, 556858820],
//     [-19448, 0, -29172, -14820, -14248, 556858820],
//     [-19448, 0, -29172, -14820, -14248, 556858820]]]
//
// Expected 'result-13', bool[6, 4, 6]:
//   [[[false, true, true, true, false, true],
//     [false, true, true, true, false, true],
//     [false, true, true, true, false, true],
//     [false, true, true, true, false, true]],
//    [[true, true, true, true, false, true],
//     [true, true, true, true, false, true],
//     [true, true, true, true, false, true],
//     [true, true, true, true, false, true]],
//    [[false, false, true, false, false, true],
//     [false, false, true, false, false, true],
//     [false, false, true, false, false, true],
//     [false, false, true, false, false, true]],
//    [[false, false, true, true, false, true],
//     [false, false, true, true, false, true],
//     [false, false, true, true, false, true],
//     [false, false, true, true, false, true]],
//    [[false, false, true, true, false, true],
//     [false, false, true, true, false, true],
//     [false, false, true, true, false, true],
//     [false, false, true, true, false, true]],
//    [[false, true, false, false, false, true],
//     [false, true, false, false, false, true],
//     [false, true, false, false, false, true],
//     [false, true, false, false, false, true]]]
//
// Expected 'result-21', bool[6, 4, 5]:
//   [[[false, true, true, true, false],
//     [false, true, true, true, false],
//     [false, true, true, true, false],
//     [false, false, false, false, false]],
//    [[true, true, true, true, false],
//     [false, false, false, false, false],
//     [true, true, true, true, false],
//     [true, true, true, true, false]],
//    [[false, false, false, false, false],
//     [false, false, true, false, false],
//     [false, false, true, false, false],
//     [false, false, true, false, false]],
//    [[false, false, true, true, false],
//     [false, false, true, true, false],
//     [false, false, false, false, false],
//     [false, false, true, true, false]],
//    [[false, false, true, true, false],
//     [false, false, true, true, false],
//     [false, false, true, true, false],
//     [false, false, false, false, false]],
//    [[false, true, false, false, false],
//     [false, true, false, false, false],
//     [false, true, false, false, false],
//     [false, false, false, false, false]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<6x4x17xi8> {tosa.tensor_name = "input-0"}, %input-12: tensor<6x1x1xi32> {tosa.tensor_name = "input-12"}, %input-18: tensor<6x1x5xi32> {tosa.tensor_name = "input-18"}, %input-20: tensor<1x1x1xi1> {tosa.tensor_name = "input-20"}) -> (tensor<6x4x6xi32> {tosa.tensor_name = "result-11"}, tensor<6x4x6xi1> {tosa.tensor_name = "result-13"}, tensor<6x4x5xi1> {tosa.tensor_name = "result-21"}) {
    %const-1 = tosa.const values(dense<"0x53F2FB37AFF9982BC3A362528034406BA1ECCD712CEE523F247F46B1BF04F8391C7DB154B405BE42A23C8AB03EADA91CCFC657844CCACE2D8D88D5BFA76F26D13C44375DDDC6AB97DAB4E8DF37A19FFEF0BBDE841FFD8D8E88014C8588A557F50766DF2B2485D7F6C98EAE45C05A250837CD7119D58F25620B3AB29A48258D69DE80C746EE961DA494CE8B7DD66A361477A89AC87564D12C72D86EDB24027C282B22EF9655FFCED00095E333F4B07A35ECB500B22428442107A2156F69FF1DFFE250DF20FB7469DB6F3B4DA865CFB91BB2BC8813C7D2D66A90AAE8328ACCA22DDB13C4380D5CABE70A375340429E169F6852C62C840C0C87CE192B7A8DF60C78F50EDE302B47E88ABAAAFFC709DE08BCBB52C601B140D0D7962E8008DA1993A6C07BFF8D6EFABAC5FE7A05A44C691761EE56558A5569A37FAFDF818F228E9A182ED283E349D31636253DCD79A3B23534FFE0E6B89F12844E9AE803FA5F6E6F6CDA83C5C7232AFE4A5543D3D16118EFE4430049311314D73074CAB3E1D357C55F4F4BBE482B44315298F79F993DD4618C9CBE95837A4740ABD606814CE181258003FAC0445F1AC2A1A98C828541DEF6AE1272EF44CC08EB19F105AF9D831608FF6B4B5BBC7FF8D1251E77B27CCB28D0B0E75CABE563FC391B79AC2E3CFB1FE22B0D4B360006948A3D7823A189E8BBC46550046A756B503828F0E2CE71CEEA"> : tensor<6x17x5xi8>) : () -> tensor<6x17x5xi8>
    %const-2 = tosa.const values(dense<52> : tensor<1xi8>) : () -> tensor<1xi8>
    %const-3 = tosa.const values(dense<-9> : tensor<1xi8>) : () -> tensor<1xi8>
    %result-4 = tosa.matmul %input-0, %const-1, %const-2, %const-3 : (tensor<6x4x17xi8>, tensor<6x17x5xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<6x4x5xi32>
    %const-5 = tosa.const values(dense<0> : tensor<1x1x5xi32>) : () -> tensor<1x1x5xi32>
    %result-6 = tosa.add %result-4, %const-5 : (tensor<6x4x5xi32>, tensor<1x1x5xi32>) -> tensor<6x4x5xi32>
    %const-7 = tosa.const values(dense<0> : tensor<6x1x1xi32>) : () -> tensor<6x1x1xi32>
    %result-8 = tosa.minimum %result-6, %const-7 : (tensor<6x4x5xi32>, tensor<6x1x1xi32>) -> tensor<6x4x5xi32>
    %const-9 = tosa.const_shape values(dense<[0, 0, 0, 0, 0, 1]> : tensor<6xindex>) : () -> !tosa.shape<6>
    %const-10 = tosa.const values(dense<556858820> : tensor<1xi32>) : () -> tensor<1xi32>
    %result-11 = tosa.pad %result-8, %const-9, %const-10 : (tensor<6x4x5xi32>, !tosa.shape<6>, tensor<1xi32>) -> tensor<6x4x6xi32>
    %result-13 = tosa.greater_equal %result-11, %input-12 : (tensor<6x4x6xi32>, tensor<6x1x1xi32>) -> tensor<6x4x6xi1>
    %const-14 = tosa.const values(dense<[[3], [1], [0], [2], [3], [3]]> : tensor<6x1xi32>) : () -> tensor<6x1xi32>
    %const-15 = tosa.const values(dense<0> : tensor<6x1x5xi32>) : () -> tensor<6x1x5xi32>
    %result-16 = tosa.scatter %result-6, %const-14, %const-15 : (tensor<6x4x5xi32>, tensor<6x1xi32>, tensor<6x1x5xi32>) -> tensor<6x4x5xi32>
    %result-17 = tosa.identity %result-16 : (tensor<6x4x5xi32>) -> tensor<6x4x5xi32>
    %result-19 = tosa.greater %result-17, %input-18 : (tensor<6x4x5xi32>, tensor<6x1x5xi32>) -> tensor<6x4x5xi1>
    %result-21 = tosa.logical_xor %result-19, %input-20 : (tensor<6x4x5xi1>, tensor<1x1x1xi1>) -> tensor<6x4x5xi1>
    return %result-11, %result-13, %result-21 : tensor<6x4x6xi32>, tensor<6x4x6xi1>, tensor<6x4x5xi1>
  }
  func.func @main() -> (tensor<6x4x6xi32> {tosa.tensor_name = "result-11"}, tensor<6x4x6xi1> {tosa.tensor_name = "result-13"}, tensor<6x4x5xi1> {tosa.tensor_name = "result-21"}) {
    %input-0 = tosa.const values(dense<0> : tensor<6x4x17xi8>) : () -> tensor<6x4x17xi8>
    %input-12 = tosa.const values(dense<0> : tensor<6x1x1xi32>) : () -> tensor<6x1x1xi32>
    %input-18 = tosa.const values(dense<0> : tensor<6x1x5xi32>) : () -> tensor<6x1x5xi32>
    %input-20 = tosa.const values(dense<false> : tensor<1x1x1xi1>) : () -> tensor<1x1x1xi1>
    %result-11, %result-13, %result-21 = call @reproducer(%input-0, %input-12, %input-18, %input-20) : (tensor<6x4x17xi8>, tensor<6x1x1xi32>, tensor<6x1x5xi32>, tensor<1x1x1xi1>) -> (tensor<6x4x6xi32>, tensor<6x4x6xi1>, tensor<6x4x5xi1>)
    return %result-11, %result-13, %result-21 : tensor<6x4x6xi32>, tensor<6x4x6xi1>, tensor<6x4x5xi1>
  }
}
