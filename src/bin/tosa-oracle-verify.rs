//! The `tosa-oracle-verify` command, which stands in for Arm's `tosa_verify`.

mod allocator;

fn main() -> std::process::ExitCode {
    tosa_oracle::cli::verifier(std::env::args_os()).into()
}
