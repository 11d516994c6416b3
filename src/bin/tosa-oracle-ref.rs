//! The `tosa-oracle-ref` command, which stands in for Arm's `tosa_reference_model`.

mod allocator;

fn main() -> std::process::ExitCode {
    tosa_oracle::cli::reference_model(std::env::args_os()).into()
}
