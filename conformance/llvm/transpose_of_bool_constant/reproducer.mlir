// | The graph is valid, but the back end crashed with signal: 11 (SIGSEGV).
// | Found on: mlir-opt --mlir-disable-threading --tosa-reduce-transposes {mlir} (transform)
// | ator*() const (libMLIR.so.22.1+0x6094c71)
// |  #5 0x00007f9961883768 (libMLIR.so.22.1+0x6083768)
// |  #6 0x00007f996186b29c (libMLIR.so.22.1+0x606b29c)
// |  #7 0x00007f996186adc3 mlir::AsmPrinter::Impl::printDenseIntOrFPElementsAttr(mlir::DenseIntOrFPElementsAttr, bool) (libMLIR.so.22.1+0x606adc3)
// |  #8 0x00007f9961869d78 mlir::AsmPrinter::Impl::printAttributeImpl(mlir::Attribute, mlir::AsmPrinter::Impl::AttrTypeElision) (libMLIR.so.22.1+0x6069d78)
// |  #9 0x00007f996186ccba mlir::AsmPrinter::Impl::printNamedAttribute(mlir::NamedAttribute) (libMLIR.so.22.1+0x606ccba)
// | #10 0x00007f9961869992 mlir::AsmPrinter::Impl::printAttributeImpl(mlir::Attribute, mlir::AsmPrinter::Impl::AttrTypeElision) (libMLIR.so.22.1+0x6069992)
// | #11 0x00007f9961874c58 (libMLIR.so.22.1+0x6074c58)
// | #12 0x00007f9961927dda mlir::OpState::print(mlir::Operation*, mlir::OpAsmPrinter&, llvm::StringRef) (libMLIR.so.22.1+0x6127dda)
// | #13 0x00007f99612a878d (libMLIR.so.22.1+0x5aa878d)
// | #14 0x00007f9961871949 (libMLIR.so.22.1+0x6071949)
// | #15 0x00007f9961872ee6 (libMLIR.so.22.1+0x6072ee6)
// | #16 0x00007f99618751f4 (libMLIR.so.22.1+0x60751f4)
// | #17 0x00007f9961960e75 mlir::function_interface_impl::printFunctionOp(mlir::OpAsmPrinter&, mlir::FunctionOpInterface, bool, llvm::StringRef, mlir::StringAttr, mlir::StringAttr) (libMLIR.so.22.1+0x6160e75)
// | #18 0x00007f995ec03e96 (libMLIR.so.22.1+0x3403e96)
// | #19 0x00007f995ec0217d (libMLIR.so.22.1+0x340217d)
// | #20 0x00007f9961871949 (libMLIR.so.22.1+0x6071949)
// | #21 0x00007f9961872ee6 (libMLIR.so.22.1+0x6072ee6)
// | #22 0x00007f99618751f4 (libMLIR.so.22.1+0x60751f4)
// | #23 0x00007f99618c0733 mlir::ModuleOp::print(mlir::OpAsmPrinter&) (libMLIR.so.22.1+0x60c0733)
// | #24 0x00007f99618c324e (libMLIR.so.22.1+0x60c324e)
// | #25 0x00007f99618c1aed (libMLIR.so.22.1+0x60c1aed)
// | #26 0x00007f9961871949 (libMLIR.so.22.1+0x6071949)
// | #27 0x00007f996186f5e7 mlir::Operation::print(llvm::raw_ostream&, mlir::AsmState&) (libMLIR.so.22.1+0x606f5e7)
// | #28 0x00007f9961bd1346 (libMLIR.so.22.1+0x63d1346)
// | #29 0x00007f9961bcfd02 (libMLIR.so.22.1+0x63cfd02)
// | #30 0x00007f99619e03f8 mlir::splitAndProcessBuffer(std::unique_ptr<llvm::MemoryBuffer, std::default_delete<llvm::MemoryBuffer> >, llvm::function_ref<llvm::LogicalResult (std::unique_ptr<llvm::MemoryBuffer, std::default_delete<llvm::MemoryBuffer> >, llvm::MemoryBufferRef const&, llvm::raw_ostream&)>, llvm::raw_ostream&, llvm::StringRef, llvm::StringRef) (libMLIR.so.22.1+0x61e03f8)
// | #31 0x00007f9961bc71fc mlir::MlirOptMain(llvm::raw_ostream&, std::unique_ptr<llvm::MemoryBuffer, std::default_delete<llvm::MemoryBuffer> >, mlir::DialectRegistry&, mlir::MlirOptMainConfig const&) (libMLIR.so.22.1+0x63c71fc)
// | #32 0x00007f9961bc7539 mlir::MlirOptMain(int, char**, llvm::StringRef, llvm::StringRef, mlir::DialectRegistry&) (libMLIR.so.22.1+0x63c7539)
// | #33 0x00007f9961bc77d8 mlir::MlirOptMain(int, char**, llvm::StringRef, mlir::DialectRegistry&) (libMLIR.so.22.1+0x63c77d8)
// | #34 0x0000563aaece0291 main (mlir-opt+0x63b291)
// | #35 0x00007f995224624a __libc_start_call_main ./csu/../sysdeps/nptl/libc_start_call_main.h:74:3
// | #36 0x00007f9952246305 call_init ./csu/../csu/libc-start.c:128:20
// | #37 0x00007f9952246305 __libc_start_main ./csu/../csu/libc-start.c:347:5
// | #38 0x0000563aaecdfe61 _start (mlir-opt+0x63ae61)
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-25', bool[2, 1]:
//   [[false],
//    [true]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer() -> (tensor<2x1xi1> {tosa.tensor_name = "result-25"}) {
    %const-24 = "tosa.const"() <{values = dense<[[false, true]]> : tensor<1x2xi1>}> : () -> tensor<1x2xi1>
    %result-25 = tosa.transpose %const-24 {perms = array<i32: 1, 0>} : (tensor<1x2xi1>) -> tensor<2x1xi1>
    return %result-25 : tensor<2x1xi1>
  }
  func.func @main() -> (tensor<2x1xi1> {tosa.tensor_name = "result-25"}) {
    %result-25 = call @reproducer() : () -> tensor<2x1xi1>
    return %result-25 : tensor<2x1xi1>
  }
}
