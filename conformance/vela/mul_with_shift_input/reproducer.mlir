// | The graph is valid, but the back end reported a crash.
// | Found on: Vela 5.2.0 (compile only)
// | 
// | Vela was ended by SIGSEGV
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-3', int32[1]:
//   [3330]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1xi8> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi8> {tosa.tensor_name = "input-2"}) -> (tensor<1xi32> {tosa.tensor_name = "result-3"}) {
    %result-3 = tosa.mul %input-0, %input-1, %input-2 : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi32>
    return %result-3 : tensor<1xi32>
  }
  func.func @main() -> (tensor<1xi32> {tosa.tensor_name = "result-3"}) {
    %input-0 = "tosa.const"() <{values = dense<-45> : tensor<1xi8>}> : () -> tensor<1xi8>
    %input-1 = "tosa.const"() <{values = dense<-74> : tensor<1xi8>}> : () -> tensor<1xi8>
    %input-2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result-3 = call @reproducer(%input-0, %input-1, %input-2) : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi32>
    return %result-3 : tensor<1xi32>
  }
}
