//! The `tosa-oracle` command.

mod allocator;

fn main() -> std::process::ExitCode {
    tosa_oracle::cli::oracle(std::env::args_os()).into()
}
