//! Generates the plugin protocol's types. `protox` reads the definition, so no `protoc` has to be installed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let large = [".plugin.DynamicValue", ".plugin.SchemaResponse"];
    Ok(prost_build::Config::new().bytes(large).compile_fds(protox::compile(["plugin.proto"], ["proto"])?)?)
}
