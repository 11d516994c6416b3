//! Gives the shared library the name by which programs ask for it. The 1 is the ABI's version.

fn main() {
    let flags: &[&str] = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // A simulator may unload the library while its threads are still ending, so it stays.
        Ok("linux") => &["-Wl,-soname,libtosa_oracle.so.1", "-Wl,-z,nodelete"],
        Ok("macos") => &["-Wl,-install_name,@rpath/libtosa_oracle.1.dylib"],
        _ => &[],
    };
    flags.iter().for_each(|flag| println!("cargo::rustc-link-arg-cdylib={flag}"));
    println!("cargo::rerun-if-changed=build.rs");
}
