//! Gives the shared library the name by which programs ask for it.
//!
//! CMake chooses a name with the ABI's version, under which it installs the file. Without that, the
//! name is the file's own, so that the library can be used where Cargo leaves it.

use std::env::var;

const NAME: &str = "TOSA_ORACLE_SONAME";

fn main() {
    let flags = match var("CARGO_CFG_TARGET_OS").as_deref() {
        // A simulator may unload the library while its threads are still ending, so it stays.
        Ok("linux") => format!("-z,nodelete,-soname,{}", name_or("libtosa_oracle.so")),
        Ok("macos") => format!("-install_name,{}", name_or("@rpath/libtosa_oracle.dylib")),
        _ => return,
    };
    println!("cargo::rustc-link-arg-cdylib=-Wl,{flags}");
}

fn name_or(default: &str) -> String {
    println!("cargo::rerun-if-env-changed={NAME}");
    var(NAME).unwrap_or(default.into())
}
