//! The shipped scenarios, each as a test, against the failures that are known.

fn main() -> std::process::ExitCode {
    tfconform::Suite::at("../scenarios").known_failures("../results/known-failures.yaml").run()
}
