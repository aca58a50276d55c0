//! Rebuilds the crate when a file joins or leaves the built-in suite.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
}
